"""One-against-the-rest SVMs on kernel values, whose kernel is multiplied by (1 - a) + a * [same context].

They are solved exactly from a Gram matrix, or from the values against a fixed number of landmarks (Nystrom's method).
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dasr.acts.linear import minimise
from dasr.core.arrays import FloatArray, IntArray

TOLERANCE = 0.01  # of the exact solver, in units of the margin
SHARED = np.iinfo(np.int32).min  # the context of a coefficient that counts in full for every turn
MOST_CONTEXTS, LEAST_EXAMPLES = 24, 30  # a rarer context has no coefficients of its own on the landmarks
LEAST_EIGENVALUE = 1e-5  # of the landmarks' Gram matrix, relative to its diagonal
STEPS = 60
BIAS = 1.0  # added to the kernel, in the landmark form
ROWS = 8192  # projected at a time


@dataclass(frozen=True, eq=False)
class Machines:
    columns: IntArray  # (support,): each one's column of the kernel values
    contexts: IntArray  # (support,)
    coefficients: FloatArray  # (support, acts)
    intercepts: FloatArray  # (acts,)

    @cached_property
    def _by_context(self) -> dict[tuple[int, float], FloatArray]:
        return {}

    def weights(self, context: int, context_weight: float) -> FloatArray:
        """(columns, acts): what turns the kernel values of a string in this context into margins."""
        if (context, context_weight) not in self._by_context:
            factors = np.where(np.isin(self.contexts, (context, SHARED)), 1, 1 - context_weight)
            weights = np.zeros((self.columns.max(initial=-1) + 1, len(self.intercepts)), np.float32)
            np.add.at(weights, self.columns, factors[:, None] * self.coefficients)
            self._by_context[context, context_weight] = weights
        return self._by_context[context, context_weight]

    def margins(self, values: FloatArray, context: int, context_weight: float) -> FloatArray:
        weights = self.weights(context, context_weight)
        return values[:, : len(weights)] @ weights + self.intercepts


@dataclass(frozen=True)
class Examples:
    contexts: IntArray
    labels: IntArray
    weights: FloatArray
    acts: int


def solve_exactly(
    gram: FloatArray, columns: IntArray, examples: Examples, context_weight: float, cost: float, n_jobs: int
) -> Machines:
    """With the hinge loss. `columns` gives each example's row and column of `gram`."""
    from sklearn import config_context
    from sklearn.svm import SVC

    contexts = examples.contexts
    factors = {context: np.where(contexts == context, 1, 1 - context_weight) for context in set(contexts.tolist())}
    matrix = np.empty((len(columns), len(columns)))  # float64, which libsvm reads without a copy
    for row, (column, context) in enumerate(zip(columns, contexts.tolist(), strict=True)):
        np.multiply(gram[column].take(columns), factors[context], out=matrix[row])
    coefficients = np.zeros((len(columns), examples.acts))

    def solve(label: int) -> float:
        positive = examples.labels == label
        if positive.all() or not positive.any():
            return 1.0 if positive.any() else -1.0
        with config_context(assume_finite=True):
            svm = SVC(C=cost, kernel="precomputed", tol=TOLERANCE, cache_size=50, random_state=0)
            svm.fit(matrix, positive, sample_weight=examples.weights)
        coefficients[svm.support_, label] = svm.dual_coef_[0]
        return float(svm.intercept_[0])

    with ThreadPoolExecutor(n_jobs) as pool:
        intercepts = np.array(list(pool.map(solve, range(examples.acts))))
    support = coefficients.any(axis=1)
    return Machines(columns[support], contexts[support], coefficients[support], intercepts)


class LandmarkSpace:
    """Coordinates whose inner products approximate the kernel, along the examples' principal axes.

    `values` holds the examples' kernel values against the landmarks, sorted by context. It is overwritten.
    """

    def __init__(self, gram: FloatArray, values: FloatArray, examples: Examples) -> None:
        spread, axes = np.linalg.eigh(gram.astype(np.float64))
        kept = spread > LEAST_EIGENVALUE * gram.diagonal().max(initial=0)
        whitening = (axes[:, kept] / np.sqrt(spread[kept])).astype(np.float32)
        parts = [slice(first, first + ROWS) for first in range(0, len(values), ROWS)]
        self.points, scatter = values[:, : kept.sum()], np.zeros((kept.sum(),) * 2)
        for part in parts:
            self.points[part] = values[part] @ whitening
            scatter += self.points[part].T @ self.points[part]
        self.variances, rotation = (array.astype(np.float32) for array in np.linalg.eigh(scatter / len(values)))
        for part in parts:
            self.points[part] = self.points[part] @ rotation
        self.projection, self.examples = whitening @ rotation, examples

    def solve(self, context_weight: float, cost: float) -> Machines:
        """With the squared hinge loss, in the primal. Each common context adds weights to the shared ones."""
        examples, points = self.examples, self.points
        contexts, firsts, sizes = np.unique(examples.contexts, return_index=True, return_counts=True)
        common = np.argsort(-sizes, kind="stable")[: MOST_CONTEXTS if context_weight else 0]
        common = common[sizes[common] >= LEAST_EXAMPLES]
        spans = [slice(None), *(slice(firsts[c], firsts[c] + sizes[c]) for c in common)]
        shares = np.sqrt([1 - context_weight, *[context_weight] * len(common)], dtype=np.float32)[:, None, None]
        # Steps are scaled by the curvature along each axis, as if a tenth of the examples lay within the margin.
        counts = np.array([len(points), *sizes[common]])[:, None, None]
        steps = (1 + 0.2 * cost * counts * shares**2 * self.variances.clip(0)[:, None]).astype(np.float32) ** -0.5
        signs = np.where(examples.labels[:, None] == np.arange(examples.acts), 1, -1).astype(np.float32)
        costs = (cost * examples.weights[:, None]).astype(np.float32)

        shape, bias_step = (len(spans), points.shape[1], examples.acts), (1 / BIAS + 0.2 * cost * len(points)) ** -0.5

        def unpacked(scaled: FloatArray) -> tuple[FloatArray, FloatArray]:
            return steps * scaled[1:].astype(np.float32).reshape(shape), bias_step * scaled[0]

        def loss(scaled: FloatArray) -> tuple[float, FloatArray]:
            weights, biases = unpacked(scaled)
            margins = np.tile(biases.astype(np.float32), (len(points), 1))
            for span, own in zip(spans, shares * weights, strict=True):
                margins[span] += points[span] @ own
            shortfalls = np.maximum(1 - signs * margins, 0)
            slopes = -2 * costs * signs * shortfalls
            gradient = weights + shares * np.stack([(slopes[span].T @ points[span]).T for span in spans])
            value = ((weights**2).sum(dtype=float) + biases @ biases / BIAS) / 2 + (costs * shortfalls**2).sum(
                dtype=float
            )
            return value, np.vstack([bias_step * (biases / BIAS + slopes.sum(axis=0)), *(steps * gradient)])

        weights, biases = unpacked(minimise(loss, np.zeros((1 + shape[0] * shape[1], examples.acts)), STEPS))
        coefficients = self.projection @ (shares * weights)
        if len(common):  # in `Machines`, a context's coefficients count 1 - a in the other contexts too
            coefficients[1:] /= context_weight
            coefficients[0] -= (1 - context_weight) * coefficients[1:].sum(axis=0)
        size = len(self.projection)
        owners = np.repeat([SHARED, *contexts[common]], size)
        columns = np.tile(np.arange(size), len(spans))
        return Machines(columns, owners, coefficients.reshape(-1, examples.acts), biases)
