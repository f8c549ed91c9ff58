"""Cutting long recordings at pauses."""

from collections.abc import Sequence

import numpy as np

from dasr.core.arrays import FloatArray

LONGEST_SEGMENT = 3000  # frames
SHORTEST_SEGMENT = 500
PAUSE = 30


def split_spans(energy: FloatArray, spans: Sequence[slice]) -> list[slice]:
    """As `split_at_pauses`, within each span."""
    return [slice(s.start + part.start, s.start + part.stop) for s in spans for part in split_at_pauses(energy[s])]


def split_at_pauses(energy: FloatArray) -> list[slice]:
    """Segments that cover every frame. Each ends in the quietest stretch that keeps it within the limits."""
    segments = []
    start = 0
    while len(energy) - start > LONGEST_SEGMENT:
        first, last = start + SHORTEST_SEGMENT, min(start + LONGEST_SEGMENT, len(energy) - SHORTEST_SEGMENT + PAUSE)
        cut = first + int(np.convolve(energy[first:last], np.ones(PAUSE), "valid").argmin()) + PAUSE // 2
        segments.append(slice(start, cut))
        start = cut
    return [*segments, slice(start, len(energy))]
