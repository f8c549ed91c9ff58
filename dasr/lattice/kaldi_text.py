"""Kaldi's text form of compact lattices."""

import numpy as np

from dasr.core.arrays import IntArray, kernel
from dasr.lattice.lattice import DECIMALS, Lattice

_SPACE, _COMMA, _UNDERSCORE, _NEWLINE, _MINUS, _POINT, _ZERO = b" ,_\n-.0"


def format_lattice(key: str, lattice: Lattice) -> bytes:
    """One entry of an archive. Kaldi's weights are costs, the negatives of our scores."""
    costs = np.rint(np.stack([lattice.graph, lattice.acoustic], axis=1) * -(10**DECIMALS))
    fields = np.column_stack([lattice.source, lattice.target, lattice.label, costs]).astype(np.int64)
    text = np.empty(80 * lattice.num_arcs + (len(str(lattice.ids.max(initial=0))) + 1) * len(lattice.ids), np.uint8)
    size = _format_arcs(fields, lattice.id_offsets, lattice.ids, text)
    return b"".join([f"{key}\n".encode(), text[:size].data, f"{lattice.num_states - 1} 0,0,\n\n".encode()])


@kernel
def _put(text: IntArray, at: int, number: int, digits: int, then: int) -> int:
    """Writes a number that is not negative, padded to `digits`, and one more character."""
    bound = 10
    for _ in range(digits - 1):
        bound *= 10
    while number >= bound:
        digits, bound = digits + 1, bound * 10
    for place in range(at + digits - 1, at - 1, -1):
        text[place] = _ZERO + number % 10
        number //= 10
    text[at + digits] = then
    return at + digits + 1


@kernel
def _format_arcs(fields: IntArray, offsets: IntArray, ids: IntArray, text: IntArray) -> int:
    unit = 10**DECIMALS
    # Typed as plain integers: numba would compile `_put` again for each literal.
    one, places, space, point, comma, underscore = np.array([1, DECIMALS, _SPACE, _POINT, _COMMA, _UNDERSCORE])
    at = one - 1
    for arc in range(len(fields)):
        for column in range(3):
            at = _put(text, at, fields[arc, column], one, space)
        for column in range(3, 5):
            if fields[arc, column] < 0:
                text[at] = _MINUS
                at += 1
            at = _put(text, at, abs(fields[arc, column]) // unit, one, point)
            at = _put(text, at, abs(fields[arc, column]) % unit, places, comma)
        for frame in range(offsets[arc], offsets[arc + 1]):
            at = _put(text, at, ids[frame] * one, one, underscore)
        at += offsets[arc] == offsets[arc + 1]
        text[at - 1] = _NEWLINE
    return at
