"""What the detectors that read keywords, entity classes and rules share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from dasr.acts.counting import Readings, count, informativeness
from dasr.acts.detector import Detector
from dasr.acts.entities import Entities, lower_case
from dasr.acts.estimator import estimator
from dasr.acts.sentences import Reader, Sentence, is_class, least_confidence
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.lattice.hypothesis import Hypothesis

LEAST_POSTERIOR = 1e-30  # keeps its log finite


@estimator
class SentenceDetector(Detector):
    """The parameters that they share.

    classes: each entity class and its phrases.
    keywords: words that no partial sentence drops. None learns them.
    keyword_threshold: the least 1 - normalised entropy over acts of a learned keyword.
    filler_z: a word whose confidence has a lower z-score becomes a filler.
    train_hypotheses, test_hypotheses: how many of a turn's best are read.
    """

    classes: Mapping[str, Sequence[str]] | None = None
    keywords: Sequence[str] | None = None
    keyword_threshold: float = 0.3
    filler_z: float = -2.0
    train_hypotheses: int = 5
    test_hypotheses: int = 10

    @property
    def _uses_classes(self) -> bool:
        """If not, entities stay words, and are keywords."""
        return True

    def _learn_words(self, turns: Sequence[Turn], labels: Sequence[int]) -> Readings:
        """A turn counts once, shared equally among its transcript and hypotheses."""
        recognised = (hypothesis for turn in turns for hypothesis in turn.words[: self.train_hypotheses])
        self._set_reader(least_confidence(recognised, self.filler_z))
        readings: dict[tuple[Sentence, int], float] = defaultdict(float)
        for turn, label in zip(turns, labels, strict=True):
            hypotheses = list(turn.words[: self.train_hypotheses])
            if turn.word_transcript is not None:
                hypotheses.append(Hypothesis(turn.word_transcript))
            for hypothesis in hypotheses:
                readings[self.reader_.read(hypothesis), label] += 1 / len(hypotheses)
        if self.keywords is None:  # words that point to few acts; the smoothing holds back the rarest
            rows, counts = count(readings, list, len(self.classes_))
            telling = informativeness(counts, smoothing=1)
            keywords = {word for word, row in rows.items() if telling[row] >= self.keyword_threshold}
        else:
            keywords = set(lower_case(self.keywords))
        if not self._uses_classes:
            phrases = (phrase for listed in (self.classes or {}).values() for phrase in listed)
            keywords.update(word for phrase in phrases for word in phrase.lower().split())
        self.keywords_ = frozenset(keywords)
        return readings

    def _set_reader(self, least: float) -> None:
        self.reader_ = Reader(Entities(self.classes if self.classes and self._uses_classes else {}), least)

    def _word_state(self) -> dict[str, Any]:
        return {"least_confidence": self.reader_.least_confidence, "keywords": sorted(self.keywords_)}

    def _restore_words(self, values: Mapping[str, Any]) -> None:
        self._set_reader(values["least_confidence"])
        self.keywords_ = frozenset(values["keywords"])

    def _by_hypothesis(
        self, turns: Sequence[Turn], terms: Callable[[Sentence], FloatArray]
    ) -> tuple[FloatArray, FloatArray]:
        """`terms` as (turns, hypotheses, terms), and log posteriors as (turns, hypotheses, 1).

        A short list repeats its last hypothesis, with no posterior to speak of.
        """
        terms, lists = cache(terms), [turn.word_list(self.test_hypotheses) for turn in turns]
        shape = len(turns), max(map(len, lists), default=1)
        values, posteriors = np.empty((*shape, len(terms(())))), np.zeros((*shape, 1))
        for index, hypotheses in enumerate(lists):
            for rank, hypothesis in enumerate(hypotheses):
                values[index, rank:] = terms(self.reader_.read(hypothesis))
                posteriors[index, rank] = hypothesis.posterior
        return values, np.log(np.maximum(posteriors, LEAST_POSTERIOR))


def keywords_in(sentence: Sentence, keywords: Collection[str]) -> Sentence:
    """Entity classes count as keywords."""
    return tuple(token for token in sentence if token in keywords or is_class(token))
