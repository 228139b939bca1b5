"""The small project that the everyday conversations are about, and the servers beside it."""

import json
import math
import os
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from .options import Json

FILES = {
    "README.md": "# Lantern\n\nA small shop for paper lamps.\n",
    "app.ini": "[server]\nhost = localhost\nport = 80\nworkers = 4\n\n[log]\nlevel = info\n",
    "todo.txt": "order more paper\nrenew the domain\ncall the accountant\n",
    "data/a.nii": "scan a\n",
    "data/b.nii": "scan b\n",
    "finance/costs.csv": (
        "month,category,amount\nJanuary,hosting,41.50\nJanuary,paper,310\nFebruary,hosting,43.25\n"
        "February,travel,128.40\nMarch,hosting,47.10\nMarch,paper,275\nMarch,travel,62.35\n"
    ),
    "logs/api.log": "INFO started\nERROR payment gateway timed out\n",
    "logs/cron.log": "INFO backup finished\n",
    "logs/today.log": "INFO started\n",
    "logs/keep.txt": "Logs are kept for a week.\n",
}
# Each commit's author, message, and what it adds to which file.
COMMITS = [
    ("Ines Duarte", "Start the shop", "README.md", ""),
    ("Marek Novak", "Say how to run it", "README.md", "\nRun it with `make serve`.\n"),
    ("Ines Duarte", "Note the lease", "todo.txt", "sign the lease\n"),
]
ORDERS = [(1, "Aiko", "globe", 34.0), (2, "Bruno", "star", 21.5), (3, "Aiko", "star", 21.5), (4, "Chidi", "moon", 58.0)]
FACTS = {"Paperworks": "Our paper vendor. The contact is Lena Fischer, and they deliver on Thursdays."}
EVENTS = [
    {"event_id": "ev_7f3a", "title": "Dentist", "day": "Friday", "time": "10:00"},
    {"event_id": "ev_91c2", "title": "Lunch with Bruno", "day": "Friday", "time": "12:30"},
    {"event_id": "ev_c40d", "title": "Team review", "day": "Monday", "time": "09:00"},
]


def tool(name: str, description: str, is_look_up: bool, **properties: tuple[str, str]) -> Json:
    schema = {key: {"type": kind, "description": about} for key, (kind, about) in properties.items()}
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": schema, "required": list(properties)},
        "annotations": {"readOnlyHint": is_look_up},
    }


EVENT_ID = ("string", "The event's id")
TOOLS = [
    tool(
        "analyse_scan",
        "Run the analysis of a brain scan",
        False,
        path=("string", "The NIfTI file"),
        smoothing_mm=("number", "The width of the smoothing kernel"),
    ),
    tool(
        "binomial_probability",
        "The probability of an exact number of successes in independent trials",
        True,
        trials=("integer", "The number of trials"),
        successes=("integer", "The number of successes"),
        p=("number", "The probability of success in one trial"),
    ),
    tool("search_events", "Find events in the calendar", True, query=("string", "Words of the title")),
    tool("move_event", "Change the time of a calendar event", False, event_id=EVENT_ID, time=("string", "HH:MM")),
    tool("cancel_event", "Remove an event from the calendar", False, event_id=EVENT_ID),
]


def run_tool(name: str, args: Json) -> tuple[str, bool]:
    if name == "binomial_probability":
        trials, successes, p = int(args["trials"]), int(args["successes"]), args["p"]
        if not (0 <= successes <= trials <= 1000 and 0 <= p <= 1):
            return "The numbers are out of range.", True
        return f"{math.comb(trials, successes) * p**successes * (1 - p) ** (trials - successes):.4f}", False
    if name == "search_events":
        words = set(args["query"].lower().split())
        found = [it for it in EVENTS if not words or words & {*it["title"].lower().split(), it["day"].lower()}]
        return json.dumps(found), False
    if "event_id" in args and all(event["event_id"] != args["event_id"] for event in EVENTS):
        return "There is no such event.", True
    return "Done.", False


class Project:
    """The folder is Sayso's workspace. The database and the memory lie outside it, so only their servers reach them."""

    def __init__(self, folder: Path, beside: Path, today: date) -> None:
        self.folder, self.today = folder, today
        self.database, self.memory = beside / "shop.db", beside / "memory.jsonl"

    def servers(self, installed: Path) -> str:
        git = ["git_status", "git_log", "git_show", "git_diff", "git_diff_staged", "git_diff_unstaged", "git_branch"]
        tables: dict[str, Json] = {
            "git": {
                "command": installed / "venv/bin/mcp-server-git",
                "args": ["--repository", self.folder],
                "cwd": self.folder,
                "read_only": git,
            },
            "memory": {
                "command": installed / "node/node_modules/.bin/mcp-server-memory",
                "env.MEMORY_FILE_PATH": self.memory,
                "read_only": ["read_graph", "search_nodes", "open_nodes"],
            },
            "sqlite": {
                "command": installed / "sqlite/bin/mcp-server-sqlite",
                "args": ["--db-path", self.database],
                "read_only": ["read_query", "list_tables", "describe_table"],
            },
        }
        return "".join(
            f"[servers.{name}]\n" + "".join(f"{key} = {json.dumps(it, default=str)}\n" for key, it in table.items())
            for name, table in tables.items()
        )

    def git(self, *args: str) -> str:
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.folder.parent),
        }
        return subprocess.check_output(["git", *args], cwd=self.folder, env=env, text=True)

    def write(self, path: str, content: bytes) -> None:
        (self.folder / path).parent.mkdir(exist_ok=True)
        with (self.folder / path).open("ab") as file:
            file.write(content)

    def reset(self) -> None:
        for entry in self.folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        first = self.today.replace(day=1)
        notes = {
            f"notes/{first - timedelta(days=20)}-stocktake.md": "The stocktake found 12 torn shades.\n",
            f"notes/{first}-market.md": "We will take a stall at the Riverside market.\n",
            f"notes/{self.today}-prices.md": "The price of the moon lamp rises to 64 euros.\n",
        }
        for path, text in (FILES | notes).items():
            self.write(path, text.encode())
        self.write("docs/lease.pdf", pdf("The monthly rent is 1,450 euros. The notice period is 90 days."))
        docx(self.folder / "docs/handbook.docx", ["Staff handbook", "Everyone has 27 days of holiday a year."])
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("config", "user.name", "Sam")
        self.git("config", "user.email", "sam@example.com")
        for author, message, path, more in COMMITS:
            self.write(path, more.encode())
            self.git("add", ".")
            self.git("commit", "--quiet", "--message", message, "--author", f"{author} <shop@example.com>")
        self.database.unlink(missing_ok=True)
        with closing(sqlite3.connect(self.database)) as database, database:
            database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, lamp TEXT, total REAL)")
            database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", ORDERS)
        entity = {"type": "entity", "entityType": "vendor"}
        lines = [json.dumps({**entity, "name": name, "observations": [fact]}) for name, fact in FACTS.items()]
        self.memory.write_text("\n".join(lines))

    def state(self) -> dict[str, str]:
        """Each file's text, and under names that start with `@` what the servers keep."""
        paths = {str(path.relative_to(self.folder)): path for path in self.folder.rglob("*") if path.is_file()}
        files = {name: path.read_text(errors="replace") for name, path in paths.items() if not name.startswith(".git/")}
        with closing(sqlite3.connect(self.database)) as database:
            dump = "\n".join(database.iterdump())
        git = self.git("log", "--all", "--format=%s%d")
        return files | {"@git": git, "@sqlite": dump, "@memory": self.memory.read_text()}


def pdf(line: str) -> bytes:
    content = f"BT /F1 12 Tf 72 720 Td ({line}) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R "
        + "/Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    # The second line makes it a binary file, as real ones are.
    body, table = "%PDF-1.4\n%\x00\xe2\xe3\xcf\n", "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + end).encode("latin-1")


def docx(path: Path, paragraphs: list[str]) -> None:
    base, kind = "http://schemas.openxmlformats.org", "application/vnd.openxmlformats"
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    parts = {
        "[Content_Types].xml": (
            f'<Types xmlns="{base}/package/2006/content-types">'
            f'<Default Extension="rels" ContentType="{kind}-package.relationships+xml"/>'
            f'<Override PartName="/word/document.xml" '
            f'ContentType="{kind}-officedocument.wordprocessingml.document.main+xml"/>'
            "</Types>"
        ),
        "_rels/.rels": (
            f'<Relationships xmlns="{base}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{base}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
            "</Relationships>"
        ),
        "word/document.xml": (
            f'<w:document xmlns:w="{base}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
        ),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(zipfile.ZipInfo(name), xml, zipfile.ZIP_DEFLATED)
