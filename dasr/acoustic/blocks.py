"""A block of training speech: its shards, and what a process keeps of them from one pass to the next."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dasr.acoustic.interface import SpeakerTransforms
from dasr.acoustic.visits import Visits
from dasr.core.arrays import FloatArray, IntArray
from dasr.core.shared import Shared
from dasr.features.cepstra import Cepstra
from dasr.features.front_end import FrontEnd
from dasr.lang.lexicon import Lexicon
from dasr.search.alignment import Alignments
from dasr.search.hmm import Hmms
from dasr.search.transcript_graph import TranscriptGraphs, compile_transcripts

KEPT_BLOCKS = 2  # in each process; the others make their features and graphs again at each pass


@dataclass(eq=False)
class Shard:
    rows: slice  # its utterances, in the whole set
    frames: slice  # its frames, in its block
    cepstra: Cepstra
    transcripts: Sequence[IntArray]
    lexicon: Lexicon
    keeps: bool = False
    _graphs: TranscriptGraphs | None = None

    def graphs(self) -> TranscriptGraphs:
        graphs = self._graphs or compile_transcripts(self.transcripts, self.lexicon)
        self._graphs = graphs if self.keeps else None
        return graphs


class Features:
    """A block's. Each shard's are made by the first thread that needs them."""

    def __init__(self, shards: list[Shard], front_end: FrontEnd, transforms: SpeakerTransforms | None) -> None:
        self.front_end, self.transforms = front_end, transforms
        self._array = np.empty((shards[-1].frames.stop, len(front_end.projection)), np.float32)
        self._unmade = {shard: threading.Lock() for shard in shards}

    def of(self, shard: Shard) -> FloatArray:
        if lock := self._unmade.get(shard):
            with lock:
                if shard in self._unmade:
                    matrices = self.transforms.matrices if self.transforms else None
                    self.front_end.apply(shard.cepstra, matrices, self._array[shard.frames])
                    del self._unmade[shard]
        return self._array[shard.frames]

    def whole(self) -> FloatArray:
        for waits in (False, True):
            for shard, lock in self._unmade.copy().items():
                if waits or not lock.locked():
                    self.of(shard)
        return self._array


@dataclass(eq=False)
class Room(Shared):
    """For a training set's blocks, in one process."""

    left: int = KEPT_BLOCKS


@dataclass(eq=False)
class Block(Shared):
    rows: slice
    lengths: IntArray
    shards: list[Shard]
    room: Room
    _features: Features | None = None
    _visits: tuple[Alignments, Hmms, Visits] | None = None
    _lock: Any = field(default_factory=threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.rows, self.lengths, self.shards, self.room)

    def features(self, front_end: FrontEnd, transforms: SpeakerTransforms | None) -> Features:
        with self._lock:
            if not self.shards[0].keeps and self.room.left > 0:
                self.room.left -= 1
                for shard in self.shards:
                    shard.keeps = True
            features = self._features
            if not (features and features.front_end is front_end and features.transforms is transforms):
                features = Features(self.shards, front_end, transforms)
            self._features = features if self.shards[0].keeps else None
            return features

    def visits(self, alignments: Alignments, hmms: Hmms) -> Visits:
        """`alignments` are the whole set's."""
        with self._lock:
            if not (self._visits and self._visits[0] is alignments and self._visits[1] is hmms):
                self._visits = alignments, hmms, Visits.of(alignments[self.rows], hmms, self.lengths)
            return self._visits[2]
