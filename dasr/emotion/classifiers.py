"""The two classifiers of emotion. Neither tunes anything, so any split of the speakers is a fair test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from dasr.core.arrays import FloatArray, IntArray
from dasr.core.stored import Stored

SVM_COST = 3.0
SHARPNESS = 2.0  # log odds for a unit of an SVM's margin
MOST_SVM_EXAMPLES = 6000
LINEAR_COST = 0.01


@dataclass(frozen=True, eq=False)
class Classifier(Stored):
    """Linear, in standardised features or in their Gaussian kernel with `supports`."""

    mean: FloatArray
    deviation: FloatArray
    weights: FloatArray  # (inputs, emotions)
    biases: FloatArray
    supports: FloatArray | None = None

    @classmethod
    def svm(cls, features: FloatArray, labels: IntArray, count: int) -> Self:
        """One against the rest."""
        from sklearn.svm import SVC

        kept = np.sort(np.random.default_rng(0).permutation(len(labels))[:MOST_SVM_EXAMPLES])
        (mean, deviation, inputs), labels = _standardised(features[kept]), labels[kept]
        weights, biases, gram = np.zeros((len(inputs), count)), np.full(count, -10.0), _kernel(inputs, inputs)
        for label in np.unique(labels) if len(set(labels.tolist())) > 1 else ():
            machine = SVC(C=SVM_COST, kernel="precomputed").fit(gram, labels == label)
            weights[machine.support_, label], biases[label] = machine.dual_coef_[0], machine.intercept_[0]
        used = weights.any(axis=1)
        return cls(mean, deviation, SHARPNESS * weights[used], SHARPNESS * biases, inputs[used])

    @classmethod
    def linear(cls, features: FloatArray, labels: IntArray, count: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        from dasr.acts.linear import linear_weights

        mean, deviation, inputs = _standardised(features)
        model = LogisticRegression(C=LINEAR_COST, max_iter=300)
        weights, biases = linear_weights(model, inputs, labels, np.ones(len(labels)), count)
        return cls(mean, deviation, weights, np.where(np.isin(np.arange(count), labels), biases, -30.0))

    def probabilities(self, features: FloatArray) -> FloatArray:
        inputs = (features - self.mean) / self.deviation
        return softmax(
            (inputs if self.supports is None else _kernel(inputs, self.supports)) @ self.weights + self.biases, 1
        )


def _standardised(features: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    deviation[deviation < 1e-6] = 1
    return mean, deviation, (features - mean) / deviation


def _kernel(rows: FloatArray, columns: FloatArray) -> FloatArray:
    return np.exp(-cdist(rows, columns, "sqeuclidean") / rows.shape[1])
