"""What every detector shares: labels, probabilities and saved state."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dasr.acts.tuning import UNSEEN
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.core.errors import UserError

Arrays = Mapping[str, NDArray[Any]]


class Detector(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier over sequences of turns.

    After `fit`, `classes_` lists the acts, `weights_` holds the values that dev data may move,
    and `dev_log_proba_` is (dev turns, acts).
    """

    weights_: dict[str, float]

    def fit(
        self, turns: Sequence[Turn], acts: Sequence[str], dev: Sequence[Turn] = (), dev_acts: Sequence[str] = ()
    ) -> Self:
        """Learn from `turns`. With `dev`, tune `weights_` too; without, they are the constructor's."""
        if len(turns) == 0:
            raise UserError("There are no training turns with acts. Label at least one.")
        for name, some, their_acts in (("training", turns, acts), ("dev", dev, dev_acts)):
            if len(some) != len(their_acts):
                raise UserError(f"There are {len(some)} {name} turns but {len(their_acts)} acts. Give one act a turn.")
        self.classes_, labels = np.unique(np.asarray(acts), return_inverse=True)
        scores = self._fit(turns, labels.tolist(), Dialogues(dev), self.labels_of(dev_acts))
        self.dev_log_proba_ = log_softmax(scores, axis=1)
        return self

    def labels_of(self, acts: Sequence[str]) -> IntArray:
        """Indices into `classes_`, or UNSEEN."""
        labels = {act: label for label, act in enumerate(self.classes_.tolist())}
        return np.array([labels.get(act, UNSEEN) for act in acts], dtype=np.int64)

    def predict_log_proba(self, turns: Sequence[Turn]) -> FloatArray:
        """(turns, acts). Earlier turns of each dialogue are classified too, since their acts are the history."""
        check_is_fitted(self)
        return log_softmax(self._scores(Dialogues(turns)), axis=1)

    def predict_proba(self, turns: Sequence[Turn]) -> FloatArray:
        return np.exp(self.predict_log_proba(turns))

    def predict(self, turns: Sequence[Turn]) -> NDArray[Any]:
        best = self.predict_log_proba(turns).argmax(axis=1)
        return self.classes_[best]

    @abstractmethod
    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        """Train and tune, and return the scores of the dev turns that were asked for."""

    @abstractmethod
    def _scores(self, dialogues: Dialogues) -> FloatArray:
        """Unnormalised log probabilities of the turns that were asked for."""

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], Arrays]:
        """What was learned, other than `classes_` and `weights_`: JSON values, and numeric arrays."""

    @abstractmethod
    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        """The inverse of `state`."""
