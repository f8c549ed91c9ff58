"""Linear SVMs on expected n-gram counts and dialogue context."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, hstack
from scipy.special import expit

from dasr.acts.detector import Arrays
from dasr.acts.estimator import estimator
from dasr.acts.features import Bag, joined, matrix, vocabulary
from dasr.acts.linear import linear_weights
from dasr.acts.slot_detector import SlotDetector
from dasr.acts.slots import Chances
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray

SHARPNESS = 3.5  # log odds for a unit of margin
LEAST_TURNS = 5000  # from which a feature must occur twice
SLOT_COST = 0.2
LEAST_WEIGHT = 0.001  # a smaller one is not kept


@estimator
class NgramSvm(SlotDetector):
    """One SVM for each act and each common slot, on a turn, that turn crossed with its context, and the turn before.

    cost: the C of the acts' SVMs. `SlotDetector` explains the other parameters.
    """

    cost: float = 0.03

    def _learn(self, turns: Sequence[Turn], labels: list[int]) -> dict[str, Any]:
        from sklearn.svm import LinearSVC

        bags = list(map(self._bag, turns))
        keys = vocabulary(bags, 1 + (len(turns) >= LEAST_TURNS))
        examples, known = matrix(bags, keys).astype(float), [turn.slots is not None for turn in turns]

        def fitted(cost: float, rows: csr_matrix, truth: list[int], count: int) -> csr_matrix:
            svm = LinearSVC(C=cost, dual=True, tol=0.05, random_state=0)
            weights = np.vstack(linear_weights(svm, rows, np.array(truth), np.ones(len(truth)), count))
            return csr_matrix(weights * (np.abs(weights) >= LEAST_WEIGHT))

        columns, slotted = [fitted(self.cost, examples, labels, len(self.classes_))], examples[known]
        for slot in self.table_.outputs:
            truth = [int(slot in turn.slots) for turn in turns if turn.slots is not None]
            columns.append(2 * fitted(SLOT_COST, slotted, truth, 2)[:, 1])
        weights = hstack(columns, "csr")
        return {"keys": keys, "weights": weights.data, "columns": weights.indices, "offsets": weights.indptr}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        super().restore(values, arrays)
        self._weights().check_format()  # SciPy's products trust the indices

    def _weights(self) -> csr_matrix:
        """(features, acts and then slots). The last row holds the biases."""
        keys, *parts = (self.arrays_[name] for name in ("keys", "weights", "columns", "offsets"))
        return csr_matrix(tuple(parts), (len(keys) + 1, len(self.classes_) + len(self.table_.outputs)))

    def _outputs(self, turns: Sequence[Turn]) -> tuple[FloatArray, Sequence[Chances]]:
        weights, rows = self._weights(), matrix(list(map(self._bag, turns)), self.arrays_["keys"])
        rows.resize(len(turns), weights.shape[0])
        odds = SHARPNESS * ((rows @ weights).toarray() + weights[-1].toarray())
        return odds[:, : len(self.classes_)], self.table_.plausible(expit(odds[:, len(self.classes_) :]))

    def _bag(self, turn: Turn) -> Bag:
        words, setting = self.features_.of(turn)
        if not turn.previous:
            return joined(words, setting, words.marked(f"after {turn.context}", 0.5))
        place = f"{turn.role} {turn.previous.role} {turn.speaker == turn.previous.speaker}"
        before = self.features_.of(turn.previous)[0].marked(f"before {place}", 0.25 if turn.context else 0.5)
        return joined(words, setting, words.marked(f"after {turn.context or place}", 0.5), before)
