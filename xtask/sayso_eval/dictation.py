"""`corrections`: Disfl-QA through the editor. `dictation`: briefs through `examples/podcast`, from Telegram to its queue.

A row of `dictation/briefs.jsonl` has `part`, `kind` and `text`. `answer` holds the spellings of its forgotten fact, and is
empty if no article has it. `keep` and `drop` are words that must stay and go, and `details` the tool's other arguments.
"""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from statistics import median

from .imitations import Phone, Wikipedia
from .options import Json, Options, digest
from .sayso import TURN_SECONDS, Home, Served, wait_until
from .tally import Tally, share

FAILED = r"^Run \w+ .*failed"


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def corrections(options: Options, stack: ExitStack) -> None:
    """The tagger is trained on the other six eighths."""
    rows = [json.loads(line) for line in options.read("corrections.jsonl").splitlines()]
    rows = [row for row in rows if digest(row["text"])[0] % 8 == (1 if options.part == "held-out" else 3)]
    rows = options.window([row for row in rows if not Counter(words(row["meant"])) - Counter(words(row["text"]))])
    home = Home(options, stack)
    (home.root / "rows.jsonl").write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
    [report] = json.loads(home.run("eval", "tighten", str(home.root / "rows.jsonl"), "--json"))
    pairs = [(row, draft["text"]) for row, draft in zip(rows, report["drafts"])]
    for row, draft in pairs:
        if draft != row["meant"]:
            home.trace("missed", f"{row['text']}\n{row['meant']}\n{draft}")
    print("the words meant, in order ", share(sum(words(it) == words(row["meant"]) for row, it in pairs), len(pairs)))
    print("and every mark and capital", share(sum(it == row["meant"].strip() for row, it in pairs), len(pairs)))
    print(f"median {report['median_ms']:.0f} ms")


def read(name: str) -> list[Json]:
    return [json.loads(line) for line in (Path(__file__).parent / "dictation" / name).read_text("utf-8").splitlines()]


def speak(text: str, installed: Path, voice: Path) -> bytes:
    piper = [str(installed / "piper/bin/piper"), "--model", str(voice), "--output-file", "-"]
    speech = subprocess.run(piper, input=text.encode(), capture_output=True, check=True)
    return subprocess.run(["opusenc", "--quiet", "--ignorelength", "-", "-"], input=speech.stdout, capture_output=True, check=True).stdout


def holds(text: str, spelling: str) -> bool:
    return f" {' '.join(words(spelling))} " in f" {' '.join(words(text))} "


def faults(row: Json, args: Json, said: str, asked: bool, queries: list[str]) -> list[str]:
    answers, brief = row.get("answer"), args.get("brief", "")
    confirmed = re.findall(r"Filled in “(.*?)” for", said) + re.findall(r"^(.*?)\. From “", said, re.MULTILINE)
    right = [it for it in confirmed if any(holds(it, answer) or holds(answer, it) for answer in answers or [])]
    found = ["wrongly confirmed"] * (len(confirmed) > len(right)) + ["not found"] * bool(answers and not right)
    found += ["needless question or look-up"] * (answers is None and bool(asked or queries))
    found += ["dispatched" if args else "no card"] * (bool(args) == (row["kind"] == "question"))
    # What Whisper mishears is not the editor's doing, so those rows are judged by a reader alone.
    if not row.get("spoken"):
        found += [f"lost “{it}”" for it in row.get("keep", []) if not holds(brief, it)]
        found += [f"left “{it}”" for it in row.get("drop", []) if holds(brief, it)]
        known = words(f"{row['text']} {' '.join(confirmed)}")
        found += [f"added “{it}”" for it in re.findall(r"(?<=\w )[A-Z]\w+|\d\w*", brief) if it.lower() not in known]
        given, wanted = ({it: words(each.get(it, "")) for it in ("title", "date", "guest")} for each in (args, row.get("details", {})))
        found += [f"{name} is {args.get(name)!r}" for name in wanted if "details" in row and given[name] != wanted[name]]
    return found


def run(options: Options, stack: ExitStack) -> None:
    rows = options.window([row for row in read("briefs.jsonl") if row["part"] == options.part])
    home, phone, wikipedia = Home(options, stack), Phone(), Wikipedia(read("articles.jsonl"))
    home.env["TELEGRAM_BOT_TOKEN"] = "1:" + "a" * 35
    home.configure(f'[telegram]\napi_url = "{phone.url}"\n[web]\nwikipedia = "{wikipedia.url}"\n', approves=True)
    home.run("init", "--example", "podcast")
    sayso, tally = Served(home), stack.enter_context(Tally(options, ["right", "wrong"]))
    voices = cycle(sorted(Path(options.installed).glob("voice/**/*.onnx")))
    counts, long = Counter[str](), {False: list[float](), True: list[float]()}

    def reply(is_last: str) -> tuple[Json, str]:
        """The next message that has buttons or matches, and the text of all up to it."""
        said = ""
        while True:
            message = phone.messages.get(timeout=TURN_SECONDS)
            said += f"{message['text']}\n" * message["is_new"]
            if message.get("reply_markup", {}).get("inline_keyboard") or re.search(is_last, message["text"]):
                return message, said

    def totals() -> list[str]:
        lines = [f"{name:<30} {share(counts[name], counts[of])}" for name, of in [("not found", "to find"), ("wrongly confirmed", "forgotten"), ("needless question or look-up", "clean")]]
        lines += [f"{name:<30} {counts[name]}" for name in ("lost", "added", "left", "title", "date", "guest", "dispatched", "no card")]
        return lines + [f"{'spoken' if spoken else 'typed'}, of 150 words or more: {median(it):.1f} s" for spoken, it in long.items() if it]

    tally.more = totals
    phone.send(text="/start " + re.findall(r"start=([\w-]+)", home.run("telegram", "pair", "sam"))[0])
    phone.send(text="/use podcast")
    reply("now goes to")
    for row in rows:
        wikipedia.queries, phone.voice = [], speak(row["text"], Path(options.installed), next(voices)) if row.get("spoken") else b""
        tally.start()
        phone.send(**{"voice": {"file_id": "voice", "duration": 60}} if phone.voice else {"text": row["text"]})
        (message, said), asked = reply(FAILED), False
        while "Leave it as it is" in json.dumps(message.get("reply_markup")):
            phone.press(message, "Leave it as it is")
            (message, more), asked = reply(FAILED), True
            said += more
        long[bool(phone.voice)] += [time.monotonic() - tally.began] * (len(words(row["text"])) >= 150)
        args: Json = next((it["args"] for it in sayso.items("approvals?status=pending")), {})
        if args:
            phone.press(message, "Approve")
            reply("succeeded")
            queued = json.loads((home.root / "home/episodes.jsonl").read_text().splitlines()[-1])
            assert queued["brief"] == args["brief"]
        found = faults(row, args, said, asked, wikipedia.queries)
        counts.update([it.split(" “")[0].split(" is ")[0] for it in found] + ["clean" if "answer" not in row else "forgotten"])
        counts["to find"] += bool(row.get("answer"))
        tally.add("wrong" if found else "right", row["kind"], {"got": found} if found else None)
        # For a reader to judge.
        print(json.dumps({"kind": row["kind"], "dictated": row["text"], "shown": said, "queries": wikipedia.queries}, ensure_ascii=False), file=sys.stderr)
        wait_until(lambda: not sayso.items("runs?status=running"), TURN_SECONDS, lambda: "a run does not end")
        time.sleep(0.1)
        phone.messages.queue.clear()
