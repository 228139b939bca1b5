"""Labelled words for the tagger, from our corpus and from Disfl-QA, in the forms in which speech is written down."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations, groupby, takewhile
from pathlib import Path
from random import Random

CORPUS = Path(__file__).with_name("corpus")
# These orders are those of `crates/models/src/tags.rs`.
KEEP, CUT, REPLACED, MOVED = range(4)
MARKS = ["", ",", ".", "?", "¶"]
PLAIN, PUBLIC, PRIVATE, HEDGE = range(4)
MESSAGES = ["dictation", "question", "change", "other"]
UNKNOWN = -100
PUNCTUATION = ",.?!;:…—–"
ACTIONS = {"{": CUT, "}": KEEP, "[-": REPLACED, "-]": KEEP, "[+": MOVED, "+]": KEEP}
HOLES = {"<<": PUBLIC, ">>": PLAIN, "<!": PRIVATE, "!>": PLAIN, "((": HEDGE, "))": PLAIN}
HESITATIONS = ["um", "uh", "er", "erm", "umm", "ah", "hmm", "uhh", "eh"]


@dataclass
class Word:
    text: str
    # What follows it: in the clean text if it is kept, and otherwise in a transcript.
    mark: str = ""
    action: int = KEEP
    hole: int = PLAIN
    # Its mark's place in MARKS, and whether it has a capital, in the clean text.
    clean_mark: int = UNKNOWN
    capital: int = UNKNOWN


@dataclass
class Example:
    words: list[Word]
    message: int = UNKNOWN


def part_of(text: str) -> str:
    """As in `xtask/sayso_eval/dictation.py`: an eighth is held out, and an eighth is for tuning."""
    return {1: "held-out", 3: "tuning"}.get(hashlib.sha256(text.encode()).digest()[0] % 8, "training")


def split(text: str) -> list[Word]:
    chunks = re.sub(r"\s+([,.?!;:])", r"\1", text).split()
    return [Word(bare, it[len(bare) :]) for it in chunks if (bare := it.rstrip(PUNCTUATION))]


def teach(word: Word, clean: Word) -> None:
    classes = [("¶", 4), ("?", 3), (".!;", 2), (",:—–…", 1)]
    word.clean_mark = next((number for marks, number in classes if any(it in clean.mark for it in marks)), 0)
    word.capital = int(clean.text.lstrip("\"'“‘¿¡(")[:1].isupper())


def clean_order(words: list[Word]) -> list[Word]:
    kept: list[Word] = []
    place = 0
    for word in words:
        if word.action == REPLACED:
            place = len(kept)
        elif word.action == MOVED:
            kept.insert(place, word)
            place += 1
        elif word.action == KEEP:
            kept.append(word)
    return kept


def parse(line: str) -> list[Word]:
    words: list[Word] = []
    action, hole = KEEP, PLAIN
    for piece in re.split("(" + "|".join(map(re.escape, [*ACTIONS, *HOLES, "¶"])) + ")", line):
        action, hole = ACTIONS.get(piece, action), HOLES.get(piece, hole)
        if piece in ACTIONS or piece in HOLES:
            continue
        rest = piece.lstrip(PUNCTUATION + "¶ ")
        earlier = [it for it in words if it.action != CUT]
        if earlier and action != CUT:
            earlier[-1].mark += piece[: len(piece) - len(rest)].replace(" ", "")
        words += [replace(it, action=action, hole=hole) for it in split(rest)]
    moved = [at for at, word in enumerate(words) if word.action == MOVED]
    for word in clean_order(words):
        teach(word, word)
    for last in (at for at in moved if at + 1 not in moved):
        # The word before the cue now ends what the correction ended, and the correction ends as the replaced words did.
        before, old = ([it for it in words[:last] if it.action == action][-1:] for action in (KEEP, REPLACED))
        for word, mark in [*zip(before, [words[last].mark]), *zip([words[last]], (it.mark for it in old))]:
            if word not in before or not word.mark:
                teach(word, Word(word.text, mark))
    return words


def spoken(words: list[Word], common: set[str], random: Random) -> list[Word]:
    """With a transcript's punctuation, with little, or with none. `common` holds the words that are seen in lower case."""
    style, said = random.choices(["transcript", "sparse", "names", "bare"], [5, 1.5, 1, 2.5])[0], list[Word]()
    hesitant, pauses, is_choppy = random.random() < 0.2, random.random(), random.random() < 0.2
    for word in words:
        if hesitant and random.random() < 0.04:
            extra = Word(random.choice([*HESITATIONS, *[word.text] * 3]), ",", CUT, word.hole)
            said += [] if word.action != KEEP else [extra]
        said.append(replace(word, mark=word.mark.replace("¶", "")))
    for at, (last, word) in enumerate(zip([Word("", "."), *said], said)):
        # A cut that begins in lower case, and ends a sentence, was said as the rest of the sentence before it.
        if (last.action, last.mark, word.action) == (KEEP, ".", CUT) and word.text.islower():
            cut = list(takewhile(lambda it: it.action == CUT, said[at:]))
            last.mark = random.choice([",", ",", ""]) if cut[-1].mark[-1:] in (".", "?", "!") else "."
        if word.action == CUT and last.action != CUT and not last.mark and random.random() < 0.3 + pauses / 2:
            last.mark = "," if word.text.lower() in HESITATIONS or random.random() < 0.3 else ""
        # Whisper ends a sentence wherever the speaker pauses.
        if is_choppy and last.mark == "," and CUT in (last.action, word.action) and random.random() < 0.4:
            last.mark = "."
        opens = last.mark[-1:] in (".", "?", "!")
        if opens and style in ("transcript", "sparse"):
            word.text = word.text[:1].upper() + word.text[1:]
        elif style == "bare" or word.text.lower() in common and word.text != "I" and (opens or last.action != word.action):
            word.text = word.text.lower()
    for word in said:
        if style in ("names", "bare") or style == "sparse" and word.mark == "," and random.random() < 0.7:
            word.mark = ""
    return said


def distance(one: list[str], other: list[str]) -> int:
    row = list(range(len(other) + 1))
    for word in one:
        last, row = row, [row[0] + 1]
        for at, it in enumerate(other):
            row.append(min(row[-1] + 1, last[at + 1] + 1, last[at] + (word != it)))
    return row[-1]


def align(text: str, meant: str) -> list[Word] | None:
    """The one cut, or the one cut and move, that gives what was meant; or else a cut that is one word away from it."""
    words, clean = split(text), split(meant)
    keys, wanted, count = [it.text.lower() for it in words], [it.text.lower() for it in clean], len(words)
    spans = list(combinations(range(count + 1), 2))
    cuts = [(distance(keys[:a] + keys[b:], wanted), a, b) for a, b in spans if abs(count - b + a - len(wanted)) <= 1]
    away, start, end = min(cuts, default=(2, 0, 0))
    moves = (
        [(a, b, REPLACED), (c, d, CUT), (d, e, MOVED)]
        for a, b in spans
        if keys[:a] == wanted[:a]
        for c, d in spans
        if c > b and count - (b - a) - (d - c) == len(wanted)
        for e in range(d + 1, count + 1)
        if keys[:a] + keys[d:e] + keys[b:c] + keys[e:] == wanted
    )
    twice = (
        [(a, b, CUT), (c, c + rest, CUT)]
        for a, b in spans
        if keys[:a] == wanted[:a] and (rest := count - len(wanted) - b + a) > 0
        for c in range(b + 1, count - rest + 1)
        if keys[:a] + keys[b:c] + keys[c + rest :] == wanted
    )
    exact = [(start, end, CUT)] if away == 0 else next(moves, None) or next(twice, None)
    if not exact and away > 1:
        return None
    for a, b, action in exact or [(start, end, CUT)]:
        for word in words[a:b]:
            word.action = action
    for word, it in zip(clean_order(words), clean if exact else []):
        teach(word, it)
    return words


class Data:
    def __init__(self, corrections: Path, part: str) -> None:
        def lines(pattern: str) -> list[str]:
            found = (line for file in sorted(CORPUS.glob(pattern)) for line in file.read_text("utf-8").splitlines())
            return [it for it in found if it.strip() and (part_of(it) == "tuning") == (part == "tuning")]

        rows = [row for row in map(json.loads, corrections.read_text("utf-8").splitlines()) if part_of(row["text"]) == part]
        self.questions = [words for row in rows if (words := align(row["text"], row["meant"]))]
        self.fluent = [parse(row["meant"]) for row in rows]
        self.dictations = [parse(line) for line in lines("*.txt")]
        self.messages = [(MESSAGES.index(line.split("\t")[0]), line.split("\t")[1]) for line in lines("*.tsv")]
        self.common = {word.text for words in self.dictations for word in words if word.text.islower()}
        # What can be said anywhere: cuts that come up again and again, and those that stand between sentences.
        self.fillers: list[list[Word]] = []
        self.asides: list[list[Word]] = []
        for words in (it for it in self.dictations if {"the", "and", "to"} & {word.text for word in it}):
            groups = [list(run) for _, run in groupby(words, key=lambda it: it.action)]
            for before, run, after in zip(groups, groups[1:], groups[2:]):
                if (before[-1].action, run[0].action, after[0].action) == (KEEP, CUT, KEEP):
                    stands_alone = all(it[-1].mark[-1:] in (".", "?", "!", "¶") for it in (before, run))
                    if not stands_alone:
                        self.fillers.append(run)
                    elif "paragraph" not in str(run) and len(run) > 1:
                        self.asides.append(run)
        spelt = [" ".join(it.text.lower() for it in run) for run in self.fillers]
        times = Counter(spelt)
        self.fillers = [run for run, it in zip(self.fillers, spelt) if times[it] >= 8 and it not in self.common - {"like", "right", "basically"}]

    def disturbed(self, words: list[Word], random: Random) -> list[Word]:
        """With more filler, repeats and asides, so that none of them is taken to say that the words before it must go."""
        said: list[Word] = []
        for at, word in enumerate(words):
            extra, chance = list[Word](), random.random()
            if at and all(it.action == KEEP for it in words[at - 1 : at + 3]):
                if words[at - 1].mark[-1:] in (".", "?") and chance > 0.9:
                    extra = random.choice(self.asides)
                elif chance < 0.02:
                    extra = random.choice(self.fillers)
                elif chance < 0.03:
                    again = [Word(it.text) for it in words[at : at + random.randint(1, 3)]]
                    extra = [*again[:-1], Word(again[-1].text, ","), *random.choice([[], [], random.choice(self.fillers)])]
            said += [*(Word(it.text, it.mark, CUT, word.hole) for it in extra), word]
        return said

    def epoch(self, random: Random) -> list[Example]:
        def said(words: list[Word]) -> list[Word]:
            return spoken(self.disturbed(words, random) if random.random() < 0.5 else words, self.common, random)

        def unlabelled(words: list[Word]) -> list[Word]:
            is_bare = random.random() < 0.3
            return [Word(it.text.lower() if is_bare else it.text, "" if is_bare else it.mark, UNKNOWN, UNKNOWN) for it in words]

        short = [it for it in self.dictations if len(it) < 35]
        asked = [it if random.random() < 0.9 else said(it) for it in self.questions if random.random() < 0.6]
        # All are questions, but to say so of each would drown the other messages.
        examples = [Example(it, MESSAGES.index("question") if random.random() < 0.05 else UNKNOWN) for it in asked]
        examples += [Example(said(it)) for it in random.sample(self.fluent, len(self.fluent) // 16)]
        for words in self.dictations:
            # A short line stands among others, so that it is learnt in any place.
            others = random.sample(short, random.choice([0, 0, 0, 1])) if len(words) < 35 else []
            whole = [word for it in random.sample([words, *others], len(others) + 1) for word in it]
            spoken_form = said(whole)
            # A long text is read in windows, which begin and end anywhere.
            start = random.randrange(len(whole) - 100) if len(whole) > 130 and random.random() < 0.5 else 0
            examples.append(Example(spoken_form[start:][:170], 0 if len(words) > 30 and not start else UNKNOWN))
        return examples + [Example(unlabelled(split(text)), label) for label, text in self.messages if random.random() < 0.7]
