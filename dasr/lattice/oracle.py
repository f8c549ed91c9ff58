"""The path of a lattice that is closest to a reference."""

import numpy as np

from dasr.core.arrays import IntArray, kernel
from dasr.lattice.lattice import Lattice


def oracle(lattice: Lattice, labels: IntArray, reference: IntArray) -> tuple[int, IntArray]:
    """The fewest edits from any path to `reference`, and that path's arcs.

    Each arc is read as its entry in `labels`, where 0 is no token.
    """
    table = np.full((lattice.num_states, len(reference) + 1), 1 << 30, np.int32)
    table[0] = np.arange(len(reference) + 1)
    arcs = lattice.source, lattice.target, labels.astype(np.int32)
    path = _oracle(lattice.arc_offsets, *arcs, reference.astype(np.int32), table)
    return int(table[-1, -1]), path


@kernel
def _oracle(
    offsets: IntArray, source: IntArray, target: IntArray, labels: IntArray, reference: IntArray, table: IntArray
) -> IntArray:
    for state in range(len(table)):
        here = table[state]
        for i in range(len(reference)):
            here[i + 1] = min(here[i + 1], here[i] + 1)
        for arc in range(offsets[state], offsets[state + 1]):
            there, token = table[target[arc]], labels[arc]
            for i in range(len(here)):
                there[i] = min(there[i], here[i] + (token != 0))
            if token:
                for i in range(len(reference)):
                    there[i + 1] = min(there[i + 1], here[i] + (token != reference[i]))

    path = np.empty(len(table), np.int64)
    free, state, i = len(path), len(table) - 1, len(reference)
    for arc in range(len(source) - 1, -1, -1):  # a path's earlier arcs have lower numbers
        if target[arc] != state:
            continue
        before, token = table[source[arc]], labels[arc]
        for j in range(i, -1, -1):  # the reference's tokens from j to i are deleted
            edits = table[state, i] - (i - j)
            consumes = token != 0 and j > 0 and before[j - 1] + (token != reference[j - 1]) == edits
            if consumes or before[j] + (token != 0) == edits:
                path[free - 1], free, state, i = arc, free - 1, source[arc], j - consumes
                break
    return path[free:]
