"""Fitting the weights of a linear model."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from dasr.core.arrays import FloatArray, IntArray


def minimise(loss: Callable[[FloatArray], tuple[float, FloatArray]], start: FloatArray, steps: int) -> FloatArray:
    """By L-BFGS. `loss` gives its value and its gradient."""
    from scipy.optimize import minimize

    def flat(weights: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = loss(weights.reshape(start.shape))
        return value, gradient.ravel()

    if not start.size:
        return start
    options = {"maxiter": steps, "maxcor": 5, "ftol": 1e-6}
    return np.reshape(minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options).x, start.shape)


def linear_weights(
    model: Any, examples: csr_matrix, labels: IntArray, shares: FloatArray, acts: int
) -> tuple[FloatArray, FloatArray]:
    """Fits a scikit-learn linear classifier: its weights as (features, acts), and its biases."""
    from sklearn.exceptions import ConvergenceWarning

    weights = np.zeros((examples.shape[1] + 1, acts), np.float32)
    if examples.shape[1] and len(set(labels.tolist())) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(examples, labels, sample_weight=shares)
        fitted = np.vstack([model.coef_.T, model.intercept_])
        weights[:, model.classes_] = fitted if fitted.shape[1] > 1 else np.hstack([-fitted, fitted]) / 2
    else:  # all that can be learned is which acts occur
        weights[-1] = np.isin(np.arange(acts), labels) - 0.5
    return weights[:-1], weights[-1]
