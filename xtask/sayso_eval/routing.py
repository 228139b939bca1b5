"""`calls` and `ask`: single requests that other people wrote, each with tools of its own."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from .compare import calls_match
from .loopback import ToolServer
from .options import Json, Options
from .sayso import Alone, Home, Served, calls_of, last_words, on
from .tally import Tally, share

CALL = "You are a helpful assistant. Call the tools that do what the user asks. If none fits, answer in words."
ASK = f"{CALL} If the request leaves out something that a tool requires, ask for it instead of calling the tool."

# The calls of the first card if there is one, whether a question was asked, and the last words.
Outcome = tuple[list[Json] | None, bool, str]


def outcomes(
    options: Options, stack: ExitStack, tally: Tally, file: str, system: str, force_plan: bool
) -> Iterator[tuple[Json, Outcome]]:
    rows, home = options.window(options.rows(file)), Home(options, stack)
    take: Callable[[Json], Outcome]
    if options.alone:
        model = Alone(home)

        def take(row: Json) -> Outcome:
            tally.start()
            text, made = model.ask(system, [{"text": row["text"]}], row["tools"])
            return [{"tool": call["name"], "args": call["args"]} for call in made] or None, not made, text

    else:
        server = ToolServer("app")
        home.configure(server.toml())
        sayso = Served(home)

        def take(row: Json) -> Outcome:
            conversation = sayso.conversation()
            sayso.offer(server, row["tools"])
            tally.start()
            events = conversation.say(row["text"], force_plan=force_plan)
            card = next((event for event in events if event["type"] in ("plan", "approval")), None)
            made = None if card is None else [on(server, call) for call in calls_of(card)]
            return made, any(event["type"] == "question" for event in events), last_words(events)

    return ((row, take(row)) for row in rows)


def calls(options: Options, stack: ExitStack) -> None:
    tally = stack.enter_context(Tally(options, ["right", "wrong card", "no card"]))
    for row, (made, _, words) in outcomes(options, stack, tally, "calls.jsonl", CALL, options.force_plan):
        is_right = not row["calls"] if made is None else bool(made) and calls_match(row["calls"], made)
        if is_right:
            tally.add("right")
        else:
            miss = {"text": row["text"], "wanted": row["calls"], "got": made or words}
            tally.add("no card" if made is None else "wrong card", miss=miss)


def ask(options: Options, stack: ExitStack) -> None:
    tally = stack.enter_context(Tally(options, ["right", "needless", "not asked"]))
    totals: Counter[bool] = Counter()

    def rates() -> list[str]:
        errors = {True: tally.counts["not asked"], False: tally.counts["needless"]}
        lines = [f"{'needless questions':<18} {share(errors[False], totals[False])}"]
        if totals[True] and totals[False]:
            lines.append(f"{'balanced accuracy':<18} {1 - sum(errors[it] / totals[it] for it in errors) / 2:.1%}")
        return lines

    tally.more = rates
    for row, (made, asked, words) in outcomes(options, stack, tally, "clarify.jsonl", ASK, force_plan=True):
        totals[row["ask"]] += 1
        if asked == row["ask"]:
            tally.add("right")
        else:
            wanted = {"ask": row["missing"]} if row["ask"] else "no question"
            miss = {"text": row["text"], "wanted": wanted, "got": words if asked else made or words}
            tally.add("needless" if asked else "not asked", miss=miss)
