"""Back-off n-gram models, as a trie in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from dasr.core.stored import Stored

ROOT, MISSING = 0, -1


class Ngrams(NamedTuple):
    """All the n-grams of one order. Scores are natural logs."""

    words: IntArray  # (count, order)
    logprobs: FloatArray
    backoffs: FloatArray


@dataclass(frozen=True, eq=False)
class NgramModel(Stored):
    """Words are a lexicon's ids; the two ids after its last are the sentence's beginning and end.

    Node 0 is the empty history, and every other node is an n-gram.
    """

    keys: IntArray  # parent node * width + last word; sorted, so nodes rise with their order
    logprobs: FloatArray
    backoffs: FloatArray
    order_starts: IntArray  # the first node of each order from 1 up, then the number of nodes
    width: int

    @classmethod
    def from_ngrams(cls, orders: Sequence[Ngrams], vocabulary: int) -> Self:
        """Drops n-grams whose history is absent. Of duplicates, the likeliest stays."""
        zero = np.zeros(1, np.float32)
        model = cls(np.array([-1]), zero, zero, np.array([1]), vocabulary + 2)
        for words, logprobs, backoffs in orders:
            parents: IntArray = np.full(len(words), ROOT)
            for column in words.T[:-1]:
                parents = model.child(parents, column)
            keys = parents * model.width + words[:, -1]
            kept = np.lexsort((-logprobs, keys))
            kept = kept[parents[kept] != MISSING]
            kept = kept[np.diff(keys[kept], prepend=-1) > 0]
            model = cls(
                np.append(model.keys, keys[kept]),
                np.append(model.logprobs, logprobs[kept].astype(np.float32)),
                np.append(model.backoffs, backoffs[kept].astype(np.float32)),
                np.append(model.order_starts, len(model.keys) + len(kept)),
                model.width,
            )
        model.backoffs[model.order_starts[-2] :] = 0  # nothing follows the top order
        return model

    def orders(self) -> list[Ngrams]:
        """What `from_ngrams` takes."""
        orders, words, first = [], np.empty((1, 0), np.int64), ROOT
        for start, stop in pairwise(self.order_starts):
            parents, lasts = np.divmod(self.keys[start:stop], self.width)
            words, first = np.column_stack([words[parents - first], lasts]), start
            orders.append(Ngrams(words, self.logprobs[start:stop], self.backoffs[start:stop]))
        return orders

    @property
    def order(self) -> int:
        return len(self.order_starts) - 1

    @property
    def begin(self) -> int:
        return self.width - 2

    @property
    def end(self) -> int:
        return self.width - 1

    @property
    def start(self) -> int:
        """The history of a sentence's first word."""
        return max(int(self.child(np.array([ROOT]), np.array([self.begin]))[0]), ROOT)

    @property
    def vocabulary(self) -> IntArray:
        unigrams = self.keys[1 : self.order_starts[1]]
        return unigrams[unigrams < self.begin]

    def child(self, nodes: IntArray, words: IntArray) -> IntArray:
        keys = nodes.astype(np.int64) * self.width + words
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where((self.keys[found] == keys) & (nodes != MISSING), found, MISSING)

    @cached_property
    def suffixes(self) -> IntArray:
        """The node that each node backs off to: its longest proper suffix in the model."""
        suffixes = np.zeros(len(self.keys), np.int64)
        for start, stop in zip(self.order_starts[1:-1], self.order_starts[2:], strict=True):
            parents, words = np.divmod(self.keys[start:stop], self.width)
            suffixes[start:stop] = self._extend(suffixes[parents], words, suffixes)[0]
        return suffixes

    @cached_property
    def is_history(self) -> BoolArray:
        """By node: whether other n-grams extend it."""
        extended = np.zeros(len(self.keys), bool)
        extended[[ROOT, self.start]] = extended[self.keys[1:] // self.width] = True
        return extended

    @cached_property
    def landings(self) -> tuple[IntArray, FloatArray]:
        """By node: the history that it leads to, and the back-off weights that it pays on the way."""
        landing, toll = np.arange(len(self.keys)), np.zeros(len(self.keys), np.float32)
        while len(passing := np.flatnonzero(~self.is_history[landing])):
            toll[passing] += self.backoffs[landing[passing]]
            landing[passing] = self.suffixes[landing[passing]]
        return landing, toll

    def step(self, nodes: IntArray, words: IntArray) -> tuple[IntArray, FloatArray]:
        """The node after each word, and the word's log-probability (-inf for an unknown word)."""
        return self._extend(nodes, words, self.suffixes)

    def _extend(self, nodes: IntArray, words: IntArray, suffixes: IntArray) -> tuple[IntArray, FloatArray]:
        nodes, scores = nodes.copy(), np.zeros(len(nodes))
        found = self.child(nodes, words)
        while len(retry := np.flatnonzero((found == MISSING) & (nodes != ROOT))):
            scores[retry] += self.backoffs[nodes[retry]]
            nodes[retry] = suffixes[nodes[retry]]
            found[retry] = self.child(nodes[retry], words[retry])
        return np.maximum(found, ROOT), np.where(found == MISSING, -np.inf, scores + self.logprobs[found])

    def score(self, sentences: Sequence[IntArray]) -> FloatArray:
        """Each sentence's log-probability, its end included. All its words must be in the model."""
        words, offsets = frame_sentences(sentences, self.begin)
        nodes = self.child(np.zeros_like(words), words)
        scores = self.logprobs[nodes].astype(np.float64)
        for _ in range(1, self.order):
            histories = np.roll(nodes, 1)
            histories[offsets[:-1]] = MISSING
            nodes = self.child(histories, words)
            backed_off = scores + np.where(histories == MISSING, 0, self.backoffs[histories])
            scores = np.where(nodes == MISSING, backed_off, self.logprobs[nodes])
        scores[offsets[:-1]] = 0
        return np.add.reduceat(scores, offsets[:-1])


def frame_sentences(sentences: Sequence[IntArray], begin: int) -> tuple[IntArray, IntArray]:
    """The sentences joined, each between `begin` and `begin + 1`, and their offsets."""
    offsets = offsets_of([len(sentence) + 2 for sentence in sentences])
    words = np.zeros(offsets[-1], np.int64)
    words[offsets[:-1]], words[offsets[1:] - 1] = begin, begin + 1
    words[words == 0] = np.concatenate([np.empty(0, np.int64), *sentences])
    return words, offsets
