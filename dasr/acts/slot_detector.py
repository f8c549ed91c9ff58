"""What the detectors that read expected n-grams, and give slots as well as acts, share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from dasr.acts.detector import Arrays, Detector
from dasr.acts.estimator import estimator
from dasr.acts.features import Features
from dasr.acts.slots import Chances, SlotTable
from dasr.acts.tuning import fit_weights
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray

BATCH_TURNS = 2048


@estimator
class SlotDetector(Detector):
    """The parameters that they share.

    classes: each entity class and its phrases.
    hypotheses: how many of a turn's best are read. Its lattice, if it has one, gives the n-grams.
    timing: whether durations and pauses are features.
    """

    classes: Mapping[str, Sequence[str]] | None = None
    hypotheses: int = 10
    timing: bool = False

    @abstractmethod
    def _learn(self, turns: Sequence[Turn], labels: list[int]) -> dict[str, Any]:
        """The arrays that `_outputs` finds in `arrays_`."""

    @abstractmethod
    def _outputs(self, turns: Sequence[Turn]) -> tuple[FloatArray, Sequence[Chances]]:
        """The acts' log odds before tuning, and each turn's plausible slots."""

    def slot_chances(self, turn: Turn) -> Chances:
        if (self.memo_key_, "slots") not in turn.memo:
            self._log_odds([turn])
        return turn.memo[self.memo_key_, "slots"]

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        self.features_ = Features(self.classes or {}, self.hypotheses, self.timing)
        self.table_ = SlotTable.learn(turns, (phrase for listed in (self.classes or {}).values() for phrase in listed))
        self.arrays_: Arrays = self._learn(turns, labels)
        odds = self._log_odds(dev.asked_turns)
        self.weights_ = fit_weights(lambda weights: weights["sharpness"] * odds, {"sharpness": 1.0}, dev_labels)
        return self.weights_["sharpness"] * odds

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        return self.weights_["sharpness"] * self._log_odds(dialogues.asked_turns)

    def _log_odds(self, turns: Sequence[Turn]) -> FloatArray:
        odds = np.empty((len(turns), len(self.classes_)))
        for first in range(0, len(turns), BATCH_TURNS):
            odds[first : first + BATCH_TURNS], slots = self._outputs(batch := turns[first : first + BATCH_TURNS])
            for turn, chances in zip(batch, slots, strict=True):
                turn.memo[self.memo_key_, "slots"] = chances
        return odds

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return asdict(self.table_), self.arrays_

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self.features_ = Features(self.classes or {}, self.hypotheses, self.timing)
        self.table_, self.arrays_ = SlotTable.restored(values), arrays
