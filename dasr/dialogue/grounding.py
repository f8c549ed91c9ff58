"""Each word's z-score, and its level of understanding (Liang, Wu and Sheng, 2013, equations 2 and 3)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import kaldialign
import numpy as np

from dasr.acts.entities import lower_case
from dasr.acts.features import shares
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray

LEVELS = "reject", "uncertain reject", "uncertain accept", "accept"
REJECT, ACCEPT = 0, len(LEVELS) - 1
PRIOR_WORDS = 20  # of all words' statistics, that are mixed into each word's own
SURE = 0.01  # confidences stay this far from 0 and 1
LEAST_WORDS = 5  # right ones, and wrong ones, to fit thresholds to
USUAL_THRESHOLDS = -2.0, -1.0, 0.0


def word_scores(turn: Turn) -> FloatArray:
    """The log odds of the best hypothesis's words: by the lattice, or else by the hypotheses that hold them."""
    best, others = turn.word_list(1)[0], shares(turn, len(turn.words))
    listed = [sum(share for words, share in others if word in words) for word in lower_case(best.tokens)]
    confidences = np.clip(best.confidences or listed, SURE, 1 - SURE)
    return np.log(confidences / (1 - confidences))


@dataclass(frozen=True)
class Grounding:
    statistics: dict[str, tuple[float, float]]  # by word, and under "" for all words: its score's mean and deviation
    thresholds: tuple[float, ...]

    @classmethod
    def fit(cls, turns: Sequence[Turn]) -> Self:
        """The outer thresholds are the mean z of wrong words and of right ones, and the middle is where their normal
        densities cross. The turns need transcripts."""
        by_word = defaultdict[str, list[float]](list)
        right: list[bool] = []
        for turn in turns:
            heard = lower_case(turn.word_list(1)[0].tokens)
            for word, score in zip(heard, word_scores(turn).tolist(), strict=True):
                by_word[word].append(score)
            right += [a == b for a, b in kaldialign.align(lower_case(turn.word_transcript or ()), heard, "") if b]
        every = np.concatenate([[], *by_word.values()]) if by_word else np.zeros(1)
        mean, variance = float(every.mean()), max(float(every.var()), 1.0)
        statistics = {"": (mean, variance**0.5)}
        for word, scores in sorted(by_word.items()):
            count = len(scores) + PRIOR_WORDS
            own = (sum(scores) + PRIOR_WORDS * mean) / count
            statistics[word] = own, ((sum((x - own) ** 2 for x in scores) + PRIOR_WORDS * variance) / count) ** 0.5
        z = np.concatenate([[], *map(cls(statistics, USUAL_THRESHOLDS).z_scores, turns)])
        wrong, good = z[~np.array(right, bool)], z[np.array(right, bool)]
        if min(len(wrong), len(good)) < LEAST_WORDS or wrong.mean() >= good.mean():
            return cls(statistics, USUAL_THRESHOLDS)
        between = np.linspace(wrong.mean(), good.mean(), 201)
        costs = [np.log(s := own.std() + 1e-3) + ((between - own.mean()) / s) ** 2 / 2 for own in (wrong, good)]
        return cls(statistics, tuple(between[[0, np.abs(costs[0] - costs[1]).argmin(), -1]].tolist()))

    def z_scores(self, turn: Turn) -> FloatArray:
        known = [self.statistics.get(word, self.statistics[""]) for word in lower_case(turn.word_list(1)[0].tokens)]
        means, deviations = np.reshape(known, (-1, 2)).T
        return (word_scores(turn) - means) / deviations

    def levels(self, turn: Turn) -> list[int]:
        """Indexes into LEVELS. A word that nothing rivals is accepted, whatever its z."""
        levels = np.searchsorted(self.thresholds, self.z_scores(turn))
        return np.where(word_scores(turn) > np.log((1 - SURE) / SURE) - 1e-6, ACCEPT, levels).tolist()
