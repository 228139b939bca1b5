"""LangGraph's side of the benchmark: the same work, in process and fully durable. Prints its figures as JSON."""

# mypy: disable-error-code="import-not-found"
import asyncio
import json
import operator
import sqlite3
import statistics
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

import aiosqlite
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

DURABLE = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
AT_ONCE = 64


class State(TypedDict):
    notes: Annotated[list[str], operator.add]


def note(_: State) -> State:
    return {"notes": ["done"]}


def gated(_: State) -> State:
    interrupt({"tool": "notify", "text": "done"})
    return {"notes": ["sent"]}


def kibibyte(_: State) -> State:
    return {"notes": [uuid.uuid4().hex * 32]}


def chain(*nodes: Callable[[State], State]) -> Any:
    graph = StateGraph(State)
    graph.add_sequence([(f"s{index}", node) for index, node in enumerate(nodes)])
    return graph.add_edge(START, "s0")


def fan_out(width: int) -> Any:
    graph, names = StateGraph(State), [f"s{index}" for index in range(width)]
    for name in names:
        graph.add_node(name, note).add_edge(START, name)
    return graph.add_node("join", note).add_edge(names, "join")


def saver(path: Path) -> Any:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript(DURABLE)
    made = SqliteSaver(connection)
    made.setup()
    return made


def thread() -> dict[str, Any]:
    return {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 2000}


def median_ms(graph: Any, *inputs: object) -> float:
    times = []
    for _ in range(100):
        began, config = time.perf_counter(), thread()
        for given in ({"notes": []}, *inputs):
            result = graph.invoke(given, config, durability="sync")
        times.append(time.perf_counter() - began)
        assert "__interrupt__" not in result
    return statistics.median(times) * 1000


async def under_load(path: Path, each: int) -> dict[str, float]:
    async with aiosqlite.connect(path) as connection:
        await connection.executescript(DURABLE)
        graph = chain(note, gated, note).compile(AsyncSqliteSaver(connection))

        async def work(runs: int) -> None:
            for _ in range(runs):
                config = thread()
                await graph.ainvoke({"notes": []}, config, durability="sync")
                assert "sent" in (await graph.ainvoke(Command(resume=True), config, durability="sync"))["notes"]

        await work(1)
        began, cpu, runs = time.perf_counter(), time.process_time(), AT_ONCE * each
        await asyncio.gather(*(work(each) for _ in range(AT_ONCE)))
        return {"rate": runs / (time.perf_counter() - began), "cpu": (time.process_time() - cpu) * 1000 / runs}


def stored_mb(path: Path) -> float:
    store = saver(path)
    chain(*[kibibyte] * 1000).compile(store).invoke({"notes": []}, thread(), durability="sync")
    store.conn.close()
    return path.stat().st_size / 1e6


def memory_mib() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def main() -> None:
    folder = Path(sys.argv[1])
    store = saver(folder / "alone.db")
    approval = chain(note, gated, note).compile(store)
    print("ready", flush=True)
    # The harness reads this process's memory now, and then lets it go on.
    if not sys.stdin.readline():
        return
    figures = {
        "alone": median_ms(approval, Command(resume=True)),
        "chain": median_ms(chain(*[note] * 10).compile(store)),
        "fan_out": median_ms(fan_out(50).compile(store)),
        **asyncio.run(under_load(folder / "load.db", 8)),
        "memory_after": memory_mib(),
        "stored": stored_mb(folder / "long.db"),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
