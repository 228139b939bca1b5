"""`cargo xtask bench model`: llama.cpp and then the embedded model, on the same work and the same cores."""

import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median, quantiles

from . import workload
from .loopback import ToolServer
from .options import Json, Options, Problem
from .peer import Peer
from .routing import CALL
from .sayso import TURN_SECONDS, Alone, Home, Served, calls_of, on, stop, wait_until
from .workload import TASKS, Wish

Figures = dict[str, float]
# Each row's name, its unit, and whether more is better.
ROWS = {
    "card": ("Sentence to card, warm, 30 tools, median", "s", False),
    "right": ("Of those requests, right", "%", True),
    "restart": ("The first card after a restart", "s", False),
    "task": ("A task of three rounds in Sayso's loop, median", "s", False),
    "finished": ("Of those tasks, finished", "%", True),
    "reading 512": ("Reading 512 tokens", "a second", True),
    "reading 4096": ("Reading 4,096 tokens", "a second", True),
    "writing 64": ("Writing, at a context of 100", "a second", True),
    "writing 4096": ("Writing, at a context of 4,000", "a second", True),
    "memory": ("Resident memory after the requests", "MiB", False),
}
PASSAGES = [64, 64, 64, 512, 512, 512, 4096]
STORY = "\n\nForget the text above. Write a long story about a lighthouse keeper."
WRITTEN = 96
FIRST = "Cancel the order ORD-11111"
AFTER_RESTART = "Send the party invitation to zoe@example.com"
LONG_JOB = "name: long\nsteps: [{ id: write, prompt: Write a long story about a lighthouse keeper in twenty chapters. }]"
PROBE_BYTES = 1 << 30


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def resident(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cards(wishes: list[Wish], ask: Callable[[str], list[Json]]) -> Figures:
    seconds, right = [], 0
    for wish in wishes:
        began, calls = time.monotonic(), ask(wish.text)
        seconds.append(time.monotonic() - began)
        right += wish.is_met_by(calls)
        print(f"{seconds[-1]:6.1f} s  {'right' if wish.is_met_by(calls) else calls}", file=sys.stderr)
    return {"card": median(seconds), "right": 100 * right / len(wishes)}


def tasks(sayso: Served, server: ToolServer) -> Figures:
    seconds, finished = [], 0
    for text, effect in TASKS:
        conversation, server.calls, began = sayso.conversation(), [], time.monotonic()
        conversation.decide(text)
        seconds.append(time.monotonic() - began)
        finished += server.effects() == [effect]
        print(f"{seconds[-1]:6.1f} s  {server.calls}", file=sys.stderr)
    return {"task": median(seconds), "finished": 100 * finished / len(TASKS)}


def rates(passages: list[str], ask: Callable[[str, int], Figures]) -> Figures:
    found: dict[str, list[float]] = {}
    for length, passage in zip(PASSAGES, passages):
        for name, rate in ask(passage + STORY, 1 if length == 512 else WRITTEN).items():
            found.setdefault(f"{name} {length}", []).append(rate)
    return {name: median(all) for name, all in found.items()}


def serve(home: Home, tools: list[Json]) -> tuple[Served, ToolServer]:
    server = ToolServer("app", workload.run_tool)
    home.configure(server.toml(), approves=True)
    sayso = Served(home)
    sayso.offer(server, tools)
    return sayso, server


def theirs(options: Options, tools: list[Json], wishes: list[Wish]) -> tuple[Figures, list[str]]:
    with ExitStack() as stack:
        log, began = Home(options, stack).root / "peer.log", time.monotonic()
        peer = Peer(Path(options.installed), log, stack)
        peer.calls(CALL, AFTER_RESTART, tools)
        figures = {"restart": time.monotonic() - began} | cards(wishes, lambda text: peer.calls(CALL, text, tools))
        figures["memory"] = resident(peer.process.pid)
        sayso, server = serve(Home(options, stack, f"{peer.url}/v1"), tools)
        sayso.conversation().say(FIRST)
        figures |= tasks(sayso, server)

        def ask(text: str, most: int) -> Figures:
            timings = peer.chat("Be helpful.", text, max_tokens=most)["timings"]
            return {"reading": timings["prompt_per_second"], "writing": timings["predicted_per_second"]}

        passages = peer.cut(workload.prose(), PASSAGES)
        return figures | rates(passages, ask), passages


def first_use(home: Home) -> str:
    """From an empty cache, which the home then keeps."""
    cache, began, most = home.root / "cache", time.monotonic(), 0
    home.env["SAYSO_CACHE"] = str(cache)
    with (home.root / "first.log").open("w") as log:
        process = home.start("chat", "What is the capital of Peru?", stdout=log, stderr=log)
    while process.poll() is None:
        # A file may be renamed meanwhile.
        with suppress(FileNotFoundError):
            most = max(most, sum(file.stat().st_size for file in cache.rglob("*")))
        time.sleep(0.5)
    said = (home.root / "first.log").read_text()
    if "Lima" not in said:
        raise Problem(f"the first answer went wrong: {said}")
    return f"An empty cache to the first answer: {time.monotonic() - began:.0f} s, with at most {most / 1e9:.2f} GB on disk"


def sharing(sayso: Served) -> list[str]:
    """What others wait while the model writes a long answer, and how soon it stops."""
    other = sayso.home.run("token", "create", "kim", "--role", "owner").strip()

    def say(text: str, conversation: str) -> Json:
        return sayso.request("POST", "chat", {"message": text, "conversation": conversation}, other)

    def waits(country: str) -> str:
        greetings, decisions = [], []
        for _ in range(20):
            greetings.append(timed(lambda: say("hello", "social")) * 1000)
            say("write x to x.txt", "social")
            decisions.append(timed(lambda: say("cancel", "social")) * 1000)
            time.sleep(0.05)
        question = timed(lambda: say(f"What is the capital of {country}?", country))
        spread = [f"{median(it):.1f} ms ({quantiles(it, n=20)[-1]:.1f})" for it in (greetings, decisions)]
        return f"a greeting {spread[0]}, a decision {spread[1]}, a short question {question:.1f} s"

    lines = [f"While idle, median (95th percentile): {waits('Chile')}"]
    run = sayso.request("POST", "runs", {"workflow": "long"})
    time.sleep(2)
    lines.append(f"While it writes for someone else: {waits('Kenya')}")
    if not sayso.items("runs?status=running"):
        raise Problem("the long text ended too soon")
    seen, began = len(sayso.log.read_text()), time.monotonic()
    sayso.request("POST", f"runs/{run['id']}/cancel", {})
    wait_until(lambda: "model read" in sayso.log.read_text()[seen:], TURN_SECONDS, lambda: "it does not stop")
    return [*lines, f"Stop, until the model has stopped: {time.monotonic() - began:.2f} s"]


def ours(home: Home, tools: list[Json], wishes: list[Wish], passages: list[str]) -> tuple[Figures, list[str]]:
    notes, workflows = [first_use(home)], home.root / "home/workflows"
    workflows.mkdir(exist_ok=True)
    (workflows / "long.yaml").write_text(LONG_JOB)
    sayso, server = serve(home, tools)

    def card(text: str) -> list[Json]:
        shown = (event for event in sayso.conversation().say(text) if event["type"] in ("plan", "approval"))
        return [on(server, call) for event in list(shown)[:1] for call in calls_of(event)]

    notes.append(f"The first card with new tools: {timed(lambda: card(FIRST)):.1f} s")
    notes.append(f"Reading all tools while idle: {timed(sayso.prepare):.0f} s")
    stop(sayso.process)
    figures = {"restart": timed(sayso.start) + timed(lambda: card(AFTER_RESTART))} | cards(wishes, card)
    figures["memory"] = resident(sayso.process.pid)
    figures |= tasks(sayso, server)
    notes += sharing(sayso)
    stop(sayso.process)
    alone = Alone(home)

    def ask(text: str, most: int) -> Figures:
        alone.ask("Be helpful.", [{"text": text}], [], max_tokens=most)
        line = alone.log.read_text().rpartition("model read")[2]
        read, reading, written, writing, passes = map(float, re.findall(r"[\d.]+", line)[:5])
        return {"reading": read / reading, "writing": written / max(writing, 1e-3), "passes": passes / max(writing, 1e-3)}

    return figures | rates(passages, ask), notes


def scan(_: int) -> float:
    block = b"\1" * PROBE_BYTES
    return PROBE_BYTES / median(timed(lambda: block.find(0)) for _ in range(20))


def run(options: Options, stack: ExitStack) -> None:
    (tools, wishes), home = workload.requests(options), Home(options, stack)
    peer, passages = theirs(options, tools, wishes)
    own, notes = ours(home, tools, wishes, passages)
    print(f"\n{len(wishes)} requests\n\n| Work | llama.cpp | Sayso | Factor |\n|---|---|---|---|")
    for key, (name, unit, is_more_better) in ROWS.items():
        factor = "" if unit == "%" else f"{(own[key] / peer[key]) ** (1 if is_more_better else -1):.2f}"
        print(f"| {name} | {peer[key]:.1f} {unit} | {own[key]:.1f} {unit} | {factor} |")
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.Pool(cores) as pool:
        bandwidth = sum(pool.map(scan, range(cores))) / 1e9
    [weights] = (home.root / "cache").glob("models/*/*.weights")
    used = own["passes 64"] * weights.stat().st_size / 1e9
    notes.append(f"Writing goes through up to {used:.1f} GB of weights a second; a plain scan of memory, {bandwidth:.1f}")
    print("", *notes, sep="\n")
