"""The cepstra of many utterances, and their projection into a model's feature space.

Deltas and LDA are both one matrix applied to a window of mean-normalised frames, so only raw cepstra are stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel, offsets_of, sum_rows
from dasr.core.stored import load_arrays, save_arrays

CONTEXT = 4  # frames each side of the centre
WINDOW = 2 * CONTEXT + 1
FRAMES_FILE, INDEX_FILE = "cepstra.f32", "index.npz"


@dataclass(frozen=True, eq=False)
class Cepstra:
    frames: FloatArray  # (all frames, cepstra); usually memory-mapped
    starts: IntArray  # each utterance's first row in `frames`
    lengths: IntArray
    speakers: IntArray  # each utterance's row in `totals`
    totals: FloatArray  # (speakers, 1 + cepstra): the count and sum of each speaker's frames

    @classmethod
    def of(cls, frames: FloatArray, lengths: Sequence[int], speakers: Sequence[str]) -> Self:
        sizes = np.array(lengths, np.int64)
        starts = offsets_of(sizes)[:-1]
        names, indexes = np.unique(np.array(speakers, str), return_inverse=True)
        sums = [[n, *frames[s : s + n].sum(axis=0, dtype=np.float64)] for s, n in zip(starts, sizes, strict=True)]
        return cls(
            frames, starts, sizes, indexes, sum_rows(np.reshape(sums, (-1, 1 + frames.shape[1])), indexes, len(names))
        )

    def save_index(self, folder: Path) -> None:
        save_arrays(folder / INDEX_FILE, {n: getattr(self, n) for n in ("starts", "lengths", "speakers", "totals")})

    @classmethod
    def load(cls, folder: Path) -> Self:
        index = load_arrays(folder / INDEX_FILE)
        return cls(map_frames(folder, index["totals"].shape[1] - 1), **index)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: slice | IntArray) -> Self:
        """Some of the utterances. Speakers keep their numbers and their means."""
        return replace(self, starts=self.starts[chosen], lengths=self.lengths[chosen], speakers=self.speakers[chosen])

    @cached_property
    def offsets(self) -> IntArray:
        """Where each utterance lies in the result of `FrontEnd.apply`."""
        return offsets_of(self.lengths)

    def speaker_runs(self) -> list[tuple[int, int]]:
        """The start and stop of each run of utterances by one speaker."""
        return list(pairwise(np.flatnonzero(np.diff(self.speakers, prepend=-1, append=-1)).tolist()))

    def mean(self) -> FloatArray:
        total = self.totals.sum(axis=0)
        return total[1:] / max(total[0], 1)


def map_frames(folder: Path, width: int) -> FloatArray:
    path = folder / FRAMES_FILE
    # Copy-on-write makes the array writable, so kernels are compiled once for mapped and ordinary arrays.
    frames = np.asarray(np.memmap(path, np.float32, "c")) if path.stat().st_size else np.empty(0, np.float32)
    return frames.reshape(-1, width)


def splice(cepstra: Cepstra, means: FloatArray) -> FloatArray:
    """(frames, WINDOW * cepstra), less each utterance's row of `means`. Edge frames repeat."""
    spliced = np.empty((cepstra.offsets[-1], WINDOW * cepstra.frames.shape[1]), np.float32)
    _splice(cepstra.frames, cepstra.starts, cepstra.offsets, means.astype(np.float32), spliced)
    return spliced


@kernel
def _splice(frames: FloatArray, starts: IntArray, offsets: IntArray, means: FloatArray, spliced: FloatArray) -> None:
    width = frames.shape[1]
    for utterance in range(len(starts)):
        length = offsets[utterance + 1] - offsets[utterance]
        if length == 0:
            continue
        padded = np.empty((length + 2 * CONTEXT) * width, np.float32)
        for t in range(length + 2 * CONTEXT):
            source = starts[utterance] + min(max(t - CONTEXT, 0), length - 1)
            for d in range(width):
                padded[t * width + d] = frames[source, d] - means[utterance, d]
        for t in range(length):
            row, window = spliced[offsets[utterance] + t], padded[t * width :]
            for d in range(len(row)):
                row[d] = window[d]
