"""From a word hypothesis to the sentence that is parsed: fillers for doubtful words, classes for entities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dasr.acts.entities import Entities, lower_case
from dasr.lattice.hypothesis import Hypothesis

Sentence = tuple[str, ...]

# Words are lower-cased, so these capitalised tokens cannot collide with one.
FILLER = "Filler"
CLASS_PREFIX = "Class:"


def is_class(token: str) -> bool:
    return token.startswith(CLASS_PREFIX)


def least_confidence(hypotheses: Iterable[Hypothesis], z: float) -> float:
    """The confidence whose z-score among all these words is `z` (equation 6); 0 if they do not vary."""
    confidences = np.array([confidence for hypothesis in hypotheses for confidence in hypothesis.confidences])
    if len(confidences) == 0 or np.ptp(confidences) == 0:
        return 0.0
    return float(confidences.mean() + z * confidences.std())


@dataclass(frozen=True)
class Reader:
    entities: Entities
    least_confidence: float

    def read(self, hypothesis: Hypothesis) -> Sentence:
        tokens = list(lower_case(hypothesis.tokens))
        visible = list(tokens)
        for index, confidence in enumerate(hypothesis.confidences):
            if confidence < self.least_confidence:
                tokens[index], visible[index] = FILLER, ""
        for mention in reversed(list(self.entities.mentions(visible))):
            tokens[mention.start : mention.end] = [CLASS_PREFIX + mention.entity_class]
        return tuple(tokens)


def classes_in(sentence: Sequence[str]) -> list[str]:
    return [token for token in sentence if is_class(token)]


def ngrams(tokens: Sentence, order: int) -> list[Sentence]:
    """Of every length up to `order`."""
    return [tokens[start : start + n] for n in range(1, order + 1) for start in range(len(tokens) - n + 1)]
