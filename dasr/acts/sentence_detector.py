"""What the detectors that read keywords, entity classes and rules share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import entr

from dasr.acts.detector import Detector
from dasr.acts.entities import Entities, lower_case
from dasr.acts.estimator import estimator
from dasr.acts.partial_sentences import Feature
from dasr.acts.sentences import Reader, Sentence, is_class, least_confidence
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.lattice.hypothesis import Hypothesis

Key = TypeVar("Key", str, Feature)
Readings = Mapping[tuple[Sentence, int], float]  # (sentence, label) to its count, in turns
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


def count(
    readings: Readings, features: Callable[[Sentence], Iterable[Key]], acts: int
) -> tuple[dict[Key, int], FloatArray]:
    """Each feature's row, and in how many turns of each act it occurs."""
    tally: dict[tuple[Key, int], float] = defaultdict(float)
    for (sentence, label), share in readings.items():
        for feature in set(features(sentence)):
            tally[feature, label] += share
    rows = {feature: row for row, feature in enumerate(sorted({feature for feature, _ in tally}))}
    counts = np.zeros((len(rows), acts))
    for (feature, label), total in tally.items():
        counts[rows[feature], label] = total
    return rows, counts


def vectors(
    sentences: Iterable[Sentence], features: Callable[[Sentence], Iterable[Key]], rows: Mapping[Key, int]
) -> csr_matrix:
    """(sentences, features): how often `features` gives each."""
    indices, ends = list[int](), [0]
    for sentence in sentences:
        indices += sorted(rows[feature] for feature in features(sentence) if feature in rows)
        ends.append(len(indices))
    matrix = csr_matrix((np.ones(len(indices)), indices, ends), (len(ends) - 1, len(rows)))
    matrix.sum_duplicates()
    return matrix


def totals_by(examples: csr_matrix, weights: FloatArray, groups: IntArray, size: int) -> FloatArray:
    """(features, groups): the weighted sum of each group's examples."""
    members = csr_matrix((weights, (np.arange(len(groups)), groups)), (len(groups), size))
    return (examples.T @ members).toarray()


def unit_rows(matrix: csr_matrix) -> csr_matrix:
    """Of a binary matrix."""
    sizes = np.diff(matrix.indptr)
    return csr_matrix((matrix.data / np.sqrt(sizes.repeat(sizes)), matrix.indices, matrix.indptr), matrix.shape)


def unit_columns(matrix: FloatArray) -> FloatArray:
    norms = np.linalg.norm(matrix, axis=0)
    return matrix / np.where(norms > 0, norms, 1)


def informativeness(counts: FloatArray, smoothing: float) -> FloatArray:
    """1 - each row's normalised entropy over acts, after `smoothing` is spread evenly over them.

    Unsmoothed, a rule that one misrecognition produced has the greatest weight of all.
    """
    counts = counts + smoothing / counts.shape[1]
    entropy = entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1)
    return np.maximum(1 - entropy / np.log(max(counts.shape[1], 2)), 0)


def numbered_features(features: Iterable[Sequence[str]]) -> dict[Feature, int]:
    return {tuple(feature): row for row, feature in enumerate(features)}


def weighed(features: Iterable[Feature], rows: Mapping[Feature, int], column: FloatArray) -> dict[str, float]:
    """For explanations. A rule reads "phrase -> tag -> word"."""
    return {
        (" -> " if len(feature) == 3 and feature[0].isupper() else " ").join(feature): float(column[rows[feature]])
        for feature in features
        if feature in rows
    }
