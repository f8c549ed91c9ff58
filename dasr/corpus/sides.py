"""Telling the two sides of a call from two channels that hold the same sound, and finding a side's turns."""

import numpy as np
import soundfile

from dasr.core.arrays import FloatArray

LOUDNESS_RATE = 100  # values a second, as there are frames
MOST_CORRELATION = 0.5  # of two sides' loudness
LEAST_LEVEL = 0.03  # of the quieter side, against the louder
LEAST_RANGE = 3.0  # of a side's peaks over its lulls; steady noise has less
RANKS = 10, 99.5  # the percentiles of lulls and of peaks
LEAST_GAP, MARGIN, LEAST_TURN = 100, 15, 8  # in frames: between turns, around one, and of sound in one


def loudness(file: soundfile.SoundFile, start: float = 0.0, end: float | None = None) -> FloatArray:
    """(frames, channels): the RMS of every 10 ms. It reads a second at a time."""
    rate, parts = file.samplerate, [np.empty((0, file.channels), np.float32)]
    first = min(round(start * rate), file.frames)
    if first != file.tell():
        file.seek(first)
    for block in file.blocks(
        rate, frames=-1 if end is None else round(end * rate) - first, dtype="float32", always_2d=True
    ):
        edges = np.arange(0, len(block) * LOUDNESS_RATE, rate) // LOUDNESS_RATE
        parts.append(np.sqrt(np.add.reduceat(block**2, edges) * LOUDNESS_RATE / rate))
    return np.concatenate(parts)


def sides(levels: FloatArray) -> list[int | None]:
    """From `loudness`: [0, 1] if two channels take turns, or else [None], which mixes them down.

    Loudness is compared, not samples, which differ between two microphones in one room.
    """
    if levels.shape[1] != 2 or len(levels) < LOUDNESS_RATE // 2 or not np.isfinite(levels).all():
        return [None]
    lulls, peaks = (np.percentile(levels, rank, axis=0) for rank in RANKS)
    if peaks.min() <= LEAST_LEVEL * peaks.max() or (peaks < LEAST_RANGE * lulls).any():
        return [None]
    return [0, 1] if np.min(np.corrcoef(levels.T)) < MOST_CORRELATION else [None]


def turns(level: FloatArray) -> list[slice]:
    """Where one side speaks. Its silence, while the other does, would skew its mean."""
    lull, peak = np.percentile(level, RANKS)
    loud = np.flatnonzero(level > min(max(LEAST_RANGE * lull, LEAST_LEVEL * peak), peak / 2))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > LEAST_GAP) + 1)
    found = [
        slice(max(run[0] - MARGIN, 0), min(run[-1] + MARGIN, len(level)))
        for run in (own.tolist() for own in runs)
        if len(run) >= LEAST_TURN
    ]
    return found or [slice(0, len(level))]
