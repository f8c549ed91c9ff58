"""Fitting the weights of a linear model."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from dasr.core.arrays import FloatArray


def minimise(loss: Callable[[FloatArray], tuple[float, FloatArray]], start: FloatArray, steps: int) -> FloatArray:
    """By L-BFGS. `loss` gives its value and its gradient."""

    def flat(weights: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = loss(weights.reshape(start.shape))
        return value, gradient.ravel()

    if not start.size:
        return start
    options = {"maxiter": steps, "maxcor": 5, "ftol": 1e-6}
    return np.reshape(minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options).x, start.shape)
