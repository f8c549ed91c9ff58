"""An emotion model: its features, its classifiers, and its folder."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from dasr.core.arrays import FloatArray
from dasr.core.files import reading_description, write_json
from dasr.emotion.classifiers import Classifier
from dasr.emotion.prosody import NAMES, RATE, prosody

FORMAT = 1
DESCRIPTION, ENCODER = "emotion.json", "encoder"
PUBLISHED, BEST = "prosody_svm", "encoder"
LONGEST_SECONDS = 30  # of an utterance that are heard


class Feeling(NamedTuple):
    emotion: str
    scores: dict[str, float]
    negative: float  # the probability of the negative emotions together


class EmotionFeatures:
    """Prosody; then, given a Whisper model's folder, the mean and deviation of each of its encoder's layers."""

    def __init__(self, encoder: Path, device: str) -> None:
        self.whisper = None
        if encoder.is_dir():
            from dasr.neural.whisper import Whisper

            self.whisper = Whisper(encoder, "en", device)

    def __call__(self, samples: FloatArray) -> FloatArray:
        samples = samples[: LONGEST_SECONDS * RATE]
        return np.append(
            prosody(samples), self.whisper.statistics(samples) if self.whisper else np.empty(0, np.float32)
        )


@dataclass(frozen=True, eq=False)
class EmotionModel:
    emotions: list[str]
    negative: list[str]
    classifiers: Mapping[str, Classifier]  # the last one decides

    @classmethod
    def train(cls, features: FloatArray, emotions: Sequence[str], negative: Collection[str]) -> Self:
        names, labels = np.unique(emotions, return_inverse=True)
        classifiers = {PUBLISHED: Classifier.svm(features[:, : len(NAMES)], labels, len(names))}
        if features.shape[1] > len(NAMES):
            classifiers[BEST] = Classifier.linear(features, labels, len(names))
        listed = set(map(str.casefold, negative))
        return cls(names.tolist(), [name for name in names.tolist() if name.casefold() in listed], classifiers)

    def feelings(self, features: FloatArray, name: str | None = None) -> list[Feeling]:
        classifier, feelings = self.classifiers[name or list(self.classifiers)[-1]], []
        for row in classifier.probabilities(features[:, : len(classifier.mean)]):
            scores = dict(zip(self.emotions, row.tolist(), strict=True))
            feelings.append(Feeling(self.emotions[row.argmax()], scores, sum(scores[one] for one in self.negative)))
        return feelings

    def save(self, folder: Path, confusions: Sequence[float] | None) -> None:
        """`confusions` are how often held-out speech that is not negative, and that is, was taken for negative."""
        for name, classifier in self.classifiers.items():
            classifier.save(folder / f"{name}.npz")
        description = {"format": FORMAT, "emotions": self.emotions, "negative": self.negative}
        write_json(
            folder / DESCRIPTION, description | {"classifiers": list(self.classifiers), "confusions": confusions}
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with reading_description(folder / DESCRIPTION, FORMAT) as description:
            names = [name for name in (PUBLISHED, BEST) if name in description["classifiers"]]
            classifiers = {name: Classifier.load(folder / f"{name}.npz") for name in names}
            return cls(description["emotions"], description["negative"], classifiers)
