"""The detectors that the papers compare theirs with. Keyword LSA is `Lsa` with keywords alone and no sub-acts."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import logsumexp, softmax

from dasr.acts.counting import count, numbered_features, totals_by, vectors, weighed
from dasr.acts.detector import Arrays
from dasr.acts.history import ActHistory
from dasr.acts.linear import linear_weights
from dasr.acts.partial_sentences import Feature
from dasr.acts.sentence_detector import SentenceDetector, keywords_in
from dasr.acts.sentences import Sentence
from dasr.acts.tuning import Weights, fit_weights
from dasr.acts.turn import UNLABELLED, Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray

SMOOTHING = 0.1  # added to each count of a word in an act
LEAST_SUPPORT = 2.0  # turns in which a set of keywords occurs
LARGEST_SET, MOST_KEYWORDS = 3, 12


class _Bag(SentenceDetector):
    """A weight for each feature and act. `SentenceDetector` explains the parameters."""

    @property
    def _uses_classes(self) -> bool:
        return False

    def _features(self, sentence: Sentence) -> Iterable[Feature]:
        return zip(keywords_in(sentence, self.keywords_))

    @abstractmethod
    def _learn(self, examples: csr_matrix, labels: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The weights, as (features, acts), and each act's bias."""

    def _sentence_scores(self, rows: list[int]) -> FloatArray:
        return self.matrix_[rows].sum(axis=0) + self.biases_

    def _combined(self, turns: Sequence[Turn], scores: FloatArray, posteriors: FloatArray, w: Weights) -> FloatArray:
        return w["sharpness"] * (softmax(w["recogniser"] * posteriors, axis=1) * scores).sum(axis=1)

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        readings = self._learn_words(turns, labels)
        self.rows_ = count(readings, self._features, len(self.classes_))[0]
        examples = vectors((sentence for sentence, _ in readings), self._features, self.rows_)
        own = np.array([label for _, label in readings], np.int64), np.array(list(readings.values()))
        self.matrix_, self.biases_ = self._learn(examples, *own)
        evidence = self._evidence(dev.asked_turns)
        start = {"sharpness": 1.0, "recogniser": 1.0}
        self.weights_ = fit_weights(lambda weights: self._combined(*evidence, weights), start, dev_labels)
        return self._combined(*evidence, self.weights_)

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        return self._combined(*self._evidence(dialogues.asked_turns), self.weights_)

    def _evidence(self, turns: Sequence[Turn]) -> tuple[Sequence[Turn], FloatArray, FloatArray]:
        def scores(sentence: Sentence) -> FloatArray:
            return self._sentence_scores([self.rows_[one] for one in self._features(sentence) if one in self.rows_])

        return turns, *self._by_hypothesis(turns, scores)

    def _evidence_for(self, turn: Turn, label: int) -> Mapping[str, float]:
        features = self._features(self.reader_.read(turn.word_list(1)[0]))
        return weighed(features, self.rows_, self.matrix_[:, label] - self.matrix_.mean(axis=1))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return self._word_state() | {"features": list(self.rows_)}, {"matrix": self.matrix_, "biases": self.biases_}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self._restore_words(values)
        self.rows_ = numbered_features(values["features"])
        self.matrix_, self.biases_ = arrays["matrix"], arrays["biases"]

    def _counts(self, examples: csr_matrix, labels: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        """(features, acts), and the acts' prior."""
        totals = np.bincount(labels, shares, len(self.classes_)) + 1e-9
        return totals_by(examples, shares, labels, len(self.classes_)), totals / totals.sum()


class NaiveBayes(_Bag):
    """Multinomial, on keywords."""

    def _learn(self, examples: csr_matrix, labels: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        counts, prior = self._counts(examples, labels, shares)
        return np.log((counts + SMOOTHING) / (counts + SMOOTHING).sum(axis=0)), np.log(prior)


class WordHmm(NaiveBayes):
    """A unigram model of all words for each act, times P(act | known preceding act), summed over the hypotheses."""

    def _features(self, sentence: Sentence) -> Iterable[Feature]:
        return zip(sentence)

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        events = ((turn.context, UNLABELLED, label) for turn, label in zip(turns, labels, strict=True))
        self.history_ = ActHistory.count(events, len(self.classes_))
        return super()._fit(turns, labels, dev, dev_labels)

    def _sentence_scores(self, rows: list[int]) -> FloatArray:
        # Over the words' likelihood under all acts, which the hypotheses' posteriors already hold.
        likelihoods = self.matrix_[rows].sum(axis=0)
        return likelihoods - np.logaddexp.reduce(likelihoods + self.biases_)

    def _combined(self, turns: Sequence[Turn], scores: FloatArray, posteriors: FloatArray, w: Weights) -> FloatArray:
        priors = [self.history_.probabilities(turn.context, UNLABELLED) for turn in turns]
        transitions = np.log(np.reshape(priors, (len(turns), len(self.classes_))))
        return w["sharpness"] * (transitions + logsumexp(scores + w["recogniser"] * posteriors, axis=1))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        values, arrays = super().state()
        conditions, history = self.history_.state()
        return values | {"histories": conditions}, {**arrays, "history": history}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        super().restore(values, arrays)
        self.history_ = ActHistory.restored(values["histories"], arrays["history"])


class Cooccurrence(_Bag):
    """Association rules from frequent sets of keywords to acts. An act's score is its most confident rule's."""

    def _features(self, sentence: Sentence) -> Iterable[Feature]:
        found = sorted(list(dict.fromkeys(keywords_in(sentence, self.keywords_)))[:MOST_KEYWORDS])
        return (some for size in range(1, LARGEST_SET + 1) for some in combinations(found, size))

    def _learn(self, examples: csr_matrix, labels: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        frequent = examples.T @ shares >= LEAST_SUPPORT
        self.rows_ = numbered_features(feature for feature, row in self.rows_.items() if frequent[row])
        counts, prior = self._counts(examples[:, frequent], labels, shares)
        return np.log((counts + prior) / (counts.sum(axis=1, keepdims=True) + 1)), np.log(prior)

    def _sentence_scores(self, rows: list[int]) -> FloatArray:
        return self.matrix_[rows].max(axis=0) if rows else self.biases_


class MaxEnt(_Bag):
    """Maximum entropy, on keywords."""

    def _learn(self, examples: csr_matrix, labels: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        from sklearn.linear_model import LogisticRegression

        return linear_weights(LogisticRegression(C=3, max_iter=200), examples, labels, shares, len(self.classes_))


class WordSvm(_Bag):
    """Linear SVMs, one act against the rest, on the counts of all words."""

    def _features(self, sentence: Sentence) -> Iterable[Feature]:
        return zip(sentence)

    def _learn(self, examples: csr_matrix, labels: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        from sklearn.svm import LinearSVC

        return linear_weights(LinearSVC(C=0.3, random_state=0), examples, labels, shares, len(self.classes_))
