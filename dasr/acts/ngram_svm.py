"""Linear SVMs on expected n-gram counts and dialogue context."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from dasr.acts.baselines import linear_weights
from dasr.acts.detector import Arrays, Detector, estimator
from dasr.acts.features import Bag, Features, joined, matrix, vocabulary
from dasr.acts.tuning import fit_weights
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray

SHARPNESS = 3.0  # log odds for a unit of margin, before tuning
LEAST_TURNS = 5000  # from which a feature must occur twice


@estimator
class NgramSvm(Detector):
    """Reads a turn, the same turn crossed with its context, and the turn before it.

    classes: each entity class and its phrases.
    hypotheses: how many of a turn's best are read. Its lattice, if it has one, gives the n-grams.
    timing: whether durations and pauses are features.
    cost: the SVMs' C.
    """

    classes: Mapping[str, Sequence[str]] | None = None
    hypotheses: int = 10
    timing: bool = False
    cost: float = 0.03

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        self.features_ = Features(self.classes or {}, self.hypotheses, self.timing)
        bags = list(map(self._bag, turns))
        self.keys_ = vocabulary(bags, 1 + (len(turns) >= LEAST_TURNS))
        svm, examples = LinearSVC(C=self.cost, dual=True, tol=0.05, random_state=0), matrix(bags, self.keys_)
        acts = len(self.classes_)
        self.matrix_, self.biases_ = linear_weights(svm, examples, np.array(labels), np.ones(len(labels)), acts)
        margins = self._margins(dev.asked_turns)
        self.weights_ = fit_weights(lambda w: w["sharpness"] * margins, {"sharpness": SHARPNESS}, dev_labels)
        return self.weights_["sharpness"] * margins

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        return self.weights_["sharpness"] * self._margins(dialogues.asked_turns)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"keys": self.keys_, "matrix": self.matrix_, "biases": self.biases_}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self.features_ = Features(self.classes or {}, self.hypotheses, self.timing)
        self.keys_, self.matrix_, self.biases_ = arrays["keys"], arrays["matrix"], arrays["biases"]

    def _margins(self, turns: Sequence[Turn]) -> FloatArray:
        return (matrix(list(map(self._bag, turns)), self.keys_) @ self.matrix_ + self.biases_).astype(float)

    def _bag(self, turn: Turn) -> Bag:
        words, setting = self.features_.of(turn)
        if not turn.previous:
            return joined(words, setting, words.marked(f"after {turn.context}", 0.5))
        place = f"{turn.role} {turn.previous.role} {turn.speaker == turn.previous.speaker}"
        before = self.features_.of(turn.previous)[0].marked(f"before {place}", 0.25 if turn.context else 0.5)
        return joined(words, setting, words.marked(f"after {turn.context or place}", 0.5), before)
