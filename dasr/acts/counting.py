"""Counting sentences' features by act, and the matrices made of those counts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import entr

from dasr.acts.partial_sentences import Feature
from dasr.acts.sentences import Sentence
from dasr.core.arrays import FloatArray, IntArray

Key = TypeVar("Key", str, Feature)
Readings = Mapping[tuple[Sentence, int], float]  # (sentence, label) to its count, in turns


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
