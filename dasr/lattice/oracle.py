"""The oracle error of a lattice."""

import numpy as np

from dasr.core.arrays import IntArray, kernel
from dasr.lattice.lattice import Lattice


def oracle_errors(lattice: Lattice, labels: IntArray, reference: IntArray) -> int:
    """The fewest edits from any path to `reference`, reading each arc as its entry in `labels`; 0 is no token."""
    table = np.full((lattice.num_states, len(reference) + 1), 1 << 30, np.int32)
    table[0] = np.arange(len(reference) + 1)
    _oracle(lattice.arc_offsets, lattice.target, labels.astype(np.int32), reference.astype(np.int32), table)
    return int(table[-1, -1])


@kernel
def _oracle(offsets: IntArray, target: IntArray, labels: IntArray, reference: IntArray, table: IntArray) -> None:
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
