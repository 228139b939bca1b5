"""What a small encoder sees badly, and code sees at once. `crates/models/src/embedded/tagger/features.rs` does the same."""

from itertools import groupby

# The fewest words of a repeat, and the most between its two copies.
REPEATS = [(1, 0), (1, 3), (2, 8)]
FURTHEST = 14
FEATURES = 2 * len(REPEATS) + 4


def ends(word: str) -> list[float]:
    """Whether a pause follows it, and whether its sentence ends."""
    return [float(word[-1:] in list(",;:—–…")), float(word[-1:] in list(".?!"))]


def features(words: list[str]) -> list[list[float]]:
    """For each word, whether it is in the first or the second copy of each kind of repeat, and the marks on both sides."""
    keys = ["".join(filter(str.isalnum, word.lower())) for word in words]
    found = [[0.0] * 2 * len(REPEATS) + ends(before) + ends(word) for before, word in zip([".", *words], words)]
    for distance in range(1, FURTHEST + 1):
        for is_repeat, places in groupby(range(len(words) - distance), key=lambda at: keys[at] == keys[at + distance]):
            run = list(places) if is_repeat else []
            for kind, (fewest, most) in enumerate(REPEATS):
                for at in run if len(run) >= fewest and distance - len(run) <= most else []:
                    found[at][2 * kind] = found[at + distance][2 * kind + 1] = 1.0
    return found


def clauses(words: list[str]) -> list[tuple[int, int]]:
    stops = [at + 1 for at, word in enumerate(words) if any(ends(word)) or at + 1 == len(words)]
    return list(zip([0, *stops], stops))
