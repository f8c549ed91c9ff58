"""Rescoring a turn's hypotheses with language models of the acts that were predicted for it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.ngram import NgramModel


class ActModels:
    """An n-gram model of each act's sentences, to be mixed word by word with that of them all."""

    def __init__(self, sentences: Sequence[IntArray], acts: IntArray, count: int, vocabulary: int, order: int) -> None:
        self.general = train_ngram(sentences, vocabulary, order)
        self.models = [
            train_ngram([sentences[i] for i in np.flatnonzero(acts == act).tolist()], vocabulary, order)
            for act in range(count)
        ]

    def gains(self, sentences: Sequence[IntArray], log_priors: FloatArray, shares: Sequence[float]) -> FloatArray:
        """(shares, sentences): how far each one's log probability rises, when its acts' models have that share.

        `log_priors` is (sentences, acts).
        """
        general, starts = word_scores(self.general, sentences), offsets_of([len(words) + 1 for words in sentences])[:-1]
        known = np.isfinite(general)
        ratios = np.where(
            known, np.exp([word_scores(lm, sentences) - np.where(known, general, 0) for lm in self.models]), 1
        )
        by_act = (np.add.reduceat(np.log1p(share * (ratios - 1)), starts, axis=1) for share in shares)
        return np.array([logsumexp(gains.T + log_priors, axis=1) for gains in by_act])


def word_scores(lm: NgramModel, sentences: Sequence[IntArray]) -> FloatArray:
    """The log probability of each word and each sentence's end, joined; -inf for a word that the model lacks."""
    words = np.concatenate([np.append(own, lm.end) for own in sentences]).astype(np.int64)
    offsets = offsets_of([len(own) + 1 for own in sentences])
    scores, places, nodes = np.empty(len(words)), offsets[:-1], np.full(len(sentences), lm.start)
    while len(places):
        nodes, scores[places] = lm.step(nodes, words[places])
        going = words[places] != lm.end
        places, nodes = places[going] + 1, nodes[going]
    return scores
