"""`cargo xtask tagger`: fits low-rank changes to XLM-RoBERTa, and one layer that labels each word.

The arguments are the encoder's folder, `corrections.jsonl`, the file to write, and how many more epochs to give the
weights that are in that file. With 0 it begins afresh.
"""

import sys
import time
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

import torch  # type: ignore[import-not-found]
from safetensors.torch import load_file, save_file  # type: ignore[import-not-found]
from tokenizers import Tokenizer  # type: ignore[import-not-found]
from torch.nn import functional  # type: ignore[import-not-found]

from .examples import (
    CUT,
    HEDGE,
    KEEP,
    MOVED,
    REPLACED,
    UNKNOWN,
    Data,
    Example,
    clean_order,
)
from .features import FEATURES, clauses, features

Tensor = Any
EPOCHS, RANK, RATE, DROPOUT, TOKENS_A_BATCH = 7, 12, 1e-3, 0.1, 700
# The last two of its twelve layers serve to guess masked words, and are left out.
LAYERS, HEADS, WIDTH, LONGEST_WORD = 10, 12, 768, 8
MATRICES = ["attention.self.query", "attention.self.key", "attention.self.value"]
MATRICES += ["attention.output.dense", "intermediate.dense", "output.dense"]
# How many scores a word has for its action, mark, capital and part in a hole, and for the whole message;
# then for each step of a path that ends at it, and for the actions of its whole clause.
GROUPS = [4, 5, 2, 4, 4, 36, 4]
# Features count for this much, so that their weights are learnt sooner.
LOUDNESS = 4
# A path's states: keeping and cutting; then replaced words, keeping and cutting after those, and the words that move.
STATES = [KEEP, CUT, REPLACED, KEEP, CUT, MOVED]
FOLLOWERS = [[0, 1, 2], [0, 1, 2], [2, 3], [3, 4], [3, 4, 5], [0, 1, 5]]
NEVER = -1e3


def path_of(actions: list[int]) -> list[int] | None:
    path = [0]
    for action in actions:
        path += [state for state in FOLLOWERS[path[-1]] if STATES[state] == action]
    return path[1:] if len(path) == len(actions) + 1 and path[-1] in FOLLOWERS[5] else None


class Tagger:
    def __init__(self, folder: Path) -> None:
        self.base = {name.removeprefix("roberta."): it for name, it in load_file(folder / "model.safetensors").items()}
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.own = {"head.weight": torch.randn(sum(GROUPS), WIDTH) * 0.02, "head.bias": torch.zeros(sum(GROUPS))}
        self.own |= {"steps": torch.zeros(6, 6), "features.in": torch.zeros(FEATURES, WIDTH), "features.out": torch.zeros(FEATURES, sum(GROUPS))}
        for name in (f"encoder.layer.{layer}.{it}" for layer in range(LAYERS) for it in MATRICES):
            rows, columns = self.base[f"{name}.weight"].shape
            self.own |= {f"{name}.down": torch.randn(RANK, columns) / columns**0.5, f"{name}.up": torch.zeros(rows, RANK)}
            self.base |= {it: self.base[it].bfloat16() for it in (f"{name}.weight", f"{name}.bias")}
        self.allowed = torch.tensor([[0.0 if to in it else NEVER for to in range(6)] for it in FOLLOWERS])

    def pieces(self, example: Example) -> list[list[int]]:
        encoded = self.tokenizer.encode_batch([it.text + it.mark for it in example.words], add_special_tokens=False)
        return [it.ids[-LONGEST_WORD:] or [3] for it in encoded]

    def scores(self, examples: list[Example], batch: list[list[list[int]]], dropout: float) -> Tensor:
        rows = [torch.tensor([0, *(it for word in words for it in word), 2]) for words in batch]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=1)
        # Few shapes, since each costs a new kernel.
        ids = functional.pad(ids, (0, -ids.shape[1] % 4), value=1)
        pooling = torch.zeros(len(batch), max(map(len, batch)), ids.shape[1])
        seen, together = torch.zeros(*pooling.shape[:2], FEATURES), torch.zeros(*pooling.shape[:2], pooling.shape[1])
        for row, words in enumerate(batch):
            at, written = 1, [it.text + it.mark for it in examples[row].words]
            seen[row, : len(words)] = torch.tensor(features(written))
            for start, end in clauses(written):
                together[row, start:end, start:end] = 1 / (end - start)
            for place, word in enumerate(words):
                pooling[row, place, at : at + len(word)] = 1 / len(word)
                at += len(word)

        def norm(name: str, state: Tensor) -> Tensor:
            return functional.layer_norm(state, [WIDTH], *(self.base[f"{name}.LayerNorm.{it}"] for it in ("weight", "bias")), 1e-5)

        def linear(name: str, state: Tensor) -> Tensor:
            flat = state.flatten(0, 1).bfloat16()
            down, up = (self.own[f"{name}.{it}"].bfloat16() for it in ("down", "up"))
            plain = functional.linear(flat, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
            return torch.addmm(plain, flat @ down.T, up.T).unflatten(0, ids.shape)

        table = {it: self.base[f"embeddings.{it}_embeddings.weight"] for it in ("word", "position", "token_type")}
        state = norm("embeddings", table["word"][ids] + table["position"][2 : 2 + ids.shape[1]] + table["token_type"][0])
        state = functional.dropout(state, dropout) + (pooling > 0).float().transpose(1, 2) @ seen @ self.own["features.in"]
        for name in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
            heads = (linear(f"{name}.{it}", state).float().unflatten(2, (HEADS, -1)).transpose(1, 2) for it in MATRICES[:3])
            mixed = functional.scaled_dot_product_attention(*heads, attn_mask=(ids != 1)[:, None, None])
            state = norm(f"{name}.attention.output", state + linear(f"{name}.{MATRICES[3]}", mixed.transpose(1, 2).flatten(2)))
            wide = functional.gelu(linear(f"{name}.{MATRICES[4]}", state))
            state = norm(f"{name}.output", state + linear(f"{name}.{MATRICES[5]}", wide))
        scores = functional.linear(functional.dropout(pooling @ state, dropout), self.own["head.weight"], self.own["head.bias"])
        scores = scores + LOUDNESS * seen @ self.own["features.out"]
        return torch.cat([scores[:, :, :4] + together @ scores[:, :, -4:], scores[:, :, 4:]], 2)

    def steps(self, scores: Tensor) -> Tensor:
        """For each word, the score of coming from one state to another, and of being in that one."""
        actions, *_, steps, _ = scores.split(GROUPS, -1)
        return self.own["steps"] + self.allowed + steps.unflatten(-1, (6, 6)) + actions[..., None, STATES]

    def path_loss(self, scores: Tensor, paths: list[list[int]]) -> Tensor:
        """How unlikely the right paths are among all that are allowed."""
        steps = self.steps(scores)
        totals = [steps[:, 0, 0]]
        for column in steps.unbind(1)[1:]:
            totals.append(torch.logsumexp(totals[-1][:, :, None] + column, 1))
        ends = torch.stack(totals)[[len(it) - 1 for it in paths], range(len(paths))]
        right = (own[range(len(it)), [0, *it[:-1]], it].sum() for own, it in zip(steps.unbind(), paths))
        return torch.logsumexp(ends + self.allowed[5], 1).sum() - sum(right)

    def loss(self, examples: list[Example], scores: Tensor) -> Tensor:
        *groups, messages, _, _ = scores.split(GROUPS, 2)
        total = torch.zeros(())
        for group, name, weight in zip(groups, ["action", "clean_mark", "capital", "hole"], [0.3, 0.5, 0.2, 0.7]):
            labels = [[getattr(word, name) for word in it.words] + [UNKNOWN] * (scores.shape[1] - len(it.words)) for it in examples]
            total += weight * functional.cross_entropy(group.flatten(0, 1), torch.tensor(labels).flatten(), reduction="sum")
        means = torch.stack([row[: len(it.words)].mean(0) for row, it in zip(messages, examples)])
        total += 2 * functional.cross_entropy(means, torch.tensor([it.message for it in examples]), reduction="sum")
        paths = {row: path for row, it in enumerate(examples) if (path := path_of([word.action for word in it.words]))}
        return total + (2 * self.path_loss(scores[list(paths)], list(paths.values())) if paths else 0)

    def best_path(self, scores: Tensor) -> list[int]:
        steps, choices = self.steps(scores), list[Tensor]()
        total = steps[0, 0]
        for row in steps[1:]:
            total, choice = (total[:, None] + row).max(0)
            choices.insert(0, choice)
        path = [int((total + self.allowed[5]).argmax())]
        for choice in choices:
            path.insert(0, int(choice[path[0]]))
        return [STATES[it] for it in path]


def batches(tagger: Tagger, examples: list[Example], random: Random) -> list[list[tuple[Example, list[list[int]]]]]:
    """Of like lengths, in no order."""
    rows = [(it, tagger.pieces(it)) for it in examples]
    found: list[list[tuple[Example, list[list[int]]]]] = [[]]
    for row in sorted(rows, key=lambda it: sum(map(len, it[1])) + 4 * random.random()):
        if (len(found[-1]) + 1) * sum(map(len, row[1])) > TOKENS_A_BATCH:
            found.append([])
        found[-1].append(row)
    return random.sample(found, len(found))


def check(tagger: Tagger, data: Data) -> str:
    """On the tuning part. `cargo xtask eval` scores the product."""
    right, counts = Counter[str](), Counter[str]()

    def count(name: str, is_right: bool) -> None:
        right[name] += is_right
        counts[name] += 1

    questions = [Example(it) for it in data.questions]
    for name, examples in [("question", questions), ("dictation", [it for it in data.epoch(Random(0)) if len(it.words) > 35 or it.message != UNKNOWN])]:
        for batch in batches(tagger, examples, Random(0)):
            for (example, _), scores in zip(batch, tagger.scores([it for it, _ in batch], [it for _, it in batch], 0)):
                scores = scores[: len(example.words)]
                _, _, _, holes, messages, _, _ = scores.split(GROUPS, 1)
                if example.words[0].action == UNKNOWN:
                    count("message", int(messages.mean(0).argmax()) == example.message)
                    continue
                wanted = [it.text.lower() for it in clean_order(example.words)]
                words = [type(it)(it.text, action=action) for it, action in zip(example.words, tagger.best_path(scores))]
                count(f"whole {name}", [it.text.lower() for it in clean_order(words)] == wanted)
                for word, guess in zip(example.words, words if name == "dictation" else []):
                    count("kept" if word.action == KEEP else "cut", (word.action == KEEP) == (guess.action == KEEP))
                has_hole = any(it.hole == HEDGE for it in example.words)
                count("hole" if has_hole else f"no hole in {name}", has_hole == bool((holes.argmax(1) == HEDGE).any()))
    return ", ".join(f"{name} {right[name] / counts[name]:.1%}" for name in sorted(counts))


def main() -> None:
    (folder, corrections, target), further = map(Path, sys.argv[1:4]), int(sys.argv[4])
    torch.manual_seed(0)
    tagger, random, began = Tagger(folder), Random(0), time.monotonic()
    epochs, rate = (further, RATE * 0.7) if further else (EPOCHS, RATE)
    if further:
        tagger.own = {name: it.float() for name, it in load_file(target).items()}
        tagger.own["steps"] = tagger.own["steps"] * (tagger.allowed == 0)
        tagger.own["features.out"] /= LOUDNESS
    data, tuning = Data(corrections, "training"), Data(corrections, "tuning")
    optimiser = torch.optim.AdamW([it.requires_grad_() for it in tagger.own.values()], betas=(0.9, 0.98), fused=True)
    for epoch in range(epochs):
        all_batches = batches(tagger, data.epoch(random), random)
        for number, batch in enumerate(all_batches):
            done = (epoch + number / len(all_batches)) / epochs
            optimiser.param_groups[0]["lr"] = rate * min(done / 0.04, 1 - done)
            examples = [it for it, _ in batch]
            tagger.loss(examples, tagger.scores(examples, [it for _, it in batch], DROPOUT)).backward()
            torch.nn.utils.clip_grad_norm_(tagger.own.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
        with torch.no_grad():
            print(f"{time.monotonic() - began:4.0f} s  {check(tagger, tuning)}", flush=True)
            tensors = tagger.own | {"steps": tagger.own["steps"] + tagger.allowed, "features.out": LOUDNESS * tagger.own["features.out"]}
            save_file({name: it.half() for name, it in tensors.items()}, target)


main()
