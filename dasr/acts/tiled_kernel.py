"""The string kernel as matrix products, which is how a GPU computes it.

For strings s and t, let S[i, j] be the match of their symbols, and D[i, k] = decay^(i - k - 1) where k < i. The weights
of the length-l matches that end at (i, j) are then E_1 = S and E_l = S * (D E_(l - 1) D'), and k_l is their sum.
"""

from collections.abc import Iterator

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.core.device import Device

TILE_SYMBOLS = 8000  # on each side, so that an array takes about 200 MB


def tiles(rows: IntArray, columns: IntArray, lower: bool) -> Iterator[tuple[slice, slice]]:
    """From the strings' lengths, which are sorted. With `lower`, tiles above the diagonal are left out."""
    sides = [list(_parts(lengths)) for lengths in (rows, columns)]
    return ((some, others) for some in sides[0] for others in sides[1] if not lower or others.start < some.stop)


def _parts(lengths: IntArray) -> Iterator[slice]:
    """From the longest down, since a part's longest string gives its padded size."""
    stop = len(lengths)
    while stop:
        start = max(0, stop - max(1, TILE_SYMBOLS // (int(lengths[stop - 1]) + 1)))
        yield slice(start, stop)
        stop = start


def tile_values(
    rows: IntArray,
    columns: IntArray,
    row_scales: FloatArray,
    column_scales: FloatArray,
    match: FloatArray,
    decay: float,
    device: Device,
) -> FloatArray:
    """The sum over lengths of the scaled k_l. Strings are rows of symbols, padded with one that matches nothing."""
    (count, length), (others, width) = rows.shape, columns.shape
    left, right = (device.put(_decays(size, decay)) for size in (length, width))
    # Laid out as (i, s, t, j), each product with D is one plain matrix product.
    matches = device.put(match)[device.put(rows.T.ravel())][:, device.put(columns.ravel())]
    ending, total, scales = matches, 0, (device.put(row_scales), device.put(column_scales))
    for level in range(row_scales.shape[1]):
        if level:
            ending = left @ ending.reshape(length, count * others * width)
            ending = (ending.reshape(length * count * others, width) @ right.T).reshape(matches.shape)
            ending *= matches
        sums = ending.reshape(length, count, others, width).sum(0).sum(2)
        total = total + sums * scales[0][:, level, None] * scales[1][:, level]
    return device.get(total)


def _decays(size: int, decay: float) -> FloatArray:
    gaps = np.subtract.outer(np.arange(size), np.arange(size)) - 1
    return np.where(gaps >= 0, float(decay) ** gaps.clip(0), 0).astype(np.float32)
