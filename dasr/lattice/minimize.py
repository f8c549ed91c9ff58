"""Joining the states of a lattice that have the same future."""

import numpy as np

from dasr.core.arrays import IntArray, kernel
from dasr.lattice.lattice import Lattice


def minimize(lattice: Lattice) -> Lattice:
    """Keeps every path, with its times, scores and ids. States are compared by 64-bit hashes of their arcs."""
    scores = lattice.acoustic.view(np.uint64), lattice.graph.view(np.uint64)
    twins = _last_twins(lattice.arc_offsets, lattice.target, lattice.label, *scores, lattice.id_offsets, lattice.ids)
    kept = twins == np.arange(len(twins))
    numbers, arcs = np.cumsum(kept) - 1, np.flatnonzero(kept[lattice.source])
    source, target = numbers[lattice.source[arcs]], numbers[twins[lattice.target[arcs]]]
    return lattice.rebuilt(arcs, source, target, lattice.times[kept])


@kernel
def _mixed(code: np.uint64, value: np.uint64) -> np.uint64:
    code = (code + value + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return code ^ (code >> np.uint64(29))


@kernel
def _last_twins(
    offsets: IntArray,
    target: IntArray,
    label: IntArray,
    acoustic: IntArray,
    graph: IntArray,
    id_offsets: IntArray,
    ids: IntArray,
) -> IntArray:
    """For each state, the last one like it. Keeping that one leaves the order topological."""
    twins, last_with = np.arange(len(offsets) - 1), {np.uint64(0): len(offsets) - 2}
    for state in range(len(twins) - 2, -1, -1):
        total = np.uint64(0)
        for arc in range(offsets[state], offsets[state + 1]):
            code = _mixed(_mixed(np.uint64(0), np.uint64(twins[target[arc]])), np.uint64(label[arc]))
            code = _mixed(_mixed(code, acoustic[arc]), graph[arc])
            for frame in range(id_offsets[arc], id_offsets[arc + 1]):
                code = _mixed(code, np.uint64(ids[frame]))
            total += _mixed(code, np.uint64(0))
        twins[state] = last_with.setdefault(total, state)
    return twins
