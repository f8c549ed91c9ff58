"""Interpolated Kneser-Ney smoothing with three discounts (Chen and Goodman, 1998)."""

import itertools
from collections.abc import Sequence

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.lang.ngram import MISSING, NgramModel, frame_sentences

FALLBACK_DISCOUNTS = np.array([0, 0.5, 1.0, 1.5])  # where there are too few counts to estimate them


def train_ngram(sentences: Sequence[IntArray], vocabulary: int, order: int) -> NgramModel:
    """A model over the words that occur, whose ids lie in 1 to `vocabulary - 1`."""
    begin, width = vocabulary, vocabulary + 2
    words, offsets = frame_sentences(sentences or [np.empty(0, np.int64)], begin)

    # `nodes` holds the n-gram that ends at each position, one order after another.
    keys, counts, suffixes, opens = [np.array([-1])], [np.array([0])], [np.array([0])], [np.array([False])]
    starts = [1]
    nodes: IntArray = np.zeros_like(words)
    for n in range(order):
        histories = np.roll(nodes, 1)
        if n:
            histories[offsets[:-1]] = MISSING
        positions = np.flatnonzero(histories != MISSING)
        unique, first, inverse, count = np.unique(
            histories[positions] * width + words[positions], return_index=True, return_inverse=True, return_counts=True
        )
        keys.append(unique)
        counts.append(count)
        suffixes.append(nodes[positions[first]])
        opens.append(words[positions[first] - n] == begin)
        nodes = np.full_like(words, MISSING)
        nodes[positions] = starts[-1] + inverse
        starts.append(starts[-1] + len(unique))

    key, count, suffix = np.concatenate(keys), np.concatenate(counts), np.concatenate(suffixes)
    # Below the top order, an n-gram counts its distinct left contexts, unless it opens a sentence and has none.
    lower = (np.arange(len(key)) < starts[-2]) & ~np.concatenate(opens)
    count = np.where(lower, np.bincount(suffix, minlength=len(key)), count)
    count[key == begin] = 0

    probability, backoff = np.ones(len(key)), np.ones(len(key))
    probability[0] = 1 / (starts[1] - 2)  # uniform, over every unigram but the sentence's beginning
    for start, stop in itertools.pairwise(starts):
        parent, seen = key[start:stop] // width, count[start:stop]
        discount = _discounts(seen)[np.minimum(seen, 3)]
        total = np.bincount(parent, seen)[parent]
        backoff[parent] = np.bincount(parent, discount)[parent] / total
        probability[start:stop] = (seen - discount) / total + backoff[parent] * probability[suffix[start:stop]]
    return NgramModel(
        key, np.log(probability).astype(np.float32), np.log(backoff).astype(np.float32), np.array(starts), width
    )


def _discounts(counts: IntArray) -> FloatArray:
    """For counts of 0, 1, 2, and 3 or more."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if n.min() == 0:
        return FALLBACK_DISCOUNTS
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.append(0, discounts) if (discounts > 0).all() else FALLBACK_DISCOUNTS
