"""Adding to an n-gram model: a word for all unknown words, and the phrases of entity classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.lang.ngram import ROOT, NgramModel, Ngrams

MOST_NEIGHBOURS = 30  # the commonest words before a class, and after it, that each of its phrases gets


class EntityClass(NamedTuple):
    phrases: Sequence[IntArray]
    neighbours: Sequence[tuple[int, int]]  # the words before and after each of its mentions in the training text


def with_unknown(lm: NgramModel, word: int, probability: float) -> NgramModel:
    """`word` becomes a unigram and nothing more, so that a graph needs one copy of the path that spells it."""
    orders = [Ngrams(*(column[(grams.words != word).all(axis=1)] for column in grams)) for grams in lm.orders()]
    added = np.array([[word]]), np.log([probability]), np.zeros(1)
    orders[0] = Ngrams(*map(np.concatenate, zip(orders[0], added, strict=True)))  # type: ignore[arg-type]
    return NgramModel.from_ngrams(orders, lm.begin)


def class_bigrams(classes: Sequence[EntityClass], weight: float) -> Mapping[tuple[int, int], float]:
    """The counts to expect if each mention were said `weight` more times, with any phrase of its class."""
    counts: dict[tuple[int, int], float] = {}
    for phrases, neighbours in classes:
        before, after = (Counter(side).most_common(MOST_NEIGHBOURS) for side in zip(*neighbours, strict=True))
        for words in map(np.ndarray.tolist, phrases):
            pairs = [((word, words[0]), count) for word, count in before]
            pairs += [(pair, len(neighbours)) for pair in pairwise(words)]
            for pair, count in (*pairs, *(((words[-1], word), count) for word, count in after)):
                counts[pair] = counts.get(pair, 0) + weight * count / len(phrases)
    return counts


def with_bigrams(lm: NgramModel, added: Mapping[tuple[int, int], float], seen: FloatArray) -> NgramModel:
    """Mixes counts into the unigrams and bigrams, against `seen`, each word's count so far. It still sums to 1."""
    pairs, counts, orders = np.array(list(added)), np.array(list(added.values())), lm.orders()
    leading, following = (np.bincount(column, counts, lm.width) for column in pairs.T)

    words = np.union1d(orders[0].words[:, 0], pairs)
    old = np.exp(lm.step(np.full(len(words), ROOT), words)[1])
    mixed = (seen.sum() * old + following[words]) / (seen.sum() + counts.sum())
    orders[0] = Ngrams(words[:, None], np.log(mixed.clip(1e-99)), np.zeros(len(words)))
    if lm.order > 1:
        keys, places = np.unique(np.concatenate([pairs, orders[1].words]) @ [lm.width, 1], return_inverse=True)
        first, second = np.divmod(keys, lm.width)
        old = np.exp(lm.step(lm.child(np.full(len(keys), ROOT), first).clip(ROOT), second)[1])
        mass = seen[first] + 1
        mixed = (mass * old + np.bincount(places[: len(pairs)], counts, len(keys))) / (mass + leading[first])
        orders[1] = Ngrams(np.column_stack([first, second]), np.log(mixed), np.zeros(len(keys)))
    return _normalised(NgramModel.from_ngrams(orders, lm.begin))


def _normalised(lm: NgramModel) -> NgramModel:
    """Sets the back-off weights, in place, from the lowest order up."""
    for start, stop in pairwise(lm.order_starts[1:]):
        parents, words = np.divmod(lm.keys[start:stop], lm.width)
        lower = lm.step(lm.suffixes[parents], words)[1]
        own, shorter = (1 - np.bincount(parents, np.exp(x.astype(float))) for x in (lm.logprobs[start:stop], lower))
        lm.backoffs[parents] = np.log(own.clip(1e-7) / shorter.clip(1e-7))[parents]
    return lm
