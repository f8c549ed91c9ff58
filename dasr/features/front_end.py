"""What a model does to cepstra before it scores them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dasr.core.arrays import FloatArray, runs
from dasr.core.stored import Stored
from dasr.features.cepstra import CONTEXT, Cepstra, splice

CHUNK = 2048  # frames spliced at a time, to stay in cache


@dataclass(frozen=True, eq=False)
class FrontEnd(Stored):
    projection: FloatArray  # (features, WINDOW * cepstra)
    prior_mean: FloatArray  # a speaker's mean starts here, so that one short file is not its own reference
    prior_frames: float

    @classmethod
    def with_deltas(cls, training: Cepstra, prior_frames: float) -> Self:
        """Cepstra with their first and second differences, by Kaldi's regression over five frames."""
        slope = np.arange(-2, 3) / 10
        filters = np.stack([np.pad([1.0], CONTEXT), np.pad(slope, CONTEXT - 2), np.convolve(slope, slope)])
        return cls(np.kron(filters, np.eye(training.frames.shape[1])), training.mean(), prior_frames)

    def spliced(self, cepstra: Cepstra) -> FloatArray:
        totals = cepstra.totals[cepstra.speakers]
        counts = np.maximum(totals[:, :1] + self.prior_frames, 1)
        return splice(cepstra, (totals[:, 1:] + self.prior_frames * self.prior_mean) / counts)

    def apply(
        self, cepstra: Cepstra, transforms: FloatArray | None = None, out: FloatArray | None = None
    ) -> FloatArray:
        """All the utterances' features, joined. `transforms` holds each speaker's affine map, as [A b]."""
        features = np.empty((cepstra.offsets[-1], len(self.projection)), np.float32) if out is None else out
        projection = np.ascontiguousarray(self.projection.T, np.float32)
        for run in runs(cepstra.lengths, CHUNK):
            rows = slice(cepstra.offsets[run.start], cepstra.offsets[run.stop])
            np.matmul(self.spliced(cepstra[run]), projection, out=features[rows])
        if transforms is not None:
            for first, stop in cepstra.speaker_runs():
                rows = slice(cepstra.offsets[first], cepstra.offsets[stop])
                features[rows] = apply_affine(transforms[cepstra.speakers[first]], features[rows])
        return features


def apply_affine(transform: FloatArray, features: FloatArray) -> FloatArray:
    transform = transform.astype(np.float32, copy=False)
    return features @ transform[:, :-1].T + transform[:, -1]
