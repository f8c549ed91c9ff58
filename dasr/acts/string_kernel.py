"""The gap-weighted, soft-matching subsequence kernel.

For each length l, k_l(s, t) sums over every choice of l positions in s and l positions in t:
the product of the l symbol matches, times `decay` for each position skipped within either choice.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from dasr.acts.lanes import LANES, broadcast, load, multiply, multiply_add, store
from dasr.core.arrays import FloatArray, IntArray, kernel, offsets_of

String = tuple[int, ...]

LENGTH_SPREAD = 0.25  # of the Gaussian on log(1 + length)
SHARED_DEPTH = 48  # symbols of a common prefix whose table rows are kept for the next string


@kernel
def _block_sums(
    symbols: IntArray,
    starts: IntArray,
    ends: IntArray,
    profile: FloatArray,
    width: int,
    lengths: int,
    decay: float,
    tables: FloatArray,
    sums: FloatArray,
) -> None:
    """k_l between some strings and a block of LANES others, padded to `width` positions.

    The float arrays are flat, and are indexed here in whole vectors:
    profile[symbol, j] is the symbol's match with position j of the block, and sums[string, l - 1] receives k_l.
    tables[i, l, j], for j < width, is the decayed weight of the length-l matches within the string's first i
    symbols and the block's first j; tables[i, l, width] is k_(l + 1) of those i symbols. It starts as 1 at
    [0, 0, :width], and 0 elsewhere. A string resumes from the prefix that it shares with the one before.
    """
    row = width + 1
    fade, zero, one = broadcast(decay), broadcast(0.0), broadcast(1.0)
    for string in range(len(starts)):
        start, size = starts[string], ends[string] - starts[string]
        slot = 0
        if string > 0:
            before = starts[string - 1]
            limit = min(size, ends[string - 1] - before, SHARED_DEPTH)
            while slot < limit and symbols[start + slot] == symbols[before + slot]:
                slot += 1
        for i in range(slot, size):
            old = slot * lengths * row
            slot = i + 1 if i < SHARED_DEPTH else SHARED_DEPTH + 1 + i % 2
            new = slot * lengths * row
            matches = symbols[start + i] * width
            for level in range(lengths):
                shorter = old if level else 0  # the ones of slot 0 serve every row, and stay in cache
                total, along = load(tables, old + width), zero
                if level < lengths - 1:
                    for j in range(width - 1):
                        ending_here = multiply(load(profile, matches + j), load(tables, shorter + j))
                        total = multiply_add(one, ending_here, total)
                        along = multiply_add(fade, along, ending_here)
                        store(tables, new + row + j + 1, multiply_add(fade, load(tables, old + row + j + 1), along))
                # Nothing reads a table of the greatest length, or one past the last position.
                for j in range(0 if level == lengths - 1 else max(width - 1, 0), width):
                    total = multiply_add(load(profile, matches + j), load(tables, shorter + j), total)
                store(tables, new + width, total)
                old, new = old + row, new + row
        for level in range(lengths):
            store(sums, string * lengths + level, load(tables, (slot * lengths + level) * row + width))


class Strings:
    """Distinct strings, numbered from shortest to longest so that the lanes of a block waste little padding."""

    def __init__(self, strings: Sequence[String]) -> None:
        distinct = sorted(set(strings), key=lambda string: (len(string), string))
        numbers = {string: number for number, string in enumerate(distinct)}
        self.numbers = np.array([numbers[string] for string in strings], dtype=np.int64)  # of the given strings
        self.symbols = np.array([symbol for string in distinct for symbol in string], dtype=np.int32)
        self.offsets = offsets_of([len(string) for string in distinct])
        self.log_lengths = np.log1p(np.diff(self.offsets)).astype(np.float32)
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

    That sum is multiplied by (1 - b) + b * a Gaussian on the strings' log lengths, where b is `length_weight`.
    Symbols index `match`. The symbol `len(match)` stands for any other, and matches nothing.
    """

    match: FloatArray
    decay: float
    max_length: int
    length_weight: float = 0.0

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
        lanes = columns.lanes(block, len(self.match))
        width, lengths = len(lanes), self.max_length
        profile = match.take(lanes, axis=1, out=_aligned_zeros(len(match), width, LANES))
        starts, ends = rows.offsets[chosen], rows.offsets[chosen + 1]
        slots = min(int((ends - starts).max(initial=0)), SHARED_DEPTH) + 3
        tables = _aligned_zeros(slots, lengths, width + 1, LANES)
        tables[0, 0, :width] = 1
        sums = np.empty((len(chosen), lengths, LANES), np.float32)
        decay = float(self.decay)
        _block_sums(rows.symbols, starts, ends, profile.ravel(), width, lengths, decay, tables.ravel(), sums.ravel())
        return sums[:, :, : block.stop - block.start]

    def _normalised(self, rows: Strings, chosen: IntArray, columns: Strings, block: slice) -> FloatArray:
        sums = self.sums(rows, chosen, columns, block)
        sums *= rows.scales[chosen, :, None]
        sums *= columns.scales[block].T
        apart = (rows.log_lengths[chosen, None] - columns.log_lengths[block]) / LENGTH_SPREAD
        return sums.sum(axis=1) * (1 - self.length_weight + self.length_weight * np.exp(-0.5 * apart**2))


def _aligned_zeros(*shape: int) -> FloatArray:
    """Starts on a 64-byte cache line, so that no vector load or store straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    first = -spare.ctypes.data % 64 // 4
    return spare[first : first + size].reshape(shape)


def _each(work: Callable[[slice], None], blocks: Iterable[slice], n_jobs: int) -> None:
    with ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(work, blocks))
