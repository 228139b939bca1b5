"""What the speed of the model is measured on: 30 tools, single requests for them, and tasks of three rounds."""

import json
from dataclasses import dataclass
from pathlib import Path

from .compare import calls_match
from .options import Json, Options

ROOT = Path(__file__).parents[2]
TOOLS = 30
CONTACTS = {"Ines": "ines.w@example.org", "Tomas": "t.berg@example.net", "Yuki": "yuki77@example.com"}
ORDERS = {"Okafor": "ORD-58213", "Lindqvist": "ORD-90477"}


def tool(name: str, description: str, arguments: list[str], looks: bool) -> Json:
    schema = {"type": "object", "properties": {it: {"type": "string"} for it in arguments}, "required": arguments}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": looks}}


DESK = [
    tool("find_contact", "Find a person's email address by their name.", ["name"], True),
    tool("send_invitation", "Send the party invitation to an email address.", ["email"], False),
    tool("find_order", "Find the id of a customer's latest order by their surname.", ["surname"], True),
    tool("cancel_order", "Cancel an order.", ["order_id"], False),
]
# Each needs a look-up, an effect and an answer.
TASKS: list[tuple[str, Json]] = [
    *(
        (f"Find {name}'s address and send the party invitation there", {"tool": "send_invitation", "args": {"email": it}})
        for name, it in CONTACTS.items()
    ),
    *(
        (f"Find the latest order of the customer {name} and cancel it", {"tool": "cancel_order", "args": {"order_id": it}})
        for name, it in ORDERS.items()
    ),
]


def run_tool(name: str, args: Json) -> tuple[str, bool]:
    if not name.startswith("find_"):
        return "Done.", False
    return next((it for who, it in (CONTACTS | ORDERS).items() if who in str(args)), "Nothing was found."), False


@dataclass(frozen=True)
class Wish:
    text: str
    tool: Json
    # The accepted values of each argument, where the data has them.
    args: Json | None

    def is_met_by(self, calls: list[Json]) -> bool:
        if self.args is None:
            return [call["tool"] for call in calls] == [self.tool["name"]]
        return calls_match([{"tool": self.tool["name"], "args": self.args}], calls)


def requests(options: Options) -> tuple[list[Json], list[Wish]]:
    """The tools, and each request for one call of one of them."""
    if options.data:
        # From the end, since accuracy is scored from the start.
        rows = [(row, row["calls"][0]) for row in reversed(options.rows("calls.jsonl")) if len(row["calls"]) == 1]
        wishes = [Wish(row["text"], it, call["args"]) for row, call in rows for it in row["tools"] if it["name"] == call["tool"]]
    else:
        lines = (ROOT / "crates/planner/eval/clarify-pairs.jsonl").read_text(encoding="utf-8").splitlines()
        wishes = [Wish(row["text"], row["tools"][0], None) for row in map(json.loads, lines) if not row["ask"]]
    named: dict[str, Json] = {}
    for wish in wishes:
        named.setdefault(wish.tool["name"], wish.tool)
    tools = list(named.values())[: TOOLS - len(DESK)]
    return tools + DESK, options.window([wish for wish in wishes if wish.tool in tools])


def prose() -> str:
    return "\n".join(page.read_text(encoding="utf-8") for page in sorted((ROOT / "docs").glob("*.md")))
