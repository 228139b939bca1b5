"""What was asked for, and which rows that selects."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Row = TypeVar("Row")


class Problem(Exception):
    """Why no honest score can be given."""


@dataclass(frozen=True)
class Options:
    """See `xtask/src/eval.rs`."""

    suite: str
    data: str | None
    part: str
    limit: int | None
    skip: int
    model: str
    name: str | None
    api_key_env: str | None
    sayso: str
    force_plan: bool
    alone: bool
    verbose: bool
    installed: str

    def takes(self, number: int) -> bool:
        """Even numbers are for tuning, and odd ones are held out."""
        return number % 2 == (self.part == "held-out")

    def window(self, rows: list[Row]) -> list[Row]:
        return rows[self.skip :][: self.limit]

    def read(self, name: str) -> str:
        folder = Path(self.data or ".")
        for file in (folder / "routing" / name, folder / name):
            if file.is_file():
                return file.read_text(encoding="utf-8")
        raise Problem(f"`{folder}` holds no `{name}`: give the folder of the data")

    def rows(self, name: str) -> list[Json]:
        """The chosen part of a file. The hash of a row's text gives both its part and its place."""
        lines = self.read(name).split("\n")
        rows = [json.loads(line) for line in lines if line.strip()]
        chosen = [row for row in rows if self.takes(digest(row["text"])[0])]
        return sorted(chosen, key=lambda row: digest(row["text"])[1:])


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
