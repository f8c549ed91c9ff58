"""Calibrated confidences: a logistic regression from a token's place in the confusion network to its being right."""

from dataclasses import dataclass

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, kernel
from dasr.core.logistic import fit_near, sigmoid
from dasr.lattice.confusion import Network
from dasr.lattice.lattice import Lattice

SURE = 1e-4  # posteriors stay this far from 0 and 1, since a pruned lattice hides its weakest rivals
USUAL_FRAMES = 30
RIDGE = 8.0  # holds a fit near the usual coefficients where there are few errors to learn from
# Fitted on the LibriSpeech task's dev set. They serve where no dev set is at hand.
USUAL = (0.0, 0.44, 0.07, -0.32, -0.38)


def confidence_features(lattice: Lattice, network: Network) -> FloatArray:
    """By token: 1, its posterior's logit, its neighbours' mean logit, and the logs of its bin's size and its length."""
    return _features(network.chosen, network.bin, network.posterior, network.arc, lattice.durations)


@kernel
def _features(chosen: IntArray, bins: IntArray, posteriors: FloatArray, arcs: IntArray, frames: IntArray) -> FloatArray:
    features, sizes = np.ones((len(chosen), len(USUAL))), np.zeros(bins[-1] + 1 if len(bins) else 0)
    for own in bins:
        sizes[own] += 1
    for token, row in enumerate(chosen):
        posterior = min(max(posteriors[row], SURE), 1 - SURE)
        features[token, 1], features[token, 3] = np.log(posterior / (1 - posterior)), np.log(sizes[bins[row]])
        features[token, 4] = np.log(min(max(frames[arcs[row]] or USUAL_FRAMES, 3), 100) / USUAL_FRAMES)
    for token in range(len(chosen)):
        features[token, 2] = (features[max(token - 1, 0), 1] + features[min(token + 1, len(chosen) - 1), 1]) / 2
    return features


@dataclass(frozen=True)
class Calibration:
    coefficients: tuple[float, ...] = USUAL

    @classmethod
    def fit(cls, features: FloatArray, right: BoolArray) -> "Calibration":
        return cls(tuple(fit_near(USUAL, RIDGE, features, right)))

    def confidences(self, features: FloatArray) -> FloatArray:
        """Never 0 or 1, even at the three decimals of a CTM file."""
        return np.minimum(np.maximum(sigmoid(features @ self.coefficients), 0.001), 0.999)


def normalised_cross_entropy(confidences: FloatArray, right: BoolArray) -> float | None:
    """1 for perfect confidences, and 0 for the rate of right tokens. None if all are right, or all wrong."""
    if right.all() or not right.any():
        return None
    ours, constant = (np.log(np.where(right, p, 1 - p)).sum() for p in (confidences, right.mean()))
    return round(float(1 - ours / constant), 3)
