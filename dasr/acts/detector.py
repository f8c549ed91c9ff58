"""What every detector shares: labels, probabilities and saved state."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from dasr.acts.estimator import Estimator
from dasr.acts.tuning import UNSEEN
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.core.errors import UserError, suggest
from dasr.lattice.hypothesis import Hypothesis

Arrays = Mapping[str, NDArray[Any]]
MOST_EXPLAINED = 100  # words


class Detector(Estimator):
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
        names, labels = np.unique(np.asarray(acts), return_inverse=True)
        self.set_acts(names.tolist())
        import_module("sklearn.svm")  # now, since the limit below reaches only the libraries that are loaded
        # Threads are the detectors' own, so that sums do not depend on their number.
        with threadpool_limits(1):
            scores = self._fit(turns, labels.tolist(), Dialogues(dev), self.labels_of(dev_acts))
        self.dev_log_proba_ = log_softmax(scores, axis=1)
        return self

    def set_acts(self, acts: Sequence[str]) -> None:
        self.classes_: NDArray[Any] = np.array(acts)
        self.memo_key_ = object()  # under which turns remember what this fit decided

    def labels_of(self, acts: Sequence[str]) -> IntArray:
        """Indices into `classes_`, or UNSEEN."""
        labels = {act: label for label, act in enumerate(self.classes_.tolist())}
        return np.array([labels.get(act, UNSEEN) for act in acts], dtype=np.int64)

    def predict_log_proba(self, turns: Sequence[Turn]) -> FloatArray:
        """(turns, acts). Earlier turns of each dialogue are classified too, once, since their acts are the history."""
        if "classes_" not in vars(self):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.")
        scores = self._scores(Dialogues(turns, self.memo_key_))
        for turn, label in zip(turns, scores.argmax(axis=1).tolist(), strict=True):
            turn.memo[self.memo_key_] = label
        return log_softmax(scores, axis=1)

    def predict_proba(self, turns: Sequence[Turn]) -> FloatArray:
        return np.exp(self.predict_log_proba(turns))

    def predict(self, turns: Sequence[Turn]) -> NDArray[Any]:
        best = self.predict_log_proba(turns).argmax(axis=1)
        return self.classes_[best]

    def explain(self, turn: Turn, act: str | None = None, count: int = 5) -> list[tuple[str, float]]:
        """What in the best hypothesis speaks most for `act`, by default the predicted one, with its weight."""
        (label,) = self.labels_of([self.predict([turn])[0] if act is None else act])
        if label == UNSEEN:
            raise UserError(f'There is no act "{act}". {suggest(str(act), self.classes_.tolist())}')
        ranked = sorted(self._evidence_for(turn, int(label)).items(), key=lambda item: (-item[1], item[0]))
        return [(evidence, round(weight, 4)) for evidence, weight in ranked[:count] if weight > 0]

    def _evidence_for(self, turn: Turn, label: int) -> Mapping[str, float]:
        """By default, words and the context: how much the act's log odds fall without each."""
        turn, variants = replace(turn, word_graph=None), {}
        for word in turn.word_list(1)[0].tokens[:MOST_EXPLAINED]:
            lists = (Hypothesis(tuple(t for t in h.tokens if t != word), posterior=h.posterior) for h in turn.words)
            variants[word] = replace(turn, words=tuple(lists))
        if turn.previous or turn.context:
            variants["(the turns before)"] = replace(turn, previous=None, context=None, context_slots=(), alone=True)
        scores = self.predict_log_proba([turn, *variants.values()])
        odds = scores[:, label] - np.logaddexp.reduce(np.delete(scores, label, axis=1), axis=1, initial=-1e3)
        return dict(zip(variants, (odds[0] - odds[1:]).tolist(), strict=True))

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
