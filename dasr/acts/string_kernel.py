"""The gap-weighted, soft-matching subsequence kernel.

For each length l, k_l(s, t) sums over every choice of l positions in s and l positions in t:
the product of the l symbol matches, times `decay` for each position skipped within either choice.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dasr.acts.lanes import LANES, aligned_empty, broadcast, load, multiply, multiply_add, store
from dasr.acts.tiled_kernel import tile_values, tiles
from dasr.core.arrays import FloatArray, IntArray, kernel, offsets_of, ranges
from dasr.core.device import CPU, Device

String = tuple[int, ...]

LENGTH_SPREAD = 0.25  # of the Gaussian on log(1 + length)
TASK_PAIRS = 100_000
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
    symbols and the block's first j; tables[i, l, width] is k_(l + 1) of those i symbols.
    A string resumes from the prefix that it shares with the one before.
    """
    row = width + 1
    fade, zero, one = broadcast(decay), broadcast(0.0), broadcast(1.0)
    for cell in range(lengths * row):
        store(tables, cell, one if cell < width else zero)
    for table in range(lengths, len(tables) // (LANES * row)):
        store(tables, table * row, zero)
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


@kernel
def _sums(
    symbols: IntArray,
    starts: IntArray,
    ends: IntArray,
    profiles: FloatArray,
    edges: IntArray,
    alphabet: int,
    decay: float,
    tables: FloatArray,
    sums: FloatArray,
) -> None:
    """`_block_sums` for a run of blocks. `edges` bounds their positions; `sums` is (block, string, l - 1, lane)."""
    lengths, slots = sums.shape[2], len(tables) // (LANES * sums.shape[2] * (edges[-1] - edges[-2] + 1))
    for block in range(len(sums)):
        width, profile = edges[block + 1] - edges[block], profiles[edges[block] * alphabet * LANES :]
        own = tables[: slots * lengths * (width + 1) * LANES]
        _block_sums(symbols, starts, ends, profile, width, lengths, decay, own, sums[block].ravel())


class Strings:
    """Distinct strings, numbered from shortest to longest so that the lanes of a block waste little padding."""

    def __init__(self, strings: Sequence[String]) -> None:
        distinct = sorted(set(strings), key=lambda string: (len(string), string))
        numbers = {string: number for number, string in enumerate(distinct)}
        self.numbers = np.array([numbers[string] for string in strings], dtype=np.int64)  # of the given strings
        self.symbols = np.array([symbol for string in distinct for symbol in string], dtype=np.int32)
        self.offsets = offsets_of([len(string) for string in distinct])
        self.lengths = np.diff(self.offsets)
        self.alphabetical = np.array([numbers[string] for string in sorted(distinct)], dtype=np.int64)
        self.blocks = [slice(first, min(first + LANES, len(distinct))) for first in range(0, len(distinct), LANES)]
        self.scales: FloatArray = np.empty((0, 0), np.float32)  # (distinct, lengths): see `StringKernel.prepare`
        self.profiles: tuple[FloatArray, IntArray] | None = None  # see `StringKernel.profiles`

    def __len__(self) -> int:
        return len(self.alphabetical)

    def padded(self, chosen: slice | IntArray, padding: int, rows: int = 0) -> IntArray:
        """The chosen strings' symbols as (string, position), with at least this many rows."""
        sizes = self.lengths[chosen]
        padded = np.full((max(rows, len(sizes)), sizes.max(initial=0)), padding)
        inside = np.arange(padded.shape[1]) < sizes[:, None]
        padded[: len(sizes)][inside] = self.symbols[ranges(self.offsets[:-1][chosen], sizes)]
        return padded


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

    @cached_property
    def padded_match(self) -> FloatArray:
        return np.pad(self.match, (0, 1)).astype(np.float32)

    def prepare(self, strings: Sequence[String]) -> Strings:
        """Pack strings for `gram` and `cross`, with the reciprocals of their norms."""
        packed = Strings(strings)
        norms = np.zeros((len(packed), self.max_length), np.float32)
        for block in packed.blocks:
            sums = self._lane_sums(packed, np.arange(block.start, block.stop), *self._profiles(packed, [block]))[0]
            norms[block] = np.sqrt(sums.diagonal(axis1=0, axis2=2).T)
        packed.scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        return packed

    def gram(self, strings: Strings, n_jobs: int = 1, device: Device = CPU) -> FloatArray:
        """The kernel between distinct strings. `strings.numbers` gives each given string's row and column."""
        values = self.cross(strings, strings, n_jobs, device, lower=True)
        for block in strings.blocks:
            values[block, block.stop :] = values[block.stop :, block].T
            values[block, block] = np.tril(values[block, block]) + np.tril(values[block, block], -1).T
        return values

    def cross(
        self, rows: Strings, columns: Strings, n_jobs: int = 1, device: Device = CPU, lower: bool = False
    ) -> FloatArray:
        """The kernel between the distinct strings of two sets, each by its `numbers`.

        With `lower`, what lies above the diagonal may be left unset.
        """
        values = np.empty((len(rows), len(columns)), np.float32)
        if device is not CPU:
            for some, others in tiles(rows.lengths, columns.lengths, lower):
                sides = rows.padded(some, len(self.match)), columns.padded(others, len(self.match))
                scales = rows.scales[some], columns.scales[others]
                values[some, others] = tile_values(*sides, *scales, self.padded_match, self.decay, device)
                values[some, others] *= self.length_factors(rows.lengths[some], columns.lengths[others])
            return values
        step = max(1, TASK_PAIRS // (LANES * max(len(rows), 1)))
        self.profiles(columns)

        def fill(first: int) -> None:
            span = slice(first * LANES, (first + step) * LANES)
            chosen = rows.alphabetical[rows.alphabetical >= span.start] if lower else rows.alphabetical
            sums = self.sums(rows, chosen, columns, span)
            values[chosen, span] = self.normalised(sums, rows.scales[chosen], rows.lengths[chosen], columns, span)

        firsts = range(0, len(columns.blocks), step)
        with ThreadPoolExecutor(n_jobs) as pool:
            list((pool.map if len(firsts) > 1 else map)(fill, firsts))
        return values

    def sums(self, rows: Strings, chosen: IntArray, columns: Strings, span: slice) -> FloatArray:
        """Unnormalised k_l between the chosen rows and some whole blocks of columns, as (row, l - 1, column)."""
        profiles, edges = self.profiles(columns)
        start, stop, _ = span.indices(len(columns))
        sums = self._lane_sums(rows, chosen, profiles, edges[start // LANES : -(-stop // LANES) + 1])
        return sums.transpose(1, 2, 0, 3).reshape(len(chosen), self.max_length, len(sums) * LANES)[..., : stop - start]

    def normalised(
        self, sums: FloatArray, scales: FloatArray, lengths: IntArray | FloatArray, columns: Strings, span: slice
    ) -> FloatArray:
        """From `sums` to kernel values, for rows of these scales and lengths."""
        sums *= scales[:, :, None]
        sums *= columns.scales[span].T
        return sums.sum(axis=1) * self.length_factors(lengths, columns.lengths[span])

    def length_factors(self, rows: IntArray | FloatArray, columns: IntArray) -> FloatArray:
        distinct, numbers = np.unique(rows, return_inverse=True)
        apart = (np.log1p(distinct)[:, None] - np.log1p(columns)) / LENGTH_SPREAD
        return (1 - self.length_weight + self.length_weight * np.exp(-0.5 * apart**2)).astype(np.float32)[numbers]

    def profiles(self, columns: Strings) -> tuple[FloatArray, IntArray]:
        """Each block's (symbol, position, lane) matches, joined, and the offsets of the blocks' positions."""
        columns.profiles = columns.profiles or self._profiles(columns, columns.blocks)
        return columns.profiles

    def _profiles(self, columns: Strings, blocks: Sequence[slice]) -> tuple[FloatArray, IntArray]:
        edges, match = offsets_of([columns.lengths[block.stop - 1] for block in blocks]), self.padded_match
        profiles = aligned_empty(edges[-1] * len(match) * LANES)
        for block, out in zip(blocks, np.split(profiles, edges[1:-1] * len(match) * LANES), strict=False):
            out[:] = match.take(columns.padded(block, len(self.match), LANES).T, axis=1).ravel()
        return profiles, edges

    def _lane_sums(self, rows: Strings, chosen: IntArray, profiles: FloatArray, edges: IntArray) -> FloatArray:
        sums = np.empty((len(edges) - 1, len(chosen), self.max_length, LANES), np.float32)
        if sums.size:
            slots = min(int(rows.lengths[chosen].max()), SHARED_DEPTH) + 3
            tables = aligned_empty(slots * self.max_length * (edges[-1] - edges[-2] + 1) * LANES)
            bounds = rows.offsets[chosen], rows.offsets[chosen + 1]
            _sums(rows.symbols, *bounds, profiles, edges, len(self.match) + 1, float(self.decay), tables, sums)
        return sums
