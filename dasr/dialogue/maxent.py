"""Maximum entropy over several sparse rows at once, each under weights of its own.

A clause's features are stored once, however many examples have it in their history.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from dasr.core.arrays import FloatArray, IntArray, kernel, vector_kernel

NONE = -1
EPOCHS, RATE = 8, 0.12  # of AdaGrad, whose early stop is the only regulariser
DAMPING = 0.025  # for each example, added to the squared gradients, so that rare features learn slowly
LANES = 16  # labels are padded to a multiple of this


@dataclass(frozen=True, eq=False)
class MaxEnt:
    """An example is a row of `features` for each place, or NONE, and the table of weights that each is read with."""

    features: csr_matrix
    weights: FloatArray  # (tables, features, padded labels)
    count: int

    @classmethod
    def fit(
        cls, features: csr_matrix, rows: IntArray, tables: IntArray, labels: IntArray, count: int, size: int
    ) -> Self:
        """`count` is the number of labels, and `size` that of the tables."""
        weights = np.zeros((size, features.shape[1], -(-count // LANES) * LANES), np.float32)
        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(labels)) for _ in range(EPOCHS)])
        squares = np.full_like(weights, 1 + DAMPING * len(labels))
        _fit(features.indptr, features.indices, features.data, rows, tables, labels, order, count, weights, squares)
        return cls(features, weights, count)

    def scores(self, rows: IntArray, tables: IntArray) -> FloatArray:
        """(examples, labels): logits."""
        scores, own = np.empty((len(rows), self.weights.shape[2]), np.float32), self.features
        _scores(own.indptr, own.indices, own.data, rows, tables, self.weights, scores)
        return scores[:, : self.count]


@vector_kernel
def _score(
    offsets: IntArray,
    columns: IntArray,
    values: FloatArray,
    rows: IntArray,
    tables: IntArray,
    weights: FloatArray,
    out: FloatArray,
) -> None:
    out[:] = 0
    for place in range(len(rows)):
        if rows[place] == NONE:
            continue
        for at in range(offsets[rows[place]], offsets[rows[place] + 1]):
            own = weights[tables[place], columns[at]]
            for label in range(len(out)):
                out[label] += values[at] * own[label]


@kernel
def _scores(
    offsets: IntArray,
    columns: IntArray,
    values: FloatArray,
    rows: IntArray,
    tables: IntArray,
    weights: FloatArray,
    out: FloatArray,
) -> None:
    for example in range(len(rows)):
        _score(offsets, columns, values, rows[example], tables[example], weights, out[example])


@vector_kernel
def _fit(
    offsets: IntArray,
    columns: IntArray,
    values: FloatArray,
    rows: IntArray,
    tables: IntArray,
    labels: IntArray,
    order: IntArray,
    count: int,
    weights: FloatArray,
    squares: FloatArray,
) -> None:
    error = np.empty(weights.shape[2], np.float32)
    for example in order:
        _score(offsets, columns, values, rows[example], tables[example], weights, error)
        error[:count] = np.exp(error[:count] - error[:count].max())
        error[:count] /= error[:count].sum()
        error[labels[example]] -= 1
        for place, row in enumerate(rows[example]):
            if row == NONE:
                continue
            for at in range(offsets[row], offsets[row + 1]):
                own, past = weights[tables[example, place], columns[at]], squares[tables[example, place], columns[at]]
                for label in range(len(error)):
                    slope = values[at] * error[label]
                    past[label] += slope * slope
                    own[label] -= np.float32(RATE) * slope / np.sqrt(past[label])
