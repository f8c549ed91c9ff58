"""The gap-weighted, soft-matching subsequence kernel.

For each length l, k_l(s, t) sums over every choice of l positions in s and l positions in t:
the product of the l symbol matches, times `decay` for each position skipped within either choice.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of, vector_kernel

String = tuple[int, ...]

LANES = 32  # strings compared at once with one other string
SHARED_DEPTH = 48  # symbols of a common prefix whose table rows are kept for the next string


@vector_kernel
def _extend(
    match: FloatArray,
    shorter: FloatArray,
    above: FloatArray,
    row: FloatArray,
    decayed: FloatArray,
    total: FloatArray,
    decay: np.float32,
) -> None:
    """One table row of one length. Cell x is position x // LANES of lane x % LANES; outputs lead with a zero position.

    Depending only on the cell LANES back lets this be one long vector loop.
    """
    for x in range(len(match)):
        ending_here = match[x] * shorter[x]
        total[x + LANES] = total[x] + ending_here
        along = decay * decayed[x] + ending_here
        decayed[x + LANES] = along
        row[x + LANES] = decay * above[x + LANES] + along


@vector_kernel
def _finish(match: FloatArray, shorter: FloatArray, total: FloatArray) -> None:
    """`_extend` for the greatest length, whose table nothing reads."""
    for x in range(len(match)):
        total[x + LANES] = total[x] + match[x] * shorter[x]


@vector_kernel
def _block_sums(
    symbols: IntArray,
    starts: IntArray,
    ends: IntArray,
    profile: FloatArray,
    decay: np.float32,
    tables: FloatArray,
    partial: FloatArray,
    scratch: FloatArray,
    sums: FloatArray,
) -> None:
    """Fill sums[string, l - 1, lane] with k_l. `profile[symbol]` is that symbol's match with every cell of the block.

    tables[i, l - 1] holds the decayed weight of the length-l matches that end within a string's first i symbols
    and at or before each cell, and partial[i] the sums so far; both start as zeros. The rows of `scratch` are
    ones, zeros and zeros. A string resumes from the prefix that it shares with the one before.
    """
    lengths = sums.shape[1]
    cells = profile.shape[1]
    ones, decayed, total = scratch[0], scratch[1], scratch[2]
    for string in range(len(starts)):
        start, size = starts[string], ends[string] - starts[string]
        slot = 0
        if string > 0:
            before = starts[string - 1]
            limit = min(size, ends[string - 1] - before, SHARED_DEPTH)
            while slot < limit and symbols[start + slot] == symbols[before + slot]:
                slot += 1
        for i in range(slot, size):
            above = slot
            slot = i + 1 if i < SHARED_DEPTH else SHARED_DEPTH + 1 + i % 2
            match = profile[symbols[start + i]]
            for level in range(lengths):
                shorter = tables[above, level - 1] if level else ones
                if level < lengths - 1:
                    _extend(match, shorter, tables[above, level], tables[slot, level], decayed, total, decay)
                else:
                    _finish(match, shorter, total)
                old, new, gained = partial[above, level], partial[slot, level], total[cells:]
                for lane in range(LANES):
                    new[lane] = old[lane] + gained[lane]
        for level in range(lengths):
            for lane in range(LANES):
                sums[string, level, lane] = partial[slot, level, lane]


class Strings:
    """Distinct strings, numbered from shortest to longest so that the lanes of a block waste little padding."""

    def __init__(self, strings: Sequence[String]) -> None:
        distinct = sorted(set(strings), key=lambda string: (len(string), string))
        numbers = {string: number for number, string in enumerate(distinct)}
        self.numbers = np.array([numbers[string] for string in strings], dtype=np.int64)  # of the given strings
        self.symbols = np.array([symbol for string in distinct for symbol in string], dtype=np.int32)
        self.offsets = offsets_of([len(string) for string in distinct])
        self.alphabetical = np.array([numbers[string] for string in sorted(distinct)], dtype=np.int64)
        self.blocks = [slice(first, min(first + LANES, len(distinct))) for first in range(0, len(distinct), LANES)]
        self.scales: FloatArray = np.empty((0, 0), np.float32)  # (distinct, lengths): see `StringKernel.prepare`

    def __len__(self) -> int:
        return len(self.alphabetical)

    def lanes(self, block: slice, padding: int) -> IntArray:
        """The block's symbols, as (position, lane)."""
        bounds = self.offsets[block.start : block.stop + 1]
        sizes = np.diff(bounds)
        padded = np.full((LANES, sizes[-1]), padding)
        padded[: len(sizes)][np.arange(sizes[-1]) < sizes[:, None]] = self.symbols[bounds[0] : bounds[-1]]
        return padded.T


@dataclass(frozen=True, eq=False)
class StringKernel:
    """The sum over lengths 1 to `max_length` of k_l(s, t) / sqrt(k_l(s, s) k_l(t, t)), or 0 where a norm is 0.

    Symbols index `match`. The symbol `len(match)` stands for any other, and matches nothing.
    """

    match: FloatArray
    decay: float
    max_length: int

    def prepare(self, strings: Sequence[String]) -> Strings:
        """Pack strings for `gram` and `cross`, with the reciprocals of their norms."""
        packed = Strings(strings)
        norms = np.zeros((len(packed), self.max_length), np.float32)
        for block in packed.blocks:
            sums = self.sums(packed, np.arange(block.start, block.stop), packed, block)
            norms[block] = np.sqrt(sums.diagonal(axis1=0, axis2=2).T)
        packed.scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        return packed

    def gram(self, strings: Strings, n_jobs: int = 1) -> FloatArray:
        """The kernel between distinct strings. `strings.numbers` gives each given string's row and column."""
        values = np.empty((len(strings), len(strings)), np.float32)

        def fill(block: slice) -> None:
            rows = strings.alphabetical[strings.alphabetical >= block.start]
            values[rows, block] = self._normalised(strings, rows, strings, block)
            values[block, block.stop :] = values[block.stop :, block].T
            corner = values[block, block]
            values[block, block] = np.maximum(corner, corner.T)  # the two orders round differently

        _each(fill, strings.blocks, n_jobs)
        return values

    def cross(self, rows: Strings, columns: Strings, n_jobs: int = 1) -> FloatArray:
        """The kernel between the distinct strings of two sets, each by its `numbers`."""
        values = np.empty((len(rows), len(columns)), np.float32)

        def fill(block: slice) -> None:
            values[rows.alphabetical, block] = self._normalised(rows, rows.alphabetical, columns, block)

        _each(fill, columns.blocks, n_jobs)
        return values

    def sums(self, rows: Strings, chosen: IntArray, columns: Strings, block: slice) -> FloatArray:
        """Unnormalised k_l between the chosen rows and one block of columns, as (row, l - 1, column)."""
        match = np.zeros((len(self.match) + 1,) * 2, np.float32)
        match[:-1, :-1] = self.match
        profile = match.take(columns.lanes(block, len(self.match)).ravel(), axis=1)
        width = profile.shape[1] + LANES
        starts, ends = rows.offsets[chosen], rows.offsets[chosen + 1]
        slots = min(int((ends - starts).max(initial=0)), SHARED_DEPTH) + 3
        tables = _aligned_zeros(slots, self.max_length - 1, width)
        partial = _aligned_zeros(slots, self.max_length, LANES)
        scratch = _aligned_zeros(3, width)
        scratch[0] = 1
        aligned_profile = _aligned_zeros(*profile.shape)
        aligned_profile[:] = profile
        sums = np.empty((len(chosen), self.max_length, LANES), np.float32)
        decay = np.float32(self.decay)
        _block_sums(rows.symbols, starts, ends, aligned_profile, decay, tables, partial, scratch, sums)
        return sums[:, :, : block.stop - block.start]

    def _normalised(self, rows: Strings, chosen: IntArray, columns: Strings, block: slice) -> FloatArray:
        sums = self.sums(rows, chosen, columns, block)
        sums *= rows.scales[chosen, :, None]
        sums *= columns.scales[block].T
        return sums.sum(axis=1)


def _aligned_zeros(*shape: int) -> FloatArray:
    """Starts on a 64-byte cache line, so that no vector load or store straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    first = -spare.ctypes.data % 64 // 4
    return spare[first : first + size].reshape(shape)


def _each(work: Callable[[slice], None], blocks: Iterable[slice], n_jobs: int) -> None:
    with ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(work, blocks))
