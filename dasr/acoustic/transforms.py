"""What MLLT, fMLLR and MLLR share: a matrix of statistics for each row of a transform, and the row-by-row solver.

The method is that of Gales, "Maximum likelihood linear transformations for HMM-based speech recognition" (1998).
"""

import numpy as np

from dasr.core.arrays import FloatArray, vector_kernel
from dasr.core.device import CPU, Device

CHUNK = 256  # vectors whose products are held at a time
SWEEPS = 20
RIDGE = 1e-7  # of a matrix's mean diagonal, so that constant features leave it invertible


def with_ones(vectors: FloatArray) -> FloatArray:
    return np.column_stack([vectors, np.ones(len(vectors), vectors.dtype)])


def weighted_scatter(vectors: FloatArray, weights: FloatArray, device: Device = CPU) -> FloatArray:
    """For each column `i` of `weights`, the sum over rows `t` of `weights[t, i] * outer(vectors[t], vectors[t])`."""
    vectors, weights = np.ascontiguousarray(vectors, np.float32), weights.astype(np.float32, copy=False)
    size = vectors.shape[1]
    rows, columns = np.tril_indices(size)
    products, packed = np.empty((CHUNK, len(rows)), np.float32), np.zeros((weights.shape[1], len(rows)))
    for start in range(0, len(vectors), CHUNK * device.batch):
        chunk, shares = (device.put(array[start : start + CHUNK * device.batch]) for array in (vectors, weights))
        if device is CPU:  # NumPy's indexing would take longer than the product
            _lower_products(chunk, products)
        else:
            products = chunk[:, device.put(rows)] * chunk[:, device.put(columns)]
        packed += device.get(shares.T @ products[: len(chunk)])
    scatter = np.empty((len(packed), size, size))
    scatter[:, rows, columns] = scatter[:, columns, rows] = packed
    return scatter


@vector_kernel
def _lower_products(vectors: FloatArray, products: FloatArray) -> None:
    for t in range(len(vectors)):
        for i in range(vectors.shape[1]):
            start, factor = i * (i + 1) // 2, vectors[t, i]
            for j in range(i + 1):
                products[t, np.uint32(start + j)] = factor * vectors[t, j]


def invert(scatter: FloatArray) -> FloatArray:
    ridge = RIDGE * np.einsum("...ii->...", scatter)[..., None, None] / scatter.shape[-1] + 1e-20
    return np.linalg.inv(scatter + ridge * np.eye(scatter.shape[-1]))


def solve_rows(count: float, scatter: FloatArray, linear: FloatArray, start: FloatArray) -> FloatArray:
    """Maximises `count * log|det A| + sum over rows i of (w[i] @ linear[i] - w[i] @ scatter[i] @ w[i] / 2)`.

    `w` begins as `start`, and `A` is its square part.
    """
    transform = start.astype(np.float64)
    cofactors = np.ascontiguousarray(np.linalg.inv(transform[:, : len(transform)]).T)
    inverses = invert(scatter)
    _sweep_rows(float(count), inverses, np.einsum("ijk,ik->ij", inverses, linear), transform, cofactors)
    return transform


@vector_kernel
def _sweep_rows(count: float, inverses: FloatArray, bases: FloatArray, w: FloatArray, cofactors: FloatArray) -> None:
    """The best row is `bases[i] + step * inverses[i] @ cofactors[i]`. `cofactors` stays A's inverse, transposed."""
    size, width = w.shape
    direction, old = np.zeros(width), np.zeros(size)
    for sweep in range(SWEEPS * size):
        i = sweep % size
        for j in range(width):
            total = 0.0
            for k in range(size):
                total += inverses[i, j, k] * cofactors[i, k]
            direction[j] = total
        a, b = 0.0, 0.0
        for k in range(size):
            old[k] = cofactors[i, k]
            a += old[k] * direction[k]
            b += old[k] * bases[i, k]
        root = np.sqrt(b * b + 4 * a * count)
        step = ((root if b >= 0 else -root) - b) / (2 * a)
        for j in range(width):
            w[i, j] = bases[i, j] + step * direction[j]
        growth = b + step * a  # of the determinant
        for row in range(size):  # Sherman and Morrison's update
            total = -1.0 if row == i else 0.0
            for k in range(size):
                total += w[i, k] * cofactors[row, k]
            for k in range(size):
                cofactors[row, k] -= total / growth * old[k]
