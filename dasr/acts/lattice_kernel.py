"""The string kernel's expectation over every path of a lattice.

The recursion is linear in its tables. So a state's tables are the sum, over the arcs into it, of the arc's probability
times one step from its source's tables.
"""

import numpy as np

from dasr.acts.lanes import LANES, aligned_empty, broadcast, load, multiply, multiply_add, store
from dasr.acts.string_kernel import StringKernel, Strings
from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.lattice.token_graph import NO_TOKEN


def expected_sums(
    string_kernel: StringKernel,
    source: IntArray,
    target: IntArray,
    symbols: IntArray,
    probability: FloatArray,
    columns: Strings,
) -> FloatArray:
    """The expected k_l of a `TokenGraph`'s arcs, relabelled with `symbols`, as (l - 1, column)."""
    (profiles, edges), lengths = string_kernel.profiles(columns), string_kernel.max_length
    sums = np.empty((len(edges) - 1, lengths, LANES), np.float32)
    states = int(target.max(initial=0)) + 1
    tables = aligned_empty(states * lengths * (int(columns.lengths.max(initial=0)) + 1) * LANES)
    arcs = source.astype(np.int64), target.astype(np.int64), symbols.astype(np.int64), probability.astype(np.float32)
    _expected(*arcs, states, profiles, edges, len(string_kernel.match) + 1, float(string_kernel.decay), tables, sums)
    return sums.transpose(1, 0, 2).reshape(lengths, -1)[:, : len(columns)]


@kernel
def _expected(
    source: IntArray,
    target: IntArray,
    symbols: IntArray,
    probability: FloatArray,
    states: int,
    profiles: FloatArray,
    edges: IntArray,
    alphabet: int,
    decay: float,
    tables: FloatArray,
    sums: FloatArray,
) -> None:
    """Tables are laid out as in `string_kernel._block_sums`, by state. Length 0 holds the state's probability."""
    lengths, fade, zero, one = sums.shape[1], broadcast(decay), broadcast(0.0), broadcast(1.0)
    for block in range(len(sums)):
        width = edges[block + 1] - edges[block]
        row, out = width + 1, sums[block].ravel()
        for cell in range(states * lengths * row):
            store(tables, cell, one if cell < width else zero)
        for arc in range(len(source)):
            old, new, share = source[arc] * lengths * row, target[arc] * lengths * row, broadcast(probability[arc])
            for j in range(lengths * row if symbols[arc] == NO_TOKEN else width):
                store(tables, new + j, multiply_add(share, load(tables, old + j), load(tables, new + j)))
            if symbols[arc] == NO_TOKEN:
                continue
            matches = edges[block] * alphabet + symbols[arc] * width
            for level in range(lengths):
                total, along = load(tables, old + width), zero
                for j in range(width):
                    ending_here = multiply(load(profiles, matches + j), load(tables, old + j))
                    total = multiply_add(one, ending_here, total)
                    if level < lengths - 1 and j < width - 1:
                        along = multiply_add(fade, along, ending_here)
                        longer, cell = multiply_add(fade, load(tables, old + row + j + 1), along), new + row + j + 1
                        store(tables, cell, multiply_add(share, longer, load(tables, cell)))
                store(tables, new + width, multiply_add(share, total, load(tables, new + width)))
                old, new = old + row, new + row
        for level in range(lengths):
            store(out, level, load(tables, ((states - 1) * lengths + level) * row + width))
