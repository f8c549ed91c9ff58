"""Array types, the compiler's settings, and helpers for ragged rows."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads share one model."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorise. It must not meet infinities or NaNs.

    It is inlined into the kernels that call it. Otherwise they would reach one copy of it when freshly compiled and
    another when loaded from the cache, and the two can round differently.
    """
    return cast(Function, numba.njit(fastmath=True, forceinline=True, **_OPTIONS)(function))


def offsets_of(lengths: ArrayLike) -> IntArray:
    """Row `i` of a ragged array is `offsets[i]:offsets[i + 1]`."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]).astype(np.int64)


def ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """`arange(start, start + length)` for every pair, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def gather(values: IntArray, starts: IntArray, lengths: IntArray) -> IntArray:
    """`values[ranges(starts, lengths)]`, without making the indexes."""
    rows = np.empty(lengths.sum(), values.dtype)
    _gather(values, starts.astype(np.int64, copy=False), lengths.astype(np.int64, copy=False), rows)
    return rows


@kernel
def _gather(values: IntArray, starts: IntArray, lengths: IntArray, rows: IntArray) -> None:
    at = 0
    for row in range(len(starts)):
        for i in range(lengths[row]):
            rows[np.uint64(at + i)] = values[np.uint64(starts[row] + i)]
        at += lengths[row]


def runs(lengths: IntArray, size: int) -> list[slice]:
    """Cuts a sequence of items into consecutive runs whose lengths sum to about `size`."""
    starts = np.flatnonzero(np.diff(offsets_of(lengths)[:-1] // size, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(lengths)], strict=False)]


def sum_rows(rows: FloatArray, groups: IntArray, count: int) -> FloatArray:
    """Row `g` of the result is the float64 sum of the rows in group `g`."""
    sums = np.zeros((count, rows.shape[1]))
    _sum_rows(np.ascontiguousarray(rows, np.float64), np.ascontiguousarray(groups, np.int64), sums)
    return sums


@kernel
def _sum_rows(rows: FloatArray, groups: IntArray, sums: FloatArray) -> None:
    for row in range(len(rows)):
        total = sums[groups[row]]
        for column in range(len(total)):
            total[column] += rows[row, column]
