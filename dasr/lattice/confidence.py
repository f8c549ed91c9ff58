"""Calibrated confidences: a logistic regression from a token's place in the confusion network to its being right."""

from dataclasses import dataclass

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray
from dasr.lattice.confusion import Network
from dasr.lattice.lattice import Lattice

SURE = 1e-4  # posteriors stay this far from 0 and 1, since a pruned lattice hides its weakest rivals
USUAL_FRAMES = 30
RIDGE = 8.0  # holds a fit near the usual coefficients where there are few errors to learn from
# Fitted on the LibriSpeech task's dev set. They serve where no dev set is at hand.
USUAL = (0.0, 0.44, 0.07, -0.32, -0.38)


def confidence_features(lattice: Lattice, network: Network) -> FloatArray:
    """By token: 1, its posterior's logit, its neighbours' mean logit, and the logs of its bin's size and its length."""
    rows = network.chosen
    posteriors = network.posterior[rows].clip(SURE, 1 - SURE)
    logits = np.log(posteriors / (1 - posteriors))
    padded = np.concatenate([logits[:1], logits, logits[-1:]])
    rivals = np.bincount(network.bin, minlength=len(network.hypothesis))[network.bin[rows]]
    frames = lattice.durations[network.arc[rows]]
    lengths = np.log(np.where(frames, frames, USUAL_FRAMES).clip(3, 100) / USUAL_FRAMES)
    return np.array([np.ones(len(rows)), logits, (padded[:-2] + padded[2:]) / 2, np.log(rivals), lengths]).T


@dataclass(frozen=True)
class Calibration:
    coefficients: tuple[float, ...] = USUAL

    @classmethod
    def fit(cls, features: FloatArray, right: BoolArray) -> "Calibration":
        from scipy.optimize import minimize

        def loss(shift: FloatArray) -> tuple[float, FloatArray]:
            logits = features @ (USUAL + shift)
            slope = features.T @ (_sigmoid(logits) - right) + RIDGE * shift
            return (np.logaddexp(0, logits) - right * logits).sum() + RIDGE * shift @ shift / 2, slope

        shift = minimize(loss, np.zeros(len(USUAL)), jac=True, method="BFGS").x
        return cls(tuple((USUAL + shift).round(4).tolist()))

    def confidences(self, features: FloatArray) -> FloatArray:
        """Never 0 or 1, even at the three decimals of a CTM file."""
        return _sigmoid(features @ self.coefficients).clip(0.001, 0.999)


def _sigmoid(logits: FloatArray) -> FloatArray:
    return (1 + np.tanh(logits / 2)) / 2


def normalised_cross_entropy(confidences: FloatArray, right: BoolArray) -> float | None:
    """1 for perfect confidences, and 0 for the rate of right tokens. None if all are right, or all wrong."""
    if right.all() or not right.any():
        return None
    ours, constant = (np.log(np.where(right, p, 1 - p)).sum() for p in (confidences, right.mean()))
    return round(float(1 - ours / constant), 3)
