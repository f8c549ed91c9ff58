"""Many lattices in one set of arrays, so that one call reads, prunes or writes them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from dasr.core.arrays import IntArray, offsets_of
from dasr.lattice.lattice import Lattice, Weights


@dataclass(frozen=True, eq=False)
class Bundle:
    """`union` holds the lattices side by side, unconnected. Lattice `i` has the states `firsts[i]:firsts[i + 1]`."""

    keys: list[str]
    union: Lattice
    firsts: IntArray
    weights: Weights | None = None  # where they are known
    file: str = ""  # where they were read, for messages

    @classmethod
    def of(cls, entries: Iterable[tuple[str, Lattice]], weights: Weights | None = None, file: str = "") -> Self:
        """There must be at least one."""
        keys, lattices = zip(*entries, strict=True)
        firsts = offsets_of([lattice.num_states for lattice in lattices])
        rows = (
            (x.times, x.source + first, x.target + first, x.label, x.acoustic, x.graph, x.ids)
            for x, first in zip(lattices, firsts.tolist(), strict=False)
        )
        times, source, target, label, acoustic, graph, ids = map(np.concatenate, zip(*rows, strict=True))
        return cls(list(keys), Lattice(times, source, target, label, acoustic, graph, ids), firsts, weights, file)

    @cached_property
    def arc_offsets(self) -> IntArray:
        """By lattice."""
        return np.searchsorted(self.union.source, self.firsts.astype(np.int32))

    @cached_property
    def own_states(self) -> tuple[IntArray, IntArray]:
        """Each arc's source and target, as its own lattice numbers them."""
        shift = np.repeat(self.firsts[:-1].astype(np.int32), np.diff(self.arc_offsets))
        return self.union.source - shift, self.union.target - shift

    def __iter__(self) -> Iterator[tuple[str, Lattice]]:
        union, (source, target) = self.union, self.own_states
        bounds = np.column_stack([self.firsts, self.arc_offsets, union.id_offsets[self.arc_offsets]]).tolist()
        for key, (starts, stops) in zip(self.keys, pairwise(bounds), strict=True):
            states, arcs, ids = map(slice, starts, stops)
            columns = union.label[arcs], union.acoustic[arcs], union.graph[arcs]
            yield key, Lattice(union.times[states], source[arcs], target[arcs], *columns, union.ids[ids])
