"""Transcribed speech in blocks of shards, and the passes over it that training is made of.

Shards depend on the data alone, and are summed in order, so no result depends on the number of jobs.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from dasr.acoustic.blocks import Block, Features, Room, Shard
from dasr.acoustic.estimation import accumulate_by
from dasr.acoustic.interface import SpeakerTransforms
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.visits import Visits
from dasr.core.arrays import FloatArray, IntArray, offsets_of, runs
from dasr.core.executor import Executor
from dasr.features.cepstra import Cepstra
from dasr.features.front_end import FrontEnd
from dasr.lang.lexicon import Lexicon
from dasr.search.aligner import align
from dasr.search.alignment import Alignments
from dasr.search.hmm import ABSENT, Hmms

SHARDS = 64  # if that keeps each between the two sizes below
SHARD_FRAMES = 8_000, 32_000
BLOCK_FRAMES = 2_000_000  # whose features are held at a time (320 MB)

Result = TypeVar("Result")


class TrainingSet:
    def __init__(self, cepstra: Cepstra, transcripts: Sequence[IntArray], lexicon: Lexicon, executor: Executor) -> None:
        self.cepstra, self.transcripts, self.lexicon, self.executor = cepstra, transcripts, lexicon, executor
        self.frames = int(cepstra.lengths.sum())
        room = Room()
        self._blocks = [self._block(rows, room) for rows in runs(cepstra.lengths, BLOCK_FRAMES)]

    def _block(self, rows: slice, room: Room) -> Block:
        shards, lengths = [], self.cepstra.lengths[rows]
        offsets = offsets_of(lengths)
        for run in runs(lengths, int(np.clip(self.frames // SHARDS, *SHARD_FRAMES))):
            own, frames = slice(rows.start + run.start, rows.start + run.stop), slice(*offsets[[run.start, run.stop]])
            shards.append(Shard(own, frames, self.cepstra[own], self.transcripts[own], self.lexicon))
        return Block(rows, lengths, shards, room)

    def subset(self, chosen: IntArray) -> "TrainingSet":
        return TrainingSet(self.cepstra[chosen], [self.transcripts[i] for i in chosen], self.lexicon, self.executor)

    def map(
        self,
        function: Callable[[Shard, FloatArray], Result],
        front_end: FrontEnd,
        transforms: SpeakerTransforms | None = None,
    ) -> Iterator[Result]:
        """Calls `function` with each shard and its features."""

        def run(shard: Shard, features: Features) -> Result:
            return function(shard, features.of(shard))

        def jobs(block: Block) -> list[Callable[[], Result]]:
            features = block.features(front_end, transforms)
            return [partial(run, shard, features) for shard in block.shards]

        return self.executor.spread_jobs(jobs, self._blocks)

    def map_shards(self, function: Callable[[Shard], Result]) -> Iterator[Result]:
        return self.executor.spread_jobs(lambda block: [partial(function, own) for own in block.shards], self._blocks)

    def align(self, model: AcousticModel, transforms: SpeakerTransforms | None = None) -> Alignments:
        mixtures, hmms = model.gmms.mixtures, model.hmms

        def run(shard: Shard, features: FloatArray) -> Alignments:
            return align(shard.graphs(), hmms, mixtures, features, shard.cepstra.offsets)

        return Alignments.join(list(self.map(run, model.front_end, transforms)))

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
        mixtures, hmms, front_end = model.gmms.mixtures, model.hmms, model.front_end

        def run(task: Visits, scored: Features, added: Features) -> tuple[slice, FloatArray, float]:
            return task.moments(mixtures, scored.whole(), added.whole())

        def jobs(block: Block) -> list[Callable[[], tuple[slice, FloatArray, float]]]:
            scored = block.features(front_end, transforms)
            added = block.features(front_end, None) if unadapted else scored
            tasks = block.visits(alignments, hmms).tasks(mixtures, SHARD_FRAMES[0])
            return [partial(run, task, scored, added) for task in tasks]

        moments, log_likelihood = np.zeros((len(mixtures.planes), 1 + 2 * model.gmms.means.shape[1])), 0.0
        for rows, part, score in self.executor.spread_jobs(jobs, self._blocks):
            moments[rows] += part
            log_likelihood += score
        return moments, log_likelihood

    def context_moments(
        self, front_end: FrontEnd, alignments: Alignments, phones: int, transforms: SpeakerTransforms | None = None
    ) -> tuple[IntArray, FloatArray]:
        """The contexts that occur, and the moments of each one's states: (contexts, states, row of moments)."""
        shape, width = (max(phones, 4),) * 4, alignments.durations.shape[1]
        keys = np.unique(np.ravel_multi_index(alignments.contexts.T, shape))

        def run(shard: Shard, features: FloatArray) -> tuple[IntArray, FloatArray]:
            own = alignments[shard.rows]
            seen, rows = np.unique(np.ravel_multi_index(own.contexts.T, shape), return_inverse=True)
            groups = own.by_frame(rows[:, None] * width + np.arange(width), shard.cepstra.lengths)
            return np.searchsorted(keys, seen), accumulate_by(features, groups, len(seen) * width)

        moments = np.zeros((len(keys), width, 1 + 2 * len(front_end.projection)))
        for rows, part in self.map(run, front_end, transforms):
            moments[rows] += part.reshape(-1, *moments.shape[1:])
        return np.column_stack(np.unravel_index(keys, shape)), moments


def summed(parts: Iterator[tuple[FloatArray, ...]]) -> list[FloatArray]:
    totals: list[FloatArray] = [array.astype(np.float64) for array in next(parts)]
    for part in parts:
        for total, array in zip(totals, part, strict=True):
            total += array
    return totals


def loop_probabilities(hmms: Hmms, alignments: Alignments) -> FloatArray:
    pdfs = hmms.pdfs(alignments.contexts).ravel() - ABSENT
    visits, frames = (np.bincount(pdfs, w, hmms.num_pdfs + 1)[1:] for w in (None, alignments.durations.ravel()))
    return (frames - visits + 3) / (frames + 4)  # as if one more visit had lasted four frames
