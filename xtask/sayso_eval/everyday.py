"""`everyday`: conversations about a small project, judged by what is said and what is left.

A row of `everyday.jsonl` has `part`, `kind` and `turns`, and any of these. Patterns are regular expressions that
ignore case, in which `.` matches a line break and `^` and `$` match at each line.

- `says`, `never`: patterns that the messages of the last turn must all match, and must not match.
- `state`: for each file, or for `@git`, `@sqlite` or `@memory`, a pattern that it must match, or null if it must be
  gone. All else must be as it was.
- `schedules`: a pattern for each schedule that is left, held against "TITLE | WHEN | +DAYS WEEKDAY HH:MM".
- `calls`: the calls with effects that the project's own server must have had, as in the `calls` suite.
- `first`: the same checks for the end of the first turn, where a later one takes it back.
"""

import json
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta, timezone
from itertools import permutations
from pathlib import Path

from .compare import calls_match
from .loopback import ToolServer
from .options import Json, Options
from .project import TOOLS, Project, run_tool
from .sayso import START_SECONDS, Alone, Home, Served, wait_until
from .tally import Tally

RAW_TAGS = r"</?(tool_call|think)>"
# Sayso's zone is chosen so that it is early afternoon, when "at 8:45" has one meaning.
HOUR = 13


def matches(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL | re.MULTILINE) is not None


def state_faults(wanted: Json, before: dict[str, str], after: dict[str, str]) -> list[str]:
    def is_right(name: str) -> bool:
        if name not in wanted:
            return before.get(name) == after.get(name)
        return name not in after if wanted[name] is None else name in after and matches(wanted[name], after[name])

    return [f"{name} is {after.get(name)!r}" for name in sorted({*wanted, *before, *after}) if not is_right(name)]


def words(events: list[Json]) -> str:
    return "\n".join(event["text"] for event in events if event["type"] not in ("plan", "approval"))


def describe(schedule: Json, now: datetime) -> str:
    firings = [datetime.fromisoformat(at).astimezone(now.tzinfo) for at in schedule["next"][:1]]
    first = "".join(f"+{(at.date() - now.date()).days} {at:%A %H:%M}" for at in firings)
    return f"{schedule['title']} | {schedule['when']} | {first}"


def run(options: Options, stack: ExitStack) -> None:
    lines = Path(__file__).with_name("everyday.jsonl").read_text(encoding="utf-8").splitlines()
    rows = options.window([row for row in map(json.loads, lines) if row["part"] == options.part])
    tally, home = stack.enter_context(Tally(options, ["right", "wrong"])), Home(options, stack)
    offset = HOUR - datetime.now(UTC).hour
    now = datetime.now(timezone(timedelta(hours=offset)))
    project, server = Project(home.workspace, home.root, now.date()), ToolServer("office", run_tool)
    project.reset()
    home.configure(project.servers(Path(options.installed)) + server.toml(), approves=True, zone=f"UTC{offset:+}")
    sayso = Served(home)
    sayso.offer(server, TOOLS)
    wait_until(
        lambda: {"git", "memory", "sqlite"} <= {tool["name"].partition(".")[0] for tool in sayso.items("tools")},
        START_SECONDS,
        lambda: f"a server did not start:\n{home.run('mcp', 'list')}",
    )

    model, tools = Alone(home) if options.alone else None, sayso.items("tools")
    if not model:
        sayso.prepare()

    def alone(model: Alone, messages: list[Json], turn: str) -> list[Json]:
        messages.append({"text": turn})
        answer = model.work(messages, [it for it in tools if not it["name"].startswith(("http.", "shell."))], sayso.make)
        messages.append({"text": answer, "calls": []})
        return [{"type": "message", "text": answer}]

    def judge(checks: Json, events: list[Json], before: dict[str, str]) -> list[str]:
        said = words(events)
        faults = [f"it did not say /{it}/" for it in checks.get("says", []) if not matches(it, said)]
        faults += [f"it said /{it}/" for it in checks.get("never", []) if matches(it, said)]
        faults += state_faults(checks.get("state", {}), before, project.state())
        wanted, left = checks.get("schedules", []), [describe(it, now) for it in sayso.items("schedules")]
        if len(wanted) != len(left) or not any(all(map(matches, wanted, order)) for order in permutations(left)):
            faults.append(f"the schedules are {left}")
        if not calls_match(checks.get("calls", []), server.effects()):
            faults.append(f"the calls were {server.effects()}")
        return faults

    for row in rows:
        conversation, server.calls = sayso.conversation(), []
        project.reset()
        before, faults = project.state(), []
        messages: list[Json] = []
        tally.start()
        for number, turn in enumerate(row["turns"]):
            events = alone(model, messages, turn) if model else conversation.decide(turn)
            if any(matches(RAW_TAGS, event["text"]) for event in events):
                faults.append("it showed raw tags")
            if number == 0 and "first" in row:
                faults += [f"at first {fault}" for fault in judge(row["first"], events, before)]
        faults += judge(row, events, before)
        checks = {key: value for key, value in row.items() if key not in ("part", "kind", "turns")}
        miss: dict[str, object] = {"text": row["turns"], "wanted": checks, "got": faults, "said": words(events)}
        tally.add("wrong" if faults else "right", row["kind"], miss if faults else None)
