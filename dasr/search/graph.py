"""The decoding graph, laid out for the search."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dasr.core.arrays import FloatArray, IntArray, offsets_of, ranges
from dasr.core.stored import Stored
from dasr.search.fst import Fst

HOT_ARC = np.dtype([("target", "<u4"), ("pdf", "<u4"), ("cost", "<f4")])  # all that the search reads of an arc
MOST_COPIED = 6  # an epsilon arc is replaced by copies of the arcs that follow it, if they are this few


class Labels(NamedTuple):
    """What each input label of a composed graph means: an HMM state, a word, or neither."""

    ids: IntArray  # the transition id that enters the state, or 0
    pdfs: IntArray
    words: IntArray


class Arcs(NamedTuple):
    source: IntArray
    target: IntArray
    ids: IntArray  # 0: the arc takes no frame
    pdfs: IntArray
    words: IntArray
    costs: FloatArray

    def take(self, chosen: IntArray | NDArray[np.bool_]) -> "Arcs":
        columns: list[Any] = [column[chosen] for column in self]
        return Arcs(*columns)

    def __add__(self, other: "Arcs") -> "Arcs":  # type: ignore[override]
        columns: list[Any] = [np.concatenate(pair) for pair in zip(self, other, strict=True)]
        return Arcs(*columns)


@dataclass(frozen=True, eq=False)
class Graph(Stored):
    """Costs are negated natural logs. Arcs that take no frame must form no cycle."""

    start: int
    # State s has emitting arcs from bounds[2s], and epsilon arcs from bounds[2s + 1] to bounds[2s + 2].
    bounds: IntArray
    arcs: NDArray[np.void]
    ids: IntArray
    words: IntArray
    finals: FloatArray
    depths: IntArray  # by state: the longest epsilon path into it

    @classmethod
    def of(cls, start: int, finals: FloatArray, arcs: Arcs) -> Self:
        keys = 2 * arcs.source.astype(np.int64) + (arcs.ids == 0)
        arcs = arcs.take(np.argsort(keys, kind="stable"))
        hot = np.empty(len(keys), HOT_ARC)
        hot["target"], hot["pdf"], hot["cost"] = arcs.target, arcs.pdfs, arcs.costs
        depths = np.zeros(len(finals), np.uint8)
        source, target = arcs.source[arcs.ids == 0], arcs.target[arcs.ids == 0]
        while (depths[target] <= depths[source]).any():
            np.maximum.at(depths, target, depths[source] + 1)
        bounds = offsets_of(np.bincount(keys, minlength=2 * len(finals))).astype(np.uint32)
        return cls(
            start,
            bounds,
            hot,
            arcs.ids.astype(np.int32),
            arcs.words.astype(np.int32),
            finals.astype(np.float32),
            depths,
        )


def expand_hmm_states(fst: Fst, labels: Labels, visit: FloatArray, loop: FloatArray) -> Graph:
    """Gives each HMM state a graph state with a self-loop, which the state's first frame leads into.

    By pdf, `visit` is the score of entering a state, and `loop` that of each later frame.
    """
    visit, loop = visit.astype(np.float32), loop.astype(np.float32)
    inputs, count = fst.arcs["input"], len(fst.finals)
    ids, pdfs, words = (column.astype(np.int32)[inputs] for column in labels)
    target, costs = fst.arcs["target"].copy(), fst.arcs["cost"].copy()
    emitting = np.flatnonzero(ids)
    keys = target[emitting].astype(np.int64) * len(labels.ids) + inputs[emitting]
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    firsts = emitting[firsts]
    states, none = np.arange(count, count + len(firsts), dtype=np.int32), np.zeros(len(firsts), np.int32)
    exits = Arcs(states, target[firsts], none, none, none, none.astype(np.float32))
    loops = Arcs(states, states, (ids[firsts] - 1) | 1, pdfs[firsts], none, -loop[pdfs[firsts]])
    target[emitting] = states[numbers]
    costs[emitting] -= visit[pdfs[emitting]]

    arcs = Arcs(fst.sources, target, ids, pdfs, words, costs) + exits
    start, finals = fst.start, np.append(fst.finals, np.full(len(states), np.inf, np.float32))
    for bypassed in (arcs.source >= count, None):  # the exits, then what is left of the other epsilons
        arcs = _bypass_epsilons(arcs, finals, bypassed, MOST_COPIED)
        arcs = _reachable(arcs, start, len(finals))
    arcs = loops + arcs
    used = np.zeros(len(finals), bool)
    used[start] = used[arcs.target] = True
    numbers = (np.cumsum(used) - 1).astype(np.int32)
    arcs = arcs._replace(source=numbers[arcs.source], target=numbers[arcs.target])
    return Graph.of(int(numbers[start]), finals[used], arcs)


def without_epsilons(graph: Graph) -> tuple[Arcs, FloatArray]:
    """The arcs and final costs of an equal graph in which every arc takes a frame."""
    sources = np.repeat(np.arange(len(graph.finals), dtype=np.int32), np.diff(graph.bounds[::2]))
    targets, pdfs = (graph.arcs[name].astype(np.int32) for name in ("target", "pdf"))
    arcs, finals = Arcs(sources, targets, graph.ids, pdfs, graph.words, graph.arcs["cost"]), graph.finals.copy()
    while not arcs.ids.all():
        arcs = _reachable(_bypass_epsilons(arcs, finals, None, np.inf), graph.start, len(finals))
    return arcs, finals


def _bypass_epsilons(arcs: Arcs, finals: FloatArray, among: NDArray[np.bool_] | None, most_copied: float) -> Arcs:
    """Each epsilon arc costs the search a token. Updates `finals` in place."""
    order = np.argsort(arcs.source, kind="stable")
    fan_out, fan_in = (np.bincount(ends, minlength=len(finals)) for ends in (arcs.source, arcs.target))
    chosen = (arcs.ids == 0) & ((fan_out <= most_copied) | (fan_in == 1))[arcs.target]
    if among is not None:
        chosen &= among
    first = arcs.take(chosen)
    np.minimum.at(finals, first.source, first.costs + finals[first.target])  # a word's label never leads to an end
    counts = fan_out[first.target]
    second = arcs.take(order[ranges(offsets_of(fan_out)[first.target], counts)])
    source, words, costs = first.source.repeat(counts), first.words.repeat(counts), first.costs.repeat(counts)
    return arcs.take(~chosen) + second._replace(source=source, words=second.words + words, costs=second.costs + costs)


def _reachable(arcs: Arcs, start: int, states: int) -> Arcs:
    while True:
        entered = np.zeros(states, bool)
        entered[start] = entered[arcs.target] = True
        if entered[arcs.source].all():
            return arcs
        arcs = arcs.take(entered[arcs.source])
