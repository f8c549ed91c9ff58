"""Transcribed speech in blocks of shards, and the passes over it that training is made of.

Shards depend on the data alone, and are summed in order, so no result depends on the number of jobs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import TypeVar

import numpy as np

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
from dasr.search.transcript_graph import TranscriptGraphs, compile_transcripts

SHARDS = 64  # if that keeps each between the two sizes below
SHARD_FRAMES = 8_000, 32_000
BLOCK_FRAMES = 2_000_000  # whose features are held at a time (320 MB)
CACHED_BLOCKS = 2  # these keep their features and graphs; later ones make them again at each pass

Result = TypeVar("Result")


@dataclass(eq=False)
class Shard:
    rows: slice  # its utterances, in the whole set
    frames: slice  # its frames, in its block
    cepstra: Cepstra
    graphs: Callable[[], TranscriptGraphs]


@dataclass(eq=False)
class Block:
    rows: slice
    shards: list[Shard]
    may_cache: bool
    features: tuple[FrontEnd, SpeakerTransforms | None, FloatArray] | None = None
    visits: tuple[Alignments, IntArray, Visits] | None = None  # for these alignments, and this tree's nodes


class TrainingSet:
    def __init__(self, cepstra: Cepstra, transcripts: Sequence[IntArray], lexicon: Lexicon, executor: Executor) -> None:
        self.cepstra, self.transcripts, self.lexicon, self.executor = cepstra, transcripts, lexicon, executor
        self.frames = int(cepstra.lengths.sum())
        self._blocks = [
            self._block(rows, number < CACHED_BLOCKS) for number, rows in enumerate(runs(cepstra.lengths, BLOCK_FRAMES))
        ]

    def _block(self, rows: slice, may_cache: bool) -> Block:
        shards, offsets = [], offsets_of(self.cepstra.lengths[rows])
        for run in runs(self.cepstra.lengths[rows], int(np.clip(self.frames // SHARDS, *SHARD_FRAMES))):
            own, frames = slice(rows.start + run.start, rows.start + run.stop), slice(*offsets[[run.start, run.stop]])
            graphs = partial(compile_transcripts, self.transcripts[own], self.lexicon)
            shards.append(Shard(own, frames, self.cepstra[own], cache(graphs) if may_cache else graphs))
        return Block(rows, shards, may_cache)

    def subset(self, chosen: IntArray) -> "TrainingSet":
        return TrainingSet(self.cepstra[chosen], [self.transcripts[i] for i in chosen], self.lexicon, self.executor)

    def _features(self, block: Block, front_end: FrontEnd, transforms: SpeakerTransforms | None) -> FloatArray:
        if block.features and block.features[0] is front_end and block.features[1] is transforms:
            return block.features[2]
        block.features = None
        features = np.empty((block.shards[-1].frames.stop, len(front_end.projection)), np.float32)
        matrices = transforms.matrices if transforms else None
        list(self.executor.map(lambda s: front_end.apply(s.cepstra, matrices, features[s.frames]), block.shards))
        if block.may_cache:
            block.features = front_end, transforms, features
        return features

    def map(
        self,
        function: Callable[[Shard, FloatArray], Result],
        front_end: FrontEnd,
        transforms: SpeakerTransforms | None = None,
    ) -> Iterator[Result]:
        """Calls `function` with each shard and its features."""

        def of_block(block: Block) -> Iterator[Result]:
            features = self._features(block, front_end, transforms)
            return self.executor.map(lambda shard: function(shard, features[shard.frames]), block.shards)

        return chain.from_iterable(map(of_block, self._blocks))

    def sum(
        self, function: Callable[[Shard, FloatArray], tuple[FloatArray, ...]], front_end: FrontEnd
    ) -> list[FloatArray]:
        parts = self.map(function, front_end)
        totals: list[FloatArray] = [array.astype(np.float64) for array in next(parts)]
        for part in parts:
            for total, array in zip(totals, part, strict=True):
                total += array
        return totals

    def align(self, model: AcousticModel, transforms: SpeakerTransforms | None = None) -> Alignments:
        mixtures = model.gmms.mixtures

        def run(shard: Shard, features: FloatArray) -> Alignments:
            return align(shard.graphs(), model.hmms, mixtures, features, shard.cepstra.offsets)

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
        mixtures, hmms = model.gmms.mixtures, model.hmms

        def of_block(block: Block) -> Iterator[tuple[slice, FloatArray, float]]:
            if not (block.visits and block.visits[0] is alignments and block.visits[1] is hmms.children):
                visits = Visits.of(alignments[block.rows], hmms, self.cepstra.lengths[block.rows])
                block.visits = alignments, hmms.children, visits
            scored = self._features(block, model.front_end, transforms)
            summed = self._features(block, model.front_end, None) if unadapted else scored
            tasks = block.visits[2].tasks(mixtures, SHARD_FRAMES[0])
            return self.executor.map(lambda task: task.moments(mixtures, scored, summed), tasks)

        moments, log_likelihood = np.zeros((len(mixtures.planes), 1 + 2 * model.gmms.means.shape[1])), 0.0
        for rows, part, score in chain.from_iterable(map(of_block, self._blocks)):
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


def loop_probabilities(hmms: Hmms, alignments: Alignments) -> FloatArray:
    pdfs = hmms.pdfs(alignments.contexts).ravel() - ABSENT
    visits, frames = (np.bincount(pdfs, w, hmms.num_pdfs + 1)[1:] for w in (None, alignments.durations.ravel()))
    return (frames - visits + 3) / (frames + 4)  # as if one more visit had lasted four frames
