"""Prints a line for each row as it is scored, and the totals at the end."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import Self

from .options import Options

LONGEST_DETAIL = 600


def share(count: int, total: int) -> str:
    return f"{count} of {total}" + (f" ({count / total:.1%})" if total else "")


class Tally:
    """A context manager, so that a run that is stopped still gives its totals."""

    def __init__(self, options: Options, verdicts: list[str]) -> None:
        self.options = options
        self.counts = Counter(dict.fromkeys(verdicts, 0))
        self.seconds: list[float] = []
        self.began = time.monotonic()
        self.more: Callable[[], list[str]] = list

    def __enter__(self) -> Self:
        return self

    def start(self) -> None:
        self.began = time.monotonic()

    def add(self, verdict: str, label: str = "", miss: dict[str, object] | None = None) -> None:
        self.counts[verdict] += 1
        self.seconds.append(time.monotonic() - self.began)
        line = f"{self.options.skip + len(self.seconds):>4}  {verdict:<12} {self.seconds[-1]:6.1f} s  {label}"
        for name, value in (miss or {}).items():
            line += f"  {name}: {json.dumps(value, ensure_ascii=False)[:LONGEST_DETAIL]}"
        print(line.rstrip(), flush=True)

    def __exit__(self, *_: object) -> None:
        if not self.seconds:
            return
        options = self.options
        model = (options.name or options.model) + (" alone" if options.alone else "")
        print(f"\n{options.suite}, {options.part}, {model}")
        for verdict, count in self.counts.items():
            print(f"{verdict:<18} {share(count, len(self.seconds))}")
        print(*self.more(), f"{'median':<18} {statistics.median(self.seconds):.1f} s", sep="\n")
