"""Several detectors and their combination: train, predict, explain, save and load."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from dasr.acts.catalogue import make_detector, parameters_of
from dasr.acts.decision import NOT_SURE, Decision
from dasr.acts.detector import Detector
from dasr.acts.entities import Entities
from dasr.acts.evaluation import slot_f1
from dasr.acts.options import ActOptions
from dasr.acts.slot_detector import SlotDetector
from dasr.acts.slots import THRESHOLDS, Chances, above, averaged
from dasr.acts.tuning import Weights, fit_weights
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.core.files import reading_description, write_json_lines
from dasr.core.stored import load_arrays, save_arrays
from dasr.corpus.utterance import Slot

log = logging.getLogger(__name__)

FORMAT = 2
DESCRIPTION = "acts.json"


@dataclass(eq=False)
class ActModel:
    """Combines the detectors that have `weights`.

    The final probabilities are their weighted product, renormalised, mixed with a share `hedge` of their weighted mean.
    The product alone is too sure on turns that are harder than dev's.
    """

    classes: dict[str, list[str]]
    detectors: dict[str, Detector]
    weights: dict[str, float]
    hedge: float
    threshold: float
    acts: list[str]
    slot_threshold: float = THRESHOLDS[0]

    @classmethod
    def train(
        cls,
        train: Sequence[Turn],
        train_acts: Sequence[str],
        dev: Sequence[Turn],
        dev_acts: Sequence[str],
        classes: Mapping[str, Sequence[str]],
        options: ActOptions,
        n_jobs: int,
        device: str = "cpu",
    ) -> Self:
        """Dev turns only tune weights. There may be none, and they may hold acts that `train` lacks."""
        listed = {name: list(phrases) for name, phrases in classes.items()} or _spoken_values(train)
        detectors = {
            name: make_detector(name, parameters_of(name, options), listed, n_jobs, device)
            for name in (*options.members, *options.compare)
        }
        for name, detector in detectors.items():
            start = time.perf_counter()
            detector.fit(train, train_acts, dev, dev_acts)
            log.info("Trained %s in %.1f s", name, time.perf_counter() - start)
        opinions: dict[str, FloatArray] = {name: detectors[name].dev_log_proba_ for name in options.members}
        even = dict.fromkeys(opinions, 1 / len(opinions))
        weights = fit_weights(lambda weights: _combine(opinions, weights), even, detector.labels_of(dev_acts))
        model = cls(
            listed, dict(detectors.items()), weights, options.hedge, options.threshold, detector.classes_.tolist()
        )
        truth, chances = [turn.slots for turn in dev], [model.slot_chances(turn) or {} for turn in dev]
        model.slot_threshold = max(THRESHOLDS, key=lambda x: slot_f1(truth, [above(own, x) for own in chances]) or 0)
        return model

    @property
    def tuned(self) -> dict[str, dict[str, float]]:
        """The values chosen on dev data."""
        own = {name: dict(detector.weights_) for name, detector in self.detectors.items()}
        return own | {"combination": dict(self.weights), "slots": {"threshold": self.slot_threshold}}

    @property
    def hypotheses(self) -> int:
        """The most that any detector reads of a turn."""
        parameters = (detector.get_params() for detector in self.detectors.values())
        return max(own.get("test_hypotheses") or own["hypotheses"] for own in parameters)

    def predict(self, turns: Sequence[Turn], threshold: float | None = None) -> list[Decision]:
        opinions = {name: detector.predict_log_proba(turns) for name, detector in self.detectors.items()}
        mean = np.average([np.exp(opinions[name]) for name in self.weights], 0, list(self.weights.values()))
        probabilities = (1 - self.hedge) * softmax(_combine(opinions, self.weights), axis=1) + self.hedge * mean
        decisions = []
        for index, (turn, own) in enumerate(zip(turns, probabilities, strict=True)):
            act = self.acts[own.argmax()]
            chances = self.slot_chances(turn)
            slots = self._mentioned(turn, act) if chances is None else above(chances, self.slot_threshold)
            decisions.append(
                Decision(
                    act if own.max() >= (self.threshold if threshold is None else threshold) else NOT_SURE,
                    dict(zip(self.acts, own.tolist(), strict=True)),
                    {name: self.acts[opinion[index].argmax()] for name, opinion in opinions.items()},
                    [slot._asdict() for slot in slots],
                )
            )
        return decisions

    def explain(self, turn: Turn, count: int = 5, acts: Mapping[str, str] = {}) -> dict[str, list[tuple[str, float]]]:
        """For each detector, what speaks most for the act that it chose. `acts` has those choices, if known."""
        return {name: detector.explain(turn, acts.get(name), count) for name, detector in self.detectors.items()}

    def slot_chances(self, turn: Turn) -> Chances | None:
        """None if no member has learned slots."""
        members = (self.detectors[name] for name in self.weights)
        able = [one for one in members if isinstance(one, SlotDetector) and (one.table_.outputs or one.table_.kinds)]
        return averaged([(one.slot_chances(turn), one.table_) for one in able]) if able else None

    @cached_property
    def _entities(self) -> Entities:
        return Entities(self.classes)

    def _mentioned(self, turn: Turn, act: str) -> list[Slot]:
        return [Slot(act, one.entity_class, one.phrase) for one in self._entities.mentions(turn.word_list(1)[0].tokens)]

    def save(self, folder: Path) -> None:
        """Writes acts.json and one .npz a detector. Equal models give equal bytes."""
        learned, options = {}, {}
        for name, detector in self.detectors.items():
            learned[name], arrays = detector.state()
            save_arrays(folder / f"{name}.npz", arrays)
            options[name] = {k: v for k, v in detector.get_params().items() if k not in _NOT_SAVED}
        description = {"format": FORMAT, "acts": self.acts, "classes": self.classes, "threshold": self.threshold}
        description |= {"hedge": self.hedge, "options": options, "tuned": self.tuned, "learned": learned}
        write_json_lines(folder / DESCRIPTION, [description])

    @classmethod
    def load(cls, folder: Path, n_jobs: int = 1, device: str = "cpu") -> Self:
        with reading_description(folder / DESCRIPTION, FORMAT) as description:
            return cls._read(folder, description, n_jobs, device)

    @classmethod
    def _read(cls, folder: Path, description: Mapping[str, Any], n_jobs: int, device: str) -> Self:
        if description["format"] == 1:  # it had no thresholds, and the detectors' newer parameters default to its ways
            tuned = description["tuned"] | {"slots": {"threshold": THRESHOLDS[0]}}
            description = {**description, "hedge": 0.0, "threshold": 0.0, "tuned": tuned}
        classes, tuned, acts = description["classes"], description["tuned"], description["acts"]
        settings = description["hedge"], description["threshold"], acts, tuned["slots"]["threshold"]
        model = cls(classes, {}, tuned["combination"], *settings)
        for name, parameters in description["options"].items():
            detector = model.detectors[name] = make_detector(name, parameters, classes, n_jobs, device)
            detector.set_acts(acts)
            detector.weights_ = tuned[name]
            detector.restore(description["learned"][name], load_arrays(folder / f"{name}.npz"))
        return model


_NOT_SAVED = ("classes", "parser", "n_jobs", "device")


def _combine(log_probabilities: Mapping[str, FloatArray], weights: Weights) -> FloatArray:
    return np.sum([w * log_probabilities[name] for name, w in weights.items()], axis=0)


def _spoken_values(turns: Sequence[Turn]) -> dict[str, list[str]]:
    """Entity classes from the slots' values, for a corpus that lists none: those that turns usually say as written."""
    said: dict[tuple[str, str], int] = {}
    for turn in turns:
        text = "".join(turn.word_transcript or turn.word_list(1)[0].tokens).lower()
        for _, slot, value in turn.slots or ():
            if slot and value and len(value) > 1:
                said[slot, value] = said.get((slot, value), 0) + (1 if "".join(value.lower().split()) in text else -1)
    classes: dict[str, list[str]] = {}
    for slot, value in sorted(key for key, balance in said.items() if balance > 0):
        classes.setdefault(slot, []).append(value)
    return classes
