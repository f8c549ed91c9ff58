"""Fitting a few positive weights to a small dev set."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import log_softmax

from dasr.core.arrays import FloatArray, IntArray

Weights = Mapping[str, float]

UNSEEN = -1  # the label of a dev act that training lacks
MOST_CHANGE = 5.0  # natural log of the factor by which a weight may move


def log_loss(scores: FloatArray, labels: IntArray) -> float:
    """Summed over turns, of the softmax of `scores`. No weight can help an UNSEEN act, so those are left out."""
    seen = labels != UNSEEN
    return -float(log_softmax(scores, axis=1)[seen, labels[seen]].sum())


def fit_weights(scores: Callable[[Weights], FloatArray], start: Weights, labels: IntArray) -> dict[str, float]:
    """Minimise the log loss of `scores(weights)`, under a unit log-normal prior around `start`.

    The prior keeps the weights finite when dev has no errors. A weight that starts at 0 stays there.
    """
    from scipy.optimize import minimize

    if not (labels != UNSEEN).any():
        return dict(start)

    def moved(steps: FloatArray) -> dict[str, float]:
        return {name: float(value * np.exp(step)) for (name, value), step in zip(start.items(), steps, strict=True)}

    def loss(steps: FloatArray) -> float:
        return log_loss(scores(moved(steps)), labels) + 0.5 * float(steps @ steps)

    bounds = [(-MOST_CHANGE, MOST_CHANGE)] * len(start)
    best = minimize(loss, np.zeros(len(start)), method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return {name: float(f"{value:.4g}") for name, value in moved(best.x).items()}
