"""A turn as expected n-gram counts and facts about its dialogue. Features are named by the CRC-32 of their text."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy.sparse import csr_matrix

from dasr.acts.entities import Entities, lower_case
from dasr.acts.sentences import Reader, Sentence, is_class, ngrams
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.lang.text import BEGIN, END, has_han
from dasr.lattice.hypothesis import Hypothesis

ORDER = 3
FLATTENING = 0.3  # the power of the posteriors that average an N-best list
LEAST_COUNT = 0.003
RECENT = 6  # turns within which a word is not new
REMEMBERED = 12  # turns whose known context still counts


class Bag(NamedTuple):
    keys: IntArray
    values: FloatArray

    @classmethod
    def of(cls, values: Mapping[str, float]) -> Self:
        keys = np.array([crc32(name.encode(errors="replace")) for name in values], np.uint32)
        return cls(keys, np.array(list(values.values()), np.float32))

    def marked(self, mark: str, weight: float = 1.0) -> "Bag":
        """The same features under new names, one for each mark."""
        return Bag(self.keys * np.uint32(0x9E3779B1) + np.uint32(crc32(mark.encode())), self.values * weight)


def joined(*bags: Bag) -> Bag:
    return Bag(np.concatenate([bag.keys for bag in bags]), np.concatenate([bag.values for bag in bags]))


def flattened(hypotheses: Sequence[Hypothesis]) -> list[float]:
    """Weights that sum to 1."""
    weights = [hypothesis.posterior**FLATTENING + 1e-9 for hypothesis in hypotheses]
    return [weight / sum(weights) for weight in weights]


def shares(turn: Turn, count: int) -> list[tuple[Sentence, float]]:
    """Its best hypotheses in lower case, with their weights."""
    hypotheses = turn.word_list(count)
    return [(lower_case(h.tokens), share) for h, share in zip(hypotheses, flattened(hypotheses), strict=True)]


class Features:
    """`timing` adds the turns' durations and the pauses between them, where they are known."""

    def __init__(self, classes: Mapping[str, Sequence[str]], hypotheses: int, timing: bool) -> None:
        self.entities, self._hypotheses, self._timing = Entities(classes), hypotheses, timing
        self._reader = Reader(self.entities, 0)
        self._key = hash((*((name, *phrases) for name, phrases in classes.items()), hypotheses, timing))
        self._grams = lru_cache(maxsize=1 << 14)(self._sentence_grams)

    def shares(self, turn: Turn) -> list[tuple[Sentence, float]]:
        return shares(turn, self._hypotheses)

    def of(self, turn: Turn) -> tuple[Bag, Bag]:
        """What it says, and its setting. Neither depends on a later turn, or on a reference label."""
        if self._key not in turn.memo:
            turn.memo[self._key] = Bag.of(self._words(turn)), Bag.of(dict.fromkeys(self._setting(turn), 1))
        return turn.memo[self._key]

    def _sentence_grams(self, words: Sentence) -> tuple[set[str], set[str]]:
        """Its n-grams; and its other features."""
        classed = self._reader.read(Hypothesis(words))
        grams = {" ".join(gram) for gram in ngrams((BEGIN, *words, END), ORDER)}
        others = {f"length {_bucket(len(words), 2)}"}
        if classed != words:
            others.update(" ".join(gram) for gram in ngrams((BEGIN, *classed, END), ORDER) if any(map(is_class, gram)))
        others.update(f"early {word}" for word in words[:3])
        others.update(f"late {word}" for word in words[-2:])
        if has_han(text := "".join(words)):  # its words' boundaries are only a guess
            others.update(f"characters {''.join(gram)}" for gram in ngrams(tuple(text), 2))
        return grams, others

    def _words(self, turn: Turn) -> dict[str, float]:
        counts: dict[str, float] = defaultdict(float)
        if turn.word_graph:
            for gram, count in turn.word_graph.expected_ngrams(ORDER, LEAST_COUNT / 10).items():
                counts[" ".join(gram).lower()] += count
        for words, share in self.shares(turn):
            grams, others = self._grams(words)
            for name in others if turn.word_graph else grams | others:
                counts[name] += share
        return {name: min(count, 1) ** 0.75 for name, count in sorted(counts.items()) if count >= LEAST_COUNT}

    def _setting(self, turn: Turn) -> Iterable[str]:
        best, previous = turn.word_list(1)[0], turn.previous
        words = lower_case(best.tokens)
        yield f"role {turn.role}"
        yield f"posterior {round(5 * best.posterior)}"
        yield f"context {turn.context}"
        for act, slot, value in turn.context_slots:
            yield from (f"context act {act}", f"context slot {act} {slot}", f"context value {act} {slot} {value}")
            if value and f" {value.lower()} " in f" {' '.join(words)} ":
                yield f"repeats {act} {slot}"
        if self._timing and turn.times:
            seconds = max(turn.times[1] - turn.times[0], 0)
            yield f"duration {_bucket(10 * seconds, 2)}"
            yield f"pace {_bucket(20 * seconds / max(len(words), 1), 3)} {min(len(words), 3)}"
        if not previous:
            yield "alone" if turn.alone else "opening"
            return
        same = (turn.speaker, turn.role) == (previous.speaker, previous.role)
        yield f"same speaker {same} {turn.role}"
        if self._timing and turn.times and previous.times:
            pause = turn.times[0] - previous.times[1]
            yield f"pause {same} {pause > 0} {_bucket(10 * abs(pause), 1.5)}"
        # Longer words stand for content words, in any language that is spelled.
        content = {word for word in words if len(word.encode()) > 3}
        for distance, link in enumerate(turn.past(RECENT)):
            before = lower_case(link.word_list(1)[0].tokens)
            if distance < 2:
                yield f"echo {distance} {link.speaker == turn.speaker} {min(len(content.intersection(before)), 3)}"
                yield f"same end {distance} {link.speaker == turn.speaker} {words[-1:] == before[-1:]}"
            content.difference_update(before)
        yield f"new words {min(len(content), 4)}"
        if turn.context:
            past = turn.past(REMEMBERED)
            yield from (f"earlier {act} {slot}" for link in past for act, slot, _ in link.context_slots)
            yield f"place {_bucket(len(past), 2)}"
            yield f"same prompt {previous.context_slots == turn.context_slots}"
            values = [{slot.value for slot in one.context_slots} for one in (turn, previous)]
            yield f"same values {bool(values[0] & values[1])}"


def _bucket(value: float, per_doubling: float) -> int:
    return round(per_doubling * math.log2(1 + value))


def vocabulary(bags: Sequence[Bag], least: int) -> IntArray:
    """The keys that occur in this many bags, sorted."""
    keys, counts = np.unique(np.concatenate([np.empty(0, np.uint32), *(bag.keys for bag in bags)]), return_counts=True)
    return keys[counts >= least]


def matrix(bags: Sequence[Bag], keys: IntArray) -> csr_matrix:
    """(bags, keys). Other features are left out."""
    every = joined(Bag.of({}), *bags)
    columns = np.searchsorted(keys, every.keys)
    known = columns < len(keys)
    known[known] = keys[columns[known]] == every.keys[known]
    ends = offsets_of(known)[offsets_of([len(bag.keys) for bag in bags])]
    parts = every.values[known], columns[known].astype(np.int32), ends.astype(np.int32)
    return csr_matrix(parts, (len(bags), len(keys)))
