"""Transcribed speech in shards, and the passes over it that training is made of.

Shards depend on the data alone, and are summed in order, so no result depends on the number of jobs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from dasr.acoustic.estimation import accumulate, accumulate_by
from dasr.acoustic.model import AcousticModel, SpeakerTransforms
from dasr.core.arrays import FloatArray, IntArray, runs
from dasr.core.executor import Executor
from dasr.features.cepstra import Cepstra
from dasr.features.front_end import FrontEnd
from dasr.lang.lexicon import Lexicon
from dasr.search.aligner import component_posteriors
from dasr.search.alignment import Alignments
from dasr.search.hmm import STATES, Hmms

SHARDS = 32  # if that keeps each between the two sizes below
SHARD_FRAMES = 16_000, 64_000
CACHED_FRAMES = 4_000_000  # their features stay in memory (640 MB); later shards are projected at each pass

Result = TypeVar("Result")


@dataclass(eq=False)
class Shard:
    rows: slice  # its utterances, in the whole set
    cepstra: Cepstra
    transcripts: Sequence[IntArray]
    may_cache: bool
    cached: tuple[FrontEnd, SpeakerTransforms | None, FloatArray] | None = None

    def features(self, front_end: FrontEnd, transforms: SpeakerTransforms | None = None) -> FloatArray:
        if self.cached and self.cached[0] is front_end and self.cached[1] is transforms:
            return self.cached[2]
        features = front_end.apply(self.cepstra, transforms.matrices if transforms else None)
        if self.may_cache:
            self.cached = front_end, transforms, features
        return features


class TrainingSet:
    def __init__(self, cepstra: Cepstra, transcripts: Sequence[IntArray], lexicon: Lexicon, executor: Executor) -> None:
        self.cepstra, self.transcripts, self.lexicon, self.executor = cepstra, transcripts, lexicon, executor
        self.frames = int(cepstra.lengths.sum())
        self.shards = [
            Shard(rows, cepstra[rows], transcripts[rows], cepstra.offsets[rows.stop] <= CACHED_FRAMES)
            for rows in runs(cepstra.lengths, int(np.clip(self.frames // SHARDS, *SHARD_FRAMES)))
        ]

    def subset(self, chosen: IntArray) -> "TrainingSet":
        return TrainingSet(self.cepstra[chosen], [self.transcripts[i] for i in chosen], self.lexicon, self.executor)

    def map(self, function: Callable[[Shard], Result], label: str = "") -> Iterator[Result]:
        return self.executor.map(function, self.shards, label)

    def sum(self, function: Callable[[Shard], tuple[FloatArray, ...]]) -> list[FloatArray]:
        parts = self.map(function)
        totals: list[FloatArray] = [array.astype(np.float64) for array in next(parts)]
        for part in parts:
            for total, array in zip(totals, part, strict=True):
                total += array
        return totals

    def align(self, model: AcousticModel, transforms: SpeakerTransforms | None = None, label: str = "") -> Alignments:
        def run(shard: Shard) -> Alignments:
            features = shard.features(model.front_end, transforms)
            return model.align(features, shard.cepstra.offsets, shard.transcripts, self.lexicon)

        _ = model.gmms.mixtures  # made once, not by every thread
        return Alignments.join(list(self.map(run, label)))

    def component_moments(
        self,
        model: AcousticModel,
        alignments: Alignments,
        transforms: SpeakerTransforms | None = None,
        unadapted: bool = False,
    ) -> tuple[FloatArray, float]:
        """The moments of each component, and the log-likelihood of the aligned frames.

        With `unadapted`, adapted features share the frames among components, but the moments are of unadapted ones.
        """
        mixtures = model.gmms.mixtures

        def run(shard: Shard) -> tuple[FloatArray, FloatArray]:
            features = shard.features(model.front_end, transforms)
            pdfs = alignments[shard.rows].frame_pdfs(model.hmms, shard.cepstra.lengths)
            posteriors = component_posteriors(mixtures, features, pdfs)
            if unadapted:
                features = model.front_end.apply(shard.cepstra)
            return accumulate(features, posteriors, len(mixtures.planes)), np.array([posteriors.log_likelihood])

        moments, log_likelihood = self.sum(run)
        return moments, float(log_likelihood[0])

    def context_moments(
        self, front_end: FrontEnd, alignments: Alignments, phones: int, transforms: SpeakerTransforms | None = None
    ) -> tuple[IntArray, FloatArray]:
        """The contexts that occur, and the moments of each one's states: (contexts, STATES, row of moments)."""
        shape = (max(phones, 4),) * 4
        keys = np.unique(np.ravel_multi_index(alignments.contexts.T, shape))

        def run(shard: Shard) -> tuple[IntArray, FloatArray]:
            own = alignments[shard.rows]
            seen, rows = np.unique(np.ravel_multi_index(own.contexts.T, shape), return_inverse=True)
            groups = own.by_frame(rows[:, None] * STATES + np.arange(STATES), shard.cepstra.lengths)
            return np.searchsorted(keys, seen), accumulate_by(
                shard.features(front_end, transforms), groups, len(seen) * STATES
            )

        moments = np.zeros((len(keys), STATES, 1 + 2 * len(front_end.projection)))
        for rows, part in self.map(run):
            moments[rows] += part.reshape(-1, *moments.shape[1:])
        return np.column_stack(np.unravel_index(keys, shape)), moments


def loop_probabilities(hmms: Hmms, alignments: Alignments) -> FloatArray:
    pdfs = hmms.pdfs(alignments.contexts).ravel()
    visits = np.bincount(pdfs, minlength=hmms.num_pdfs)
    frames = np.bincount(pdfs, alignments.durations.ravel(), hmms.num_pdfs)
    return (frames - visits + 3) / (frames + 4)  # as if one more visit had lasted four frames
