"""DBOS's side of the benchmark: approval runs on the database that is named. Prints how many it finishes a second.

It gets every advantage: a process for each core, no HTTP, and word of a held step through memory, not the database.
Threads and a small pool are faster here than its async calls or a larger pool.
"""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"
import multiprocessing
import os
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.synchronize import Barrier

from dbos import DBOS, SetWorkflowID

AT_ONCE = 64
RUNS = AT_ONCE * 20
PROCESSES = min(len(os.sched_getaffinity(0)), 8)

held: dict[str, threading.Event] = {}


@DBOS.step()
def note() -> str:
    return "done"


@DBOS.workflow()
def approval() -> object:
    note()
    held[DBOS.workflow_id].set()
    assert DBOS.recv(timeout_seconds=60) == "approve"
    note()
    return note()


def run(_: int) -> None:
    name = uuid.uuid4().hex
    held[name] = threading.Event()
    with SetWorkflowID(name):
        handle = DBOS.start_workflow(approval)
    assert held[name].wait(60)
    DBOS.send(name, "approve")
    assert handle.get_result() == "done"


def work(url: str, together: Barrier) -> None:
    config = {"name": "bench", "system_database_url": url, "sys_db_pool_size": 8, "log_level": "ERROR"}
    DBOS(config={**config, "executor_id": str(os.getpid())})
    DBOS.launch()
    with ThreadPoolExecutor(AT_ONCE // PROCESSES) as clients:
        for runs in (AT_ONCE, RUNS):
            list(clients.map(run, range(runs // PROCESSES)))
            together.wait()
    DBOS.destroy()


def main() -> None:
    together = multiprocessing.Barrier(PROCESSES + 1, timeout=120)
    workers = [
        multiprocessing.Process(target=work, args=(sys.argv[1], together), daemon=True) for _ in range(PROCESSES)
    ]
    for worker in workers:
        worker.start()
    together.wait()
    began = time.perf_counter()
    together.wait()
    print(RUNS / (time.perf_counter() - began))
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
