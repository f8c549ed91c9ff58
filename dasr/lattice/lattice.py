"""The lattice: one type for words and for phones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, gather, kernel, offsets_of

DECIMALS = 4


@dataclass(frozen=True, slots=True)
class Weights:
    """Paths rank by `acoustic_scale * acoustic + graph - insertion_penalty * tokens`."""

    acoustic_scale: float
    insertion_penalty: float = 0.0

    @property
    def in_range(self) -> bool:
        """False for what no recogniser uses, and for NaN."""
        return 1e-6 <= self.acoustic_scale <= 1e6 and abs(self.insertion_penalty) <= 1e6


@dataclass(frozen=True, eq=False)
class Lattice:
    """An acyclic acceptor in which every state lies on a path from state 0 to the last state.

    Arcs are sorted by source, and lead to higher states. Scores are unscaled natural logs.
    """

    times: IntArray  # by state, in frames
    source: IntArray
    target: IntArray
    label: IntArray  # 0: no token
    acoustic: FloatArray
    graph: FloatArray
    ids: IntArray  # each arc's transition ids, one a frame, joined in arc order
    complete: bool = True  # False where the search reached no final state, and kept partial paths

    def __post_init__(self) -> None:
        for name in ("times", "source", "target", "label", "ids", "acoustic", "graph"):
            dtype = np.float64 if name in ("acoustic", "graph") else np.int32
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))

    @classmethod
    def empty(cls, complete: bool = True) -> Self:
        """The lattice of the empty hypothesis."""
        none = np.empty(0, np.int32)
        return cls(np.zeros(1, np.int32), none, none, none, np.empty(0), np.empty(0), none, complete)

    @property
    def num_states(self) -> int:
        return len(self.times)

    @property
    def num_arcs(self) -> int:
        return len(self.source)

    @property
    def num_frames(self) -> int:
        return int(self.times[-1])

    @cached_property
    def arc_offsets(self) -> IntArray:
        return offsets_of(np.bincount(self.source, minlength=self.num_states))

    @cached_property
    def durations(self) -> IntArray:
        return self.times[self.target] - self.times[self.source]

    @cached_property
    def id_offsets(self) -> IntArray:
        return offsets_of(self.durations)

    def ids_of(self, arcs: IntArray) -> IntArray:
        return gather(self.ids, self.id_offsets[arcs], self.durations[arcs])

    def tokens(self, arcs: IntArray) -> IntArray:
        labels = self.label[arcs]
        return labels[labels > 0]

    def scores(self, weights: Weights) -> FloatArray:
        return weights.acoustic_scale * self.acoustic + self.graph - weights.insertion_penalty * (self.label > 0)

    def rebuilt(self, arcs: IntArray, source: IntArray, target: IntArray, times: IntArray) -> Self:
        """Copies of `arcs` between new states. `source` must be sorted."""
        scores = self.acoustic[arcs], self.graph[arcs]
        return type(self)(times, source, target, self.label[arcs], *scores, self.ids_of(arcs), self.complete)

    def rounded(self) -> Self:
        """With the scores that text formats hold, so that other tools see the same ties as we do."""
        return replace(self, acoustic=self.acoustic.round(DECIMALS), graph=self.graph.round(DECIMALS))

    def sweep(
        self, scores: FloatArray, backward: bool = False, total: bool = False, origins: IntArray | None = None
    ) -> FloatArray:
        """The best score, or with `total` the log-sum, of the paths from the start to each state.

        With `backward`, of the paths from each state to the end. `origins` stand in for the start, or the end.
        """
        into = np.full(self.num_states, -np.inf)
        into[-backward if origins is None else origins] = 0
        tails, heads = (self.target, self.source) if backward else (self.source, self.target)
        _sweep(tails, heads, scores, backward, total, into)
        return into


@kernel
def _sweep(tails: IntArray, heads: IntArray, scores: FloatArray, backward: bool, total: bool, into: FloatArray) -> None:
    for step in range(len(scores)):
        arc = len(scores) - 1 - step if backward else step
        old, new = into[heads[arc]], into[tails[arc]] + scores[arc]
        best = max(old, new)
        into[heads[arc]] = best + np.log1p(np.exp(-abs(old - new))) if total else best
