"""Aligned frames in the order of their pdfs, and the moments of their components.

A run of that order touches only a few pdfs. Their Gaussians stay in cache, and threads have little to add together.
"""

from typing import NamedTuple, Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of, runs
from dasr.search.aligner import Mixtures, add_moments
from dasr.search.alignment import Alignments
from dasr.search.hmm import Hmms

TASKS = 64
OVERHEAD = 8  # what a frame costs beside its components, in components


class Visits(NamedTuple):
    """Each stay in an HMM state."""

    pdfs: IntArray  # sorted
    starts: IntArray  # frames
    durations: IntArray

    @classmethod
    def of(cls, alignments: Alignments, hmms: Hmms, lengths: IntArray) -> Self:
        pdfs, durations = hmms.pdfs(alignments.contexts).ravel(), alignments.durations.ravel()
        skipped = np.cumsum(lengths * (alignments.counts == 0))
        starts = offsets_of(durations)[:-1] + np.repeat(skipped, hmms.width * alignments.counts)
        order = np.argsort(pdfs.astype(np.min_scalar_type(hmms.num_pdfs)), kind="stable")  # a radix sort, if narrow
        order = order[durations[order] > 0]
        return cls(pdfs[order], starts[order].astype(np.int32), durations[order].astype(np.int32))

    def tasks(self, mixtures: Mixtures, least_frames: int) -> list[Self]:
        """Runs of about equal work."""
        work = self.durations * (np.diff(mixtures.offsets) + OVERHEAD)[self.pdfs]
        count = np.clip(self.durations.sum() // least_frames, 1, TASKS)
        return [type(self)(*(column[run] for column in self)) for run in runs(work, work.sum() // count + 1)]

    def moments(self, mixtures: Mixtures, scored: FloatArray, summed: FloatArray) -> tuple[slice, FloatArray, float]:
        """These pdfs' components, their moments of the features `summed`, and the log-likelihood of `scored`."""
        rows = slice(mixtures.offsets[self.pdfs[0]], mixtures.offsets[self.pdfs[-1] + 1])
        moments = np.zeros((rows.stop - rows.start, 1 + 2 * summed.shape[1]), np.float32)
        return rows, moments, add_moments(*self, mixtures, scored, summed, moments)
