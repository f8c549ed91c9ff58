"""A line for each arc of a bundle: `ID START END TOKEN POSTERIOR`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, gather, offsets_of
from dasr.exchange.description import Description
from dasr.exchange.entry import require
from dasr.lattice.bundle import Bundle
from dasr.lattice.paths import arc_posteriors

LEAST = 1e-300


def posterior_lines(bundle: Bundle, description: Description) -> memoryview:
    """Fields repeat, so each distinct one is formatted once, and the lines are gathered from those bytes."""
    union, pieces = bundle.union, list[bytes]()

    def numbered(values: IntArray | FloatArray, text: Callable[[Any], str]) -> IntArray:
        distinct, numbers = np.unique(values, return_inverse=True)
        pieces.extend(text(value).encode() for value in distinct.tolist())
        return numbers + (len(pieces) - len(distinct))

    origins = np.repeat([description.origin(key).start for key in bundle.keys], np.diff(bundle.firsts))
    times = numbered((origins + union.times * description.frame_shift).round(2), "{:.2f} ".format)
    keys = numbered(np.arange(len(bundle.keys)), lambda entry: f"{bundle.keys[entry]} ")
    tokens = numbered(union.label, lambda label: f"{description.symbols[label]} ")
    posteriors = np.maximum(arc_posteriors(union, require(bundle.weights), bundle.firsts), LEAST)
    unit = 10 ** (np.floor(np.log10(posteriors)) - 2)
    shares = numbered(np.rint(posteriors / unit) * unit, "{:.3g}\n".format)
    columns = keys.repeat(np.diff(bundle.arc_offsets)), times[union.source], times[union.target], tokens, shares
    fields, lengths = np.column_stack(columns).ravel(), np.array([len(piece) for piece in pieces])
    return gather(np.frombuffer(b"".join(pieces), np.uint8), offsets_of(lengths)[fields], lengths[fields]).data
