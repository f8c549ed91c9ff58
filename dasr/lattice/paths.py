"""Best paths, and the posteriors of arcs and tokens."""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import pairwise

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel, offsets_of
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Lattice, Weights


def best_path(lattice: Lattice, weights: Weights) -> IntArray:
    """The arcs of the best path. Of tied arcs into a state the first wins, as in Kaldi."""
    return _backward_paths(lattice, np.arange(1, lattice.num_arcs + 1, dtype=np.int32), [weights])[0][::-1] - 1


def best_label_sequences(lattice: Lattice, labels: IntArray, grid: Sequence[Weights]) -> list[list[int]]:
    """Under each of the weights, the `labels` of the best path's arcs, without zeros."""
    backward, ends = _backward_paths(lattice, labels, grid)
    return [backward[start:stop].tolist()[::-1] for start, stop in pairwise([0, *ends.tolist()])]


def _backward_paths(lattice: Lattice, labels: IntArray, grid: Sequence[Weights]) -> tuple[IntArray, IntArray]:
    table = np.array([(weights.acoustic_scale, weights.insertion_penalty) for weights in grid], np.float64)
    arcs = lattice.source, lattice.target, lattice.label, lattice.acoustic, lattice.graph
    return _best_paths(*arcs, labels.astype(np.int32, copy=False), lattice.num_states, table)


@kernel
def _best_paths(
    source: IntArray,
    target: IntArray,
    label: IntArray,
    acoustic: FloatArray,
    graph: FloatArray,
    outputs: IntArray,
    states: int,
    grid: FloatArray,
) -> tuple[IntArray, IntArray]:
    found, ends = [0][:0], [0][:0]
    for point in range(len(grid)):
        forward, chosen = np.full(states, -np.inf), np.full(states, 0)
        forward[0] = 0
        for arc in range(len(source)):
            score = forward[source[arc]] + (
                grid[point, 0] * acoustic[arc] + graph[arc] - grid[point, 1] * (label[arc] > 0)
            )
            if score > forward[target[arc]]:
                forward[target[arc]], chosen[target[arc]] = score, arc
        state = states - 1
        while state:
            if outputs[chosen[state]]:
                found.append(outputs[chosen[state]])
            state = source[chosen[state]]
        ends.append(len(found))
    return np.array(found), np.array(ends)


def nbest_paths(lattice: Lattice, weights: Weights, count: int) -> list[IntArray]:
    """The arcs of the `count` best paths, in order. In a determinised lattice their token sequences are distinct."""
    scores = lattice.scores(weights)
    forward = lattice.sweep(scores)
    slack = forward[lattice.target] - (forward[lattice.source] + scores)
    order = np.lexsort((slack, lattice.target))
    offsets = offsets_of(np.bincount(lattice.target, minlength=lattice.num_states))
    arcs, ends = _nbest(offsets, lattice.source[order], lattice.target[order], slack[order], count)
    arcs = order[arcs]
    return [arcs[start:stop][::-1] for start, stop in pairwise([0, *ends.tolist()])]


def distinct_paths(lattice: Lattice, weights: Weights, count: int) -> tuple[Lattice, list[IntArray]]:
    """The best path of each of the `count` best token sequences, and the lattice whose arcs they are.

    That is `lattice` itself, unless one sequence has several of its best paths.
    """
    paths = nbest_paths(lattice, weights, count)
    if len({lattice.tokens(path).tobytes() for path in paths}) == len(paths):
        return lattice, paths
    scores = lattice.scores(weights)
    best, worst = lattice.sweep(scores)[-1], -lattice.sweep(-scores)[-1]
    # Determinisation goes best first, so it needs no more steps than the list has prefixes.
    steps, beam = count * (int(lattice.sweep((lattice.label > 0).astype(float))[-1]) + 1), 1.0
    while True:
        unambiguous = determinize(lattice, weights, beam, steps)
        paths = nbest_paths(unambiguous, weights, count)
        if beam > best - worst or (len(paths) == count and unambiguous.scores(weights)[paths[-1]].sum() > best - beam):
            return unambiguous, paths
        beam *= 2


@kernel
def _nbest(
    offsets: IntArray, source: IntArray, target: IntArray, slack: FloatArray, count: int
) -> tuple[IntArray, IntArray]:
    """Paths run backward from the end. Each state's incoming arcs are sorted by slack.

    A candidate is a found path whose arc at one position is swapped for the next best, then completed greedily.
    """
    arcs, ends = [0][:0], [0][:0]
    queue = [(0.0, 0, 0)]  # slack; where the found path starts in `arcs`; where its arc is swapped
    while len(queue) and len(ends) < count:
        total, start, swapped = heappop(queue)
        first = len(arcs)
        arc = offsets[-2]
        if len(ends):
            for position in range(start, swapped):
                arcs.append(arcs[position])
            arc = arcs[swapped] + 1
        while arc < len(source):
            if arc + 1 < offsets[target[arc] + 1]:
                heappush(queue, (total + slack[arc + 1] - slack[arc], first, len(arcs)))
            arcs.append(arc)
            arc = offsets[source[arc]] if source[arc] else len(source)
        ends.append(len(arcs))
    return np.array(arcs), np.array(ends)


def arc_posteriors(lattice: Lattice, weights: Weights, firsts: IntArray | None = None) -> FloatArray:
    """With `firsts`, `lattice` is a bundle's union."""
    scores, bounds = lattice.scores(weights), np.array([0, lattice.num_states]) if firsts is None else firsts
    forward = lattice.sweep(scores, total=True, origins=bounds[:-1])
    backward = lattice.sweep(scores, backward=True, total=True, origins=bounds[1:] - 1)
    forward -= backward[bounds[:-1]].repeat(bounds[1:] - bounds[:-1])
    return np.exp(forward[lattice.source] + scores + backward[lattice.target])


def token_posteriors(lattice: Lattice, weights: Weights) -> FloatArray:
    """For each arc, the posterior probability that its token is being spoken at its middle frame."""
    posteriors = arc_posteriors(lattice, weights)
    lane = lattice.label.astype(np.int64) * (lattice.num_frames + 1)  # each token has its own time line
    starts, stops = lane + lattice.times[lattice.source], lane + lattice.times[lattice.target]
    events = np.concatenate([starts, stops])
    order = np.argsort(events)
    running = np.cumsum(np.concatenate([posteriors, -posteriors])[order])
    return running[np.searchsorted(events[order], (starts + stops) // 2, "right") - 1].clip(0, 1)
