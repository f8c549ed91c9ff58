"""The latent-semantic detector on word hypotheses, with sub-acts (Liang, Wu and Sheng, 2013)."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from dasr.acts.counting import (
    count,
    informativeness,
    numbered_features,
    totals_by,
    unit_columns,
    unit_rows,
    vectors,
    weighed,
)
from dasr.acts.detector import Arrays
from dasr.acts.estimator import estimator
from dasr.acts.options import LsaFeatures
from dasr.acts.parser import Parser, parse
from dasr.acts.partial_sentences import Feature, PartialSentences, WholeSentences
from dasr.acts.sentence_detector import SentenceDetector, keywords_in
from dasr.acts.sentences import Sentence, ngrams
from dasr.acts.tuning import Weights, fit_weights
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray

START = {"lexical": 4.0, "prior": 1.0, "recogniser": 1.0, "cosine_floor": 0.01}
SENTENCES_EACH = 10  # distinct sentences for each sub-act, at least


@estimator
class Lsa(SentenceDetector):
    """Classifies a turn by the sub-act that one of its partial expansions is closest to.

    features: one of the paper's four sets. Each holds those before it.
    sub_acts: the most that k-means splits an act into.
    rank: of the matrix, after its singular value decomposition.
    max_enumerated, parser: as in `Drda`. `SentenceDetector` explains the other parameters.
    """

    features: LsaFeatures = "class_ngrams"
    sub_acts: int = 8
    rank: int = 100
    max_enumerated: int = 4
    parser: Parser = parse

    @property
    def _uses_classes(self) -> bool:
        return self.features == "class_ngrams"

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        readings = self._learn_words(turns, labels)
        self._set_partials()
        features = cache(self.partials_.rules)
        self.rows_ = count(readings, features, len(self.classes_))[0]
        present = vectors((sentence for sentence, _ in readings), features, self.rows_)
        shares, acts = np.array(list(readings.values())), np.array([label for _, label in readings], np.int64)

        groups, sizes = np.zeros(len(acts), np.int64), list[int]()
        for label in range(len(self.classes_)):
            own = np.flatnonzero(acts == label)
            found = _clusters(unit_rows(present[own]), shares[own], self.sub_acts)
            groups[own] = sum(sizes) + found
            sizes.append(found.max(initial=0) + 1)
        counts, turns_each = (
            totals_by(present, shares, groups, sum(sizes)),
            np.bincount(groups, shares, sum(sizes)) + 1e-9,
        )
        weighted = informativeness(counts, 1)[:, None] * counts / turns_each
        basis = np.linalg.eigh(weighted.T @ weighted).eigenvectors[:, -self.rank :]
        self.columns_ = unit_columns(weighted @ basis @ basis.T).astype(np.float32)
        self.priors_, self.firsts_ = np.log(turns_each / turns_each.sum()), np.cumsum([0, *sizes[:-1]])

        evidence = self._evidence(dev.asked_turns)
        self.weights_ = fit_weights(lambda weights: self._by_act(*evidence, weights), START, dev_labels)
        return self._by_act(*evidence, self.weights_)

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        return self._by_act(*self._evidence(dialogues.asked_turns), self.weights_)

    def _evidence_for(self, turn: Turn, label: int) -> Mapping[str, float]:
        own = np.split(self._by_sub_act(*self._evidence([turn]), self.weights_)[0], self.firsts_[1:])[label]
        features = self.partials_.rules(self.reader_.read(turn.word_list(1)[0]))
        return weighed(features, self.rows_, self.columns_[:, self.firsts_[label] + own.argmax()])

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"columns": self.columns_, "priors": self.priors_, "firsts": self.firsts_}
        return self._word_state() | {"features": list(self.rows_)}, arrays

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self._restore_words(values)
        self._set_partials()
        self.rows_ = numbered_features(values["features"])
        self.columns_, self.priors_, self.firsts_ = arrays["columns"], arrays["priors"], arrays["firsts"]

    def _set_partials(self) -> None:
        self.partials_ = (
            WholeSentences(self._keyword_features)
            if self.features == "keywords"
            else PartialSentences(self.keywords_, self.parser, self.max_enumerated, (), self._keyword_features)
        )

    def _keyword_features(self, sentence: Sentence) -> set[Feature]:
        return set(ngrams(keywords_in(sentence, self.keywords_), 3 if self.features.endswith("ngrams") else 1))

    def _evidence(self, turns: Sequence[Turn]) -> tuple[FloatArray, FloatArray]:
        cosines, recogniser = self._by_hypothesis(
            turns, lambda sentence: self.partials_.best_cosines(sentence, self.rows_, self.columns_)
        )
        return np.maximum(cosines, 0), recogniser

    def _by_sub_act(self, cosines: FloatArray, recogniser: FloatArray, weights: Weights) -> FloatArray:
        """The log of equations 7 and 10."""
        scores = weights["lexical"] * np.log(cosines + weights["cosine_floor"]) + weights["recogniser"] * recogniser
        return scores.max(axis=1) + weights["prior"] * self.priors_

    def _by_act(self, cosines: FloatArray, recogniser: FloatArray, weights: Weights) -> FloatArray:
        return np.maximum.reduceat(self._by_sub_act(cosines, recogniser, weights), self.firsts_, axis=1)


def _clusters(points: csr_matrix, weights: FloatArray, most: int) -> IntArray:
    """Numbered from 0. On unit vectors, distance follows the cosine."""
    from sklearn.cluster import KMeans

    distinct = len({row.tobytes() for row in np.split(points.indices, points.indptr[1:-1])})
    size = min(most, distinct // SENTENCES_EACH)
    if size < 2:
        return np.zeros(points.shape[0], np.int64)
    return np.unique(KMeans(size, random_state=0).fit_predict(points, sample_weight=weights), return_inverse=True)[1]
