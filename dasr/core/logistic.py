"""Logistic regression on a few features, for calibration."""

from collections.abc import Sequence

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray


def sigmoid(logits: FloatArray) -> FloatArray:
    return (1 + np.tanh(logits / 2)) / 2


def fit_near(usual: Sequence[float], ridge: float, features: FloatArray, right: BoolArray) -> list[float]:
    """The coefficients, under a Gaussian prior of precision `ridge` around the `usual` ones."""
    from scipy.optimize import minimize

    def loss(shift: FloatArray) -> tuple[float, FloatArray]:
        logits = features @ (usual + shift)
        slope = features.T @ (sigmoid(logits) - right) + ridge * shift
        return (np.logaddexp(0, logits) - right * logits).sum() + ridge * shift @ shift / 2, slope

    return (usual + minimize(loss, np.zeros(len(usual)), jac=True, method="BFGS").x).round(4).tolist()
