"""Both detectors and their combination: train, predict, save and load."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from scipy.special import softmax

from dasr.acts.detector import Detector
from dasr.acts.drda import Drda
from dasr.acts.entities import Entities
from dasr.acts.options import ActOptions
from dasr.acts.phone_svm import PhoneSvm
from dasr.acts.tuning import Weights, fit_weights
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError

FORMAT = 1
DESCRIPTION = "acts.json"


@dataclass(frozen=True)
class Decision:
    act: str
    scores: dict[str, float]  # every act's probability
    detectors: dict[str, str]  # each detector's own act
    slots: list[dict[str, str]]  # {"act", "slot", "value"} for each entity in the best word hypothesis


class ActModel:
    """The final act's log probability is a weighted sum of the detectors', renormalised."""

    def __init__(self, classes: Mapping[str, Sequence[str]], options: ActOptions, n_jobs: int) -> None:
        """An untrained model: use `train` or `load`."""
        self.classes = {name: list(phrases) for name, phrases in classes.items()}
        self.options = options
        self.detectors: dict[str, Detector] = {
            "drda": Drda(classes=self.classes, **options.drda.model_dump()),
            "phone_svm": PhoneSvm(n_jobs=n_jobs, **options.phone_svm.model_dump()),
        }
        self.acts: list[str] = []
        self.weights = dict.fromkeys(self.detectors, 1 / len(self.detectors))
        self._entities = Entities(self.classes)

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
    ) -> Self:
        """Dev turns only tune weights. There may be none, and they may hold acts that `train` lacks."""
        model = cls(classes, options, n_jobs)
        for detector in model.detectors.values():
            detector.fit(train, train_acts, dev, dev_acts)
        model.acts = detector.classes_.tolist()
        opinions = {name: detector.dev_log_proba_ for name, detector in model.detectors.items()}
        labels = detector.labels_of(dev_acts)
        model.weights = fit_weights(lambda weights: _combine(opinions, weights), model.weights, labels)
        return model

    @property
    def tuned(self) -> dict[str, dict[str, float]]:
        """The values chosen on dev data."""
        own = {name: dict(detector.weights_) for name, detector in self.detectors.items()}
        return own | {"combination": dict(self.weights)}

    def predict(self, turns: Sequence[Turn]) -> list[Decision]:
        opinions = {name: detector.predict_log_proba(turns) for name, detector in self.detectors.items()}
        probabilities = softmax(_combine(opinions, self.weights), axis=1)
        decisions = []
        for index, turn in enumerate(turns):
            act = self.acts[probabilities[index].argmax()]
            scores = dict(zip(self.acts, probabilities[index].tolist(), strict=True))
            detectors = {name: self.acts[opinion[index].argmax()] for name, opinion in opinions.items()}
            mentions = self._entities.mentions(turn.words[0].tokens if turn.words else ())
            slots = [{"act": act, "slot": mention.entity_class, "value": mention.phrase} for mention in mentions]
            decisions.append(Decision(act, scores, detectors, slots))
        return decisions

    def save(self, folder: Path) -> None:
        """Writes acts.json and one .npz a detector. Equal models give equal bytes."""
        folder.mkdir(parents=True, exist_ok=True)
        learned = {}
        for name, detector in self.detectors.items():
            learned[name], arrays = detector.state()
            np.savez(folder / f"{name}.npz", allow_pickle=False, **arrays)
        description = {
            "format": FORMAT,
            "acts": self.acts,
            "classes": self.classes,
            "options": self.options.model_dump(),
            "tuned": self.tuned,
            "learned": learned,
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, n_jobs: int = 1) -> Self:
        try:
            return cls._read(folder, json.loads((folder / DESCRIPTION).read_text(encoding="utf-8")), n_jobs)
        except (OSError, EOFError, BadZipFile, ValueError, LookupError, TypeError) as error:
            raise UserError(
                f"{folder} does not hold a whole dialogue-act model ({error}). Copy it again, or train it again."
            ) from error

    @classmethod
    def _read(cls, folder: Path, description: Mapping[str, Any], n_jobs: int) -> Self:
        if description["format"] != FORMAT:
            raise UserError(
                f"{folder} holds a dialogue-act model of format {description['format']}, "
                f"but this dasr reads format {FORMAT}. Train it again."
            )
        model = cls(description["classes"], ActOptions.model_validate(description["options"]), n_jobs)
        model.acts, model.weights = description["acts"], description["tuned"]["combination"]
        for name, detector in model.detectors.items():
            detector.classes_, detector.weights_ = np.array(model.acts), description["tuned"][name]
            with (folder / f"{name}.npz").open("rb") as file:
                detector.restore(description["learned"][name], dict(np.load(file, allow_pickle=False)))
        return model


def _combine(log_probabilities: Mapping[str, FloatArray], weights: Weights) -> FloatArray:
    return np.sum([weights[name] * values for name, values in log_probabilities.items()], axis=0)
