"""From arcs of single frames to arcs of whole tokens."""

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, kernel
from dasr.lattice.lattice import Lattice


def align_tokens(lattice: Lattice, closes: BoolArray, repeats: BoolArray) -> Lattice:
    """Joins arcs so that each spans exactly one token, or one silence with label 0.

    Arcs must last a frame at most, and a token's label must lie after the last frame of the token before it. By
    transition id, `closes` marks a token's last HMM state and `repeats` marks self-loops.
    """
    if not lattice.num_arcs:
        return lattice
    ids = np.zeros(lattice.num_arcs, np.int32)
    ids[lattice.durations > 0] = lattice.ids
    # Whatever follows the last frame joins the last token.
    ends = closes[ids] & (lattice.times[lattice.target] < lattice.num_frames)
    source, target, label, acoustic, graph, frames = _join(
        lattice.arc_offsets, lattice.target, lattice.label, lattice.acoustic, lattice.graph, ids, ends, repeats[ids]
    )
    kept = np.zeros(lattice.num_states, bool)
    kept[0] = kept[target] = True
    numbers = np.cumsum(kept) - 1
    return Lattice(
        lattice.times[kept], numbers[source], numbers[target], label, acoustic, graph, frames, lattice.complete
    )


@kernel
def _join(
    offsets: IntArray,
    target: IntArray,
    label: IntArray,
    acoustic: FloatArray,
    graph: FloatArray,
    ids: IntArray,
    ends: BoolArray,
    repeats: BoolArray,
) -> tuple[IntArray, IntArray, IntArray, FloatArray, FloatArray, IntArray]:
    """Walks depth first from each boundary to the next ones."""
    last = len(offsets) - 2
    boundary = np.full(last + 1, 0)
    boundary[0] = 1
    path, stack = np.full(last + 1, 0), [(0, 0)][:0]
    sources, targets, labels, frames = [0][:0], [0][:0], [0][:0], [ids[0]][:0]
    acoustics, graphs = [0.0][:0], [0.0][:0]
    for start in range(last):
        if not boundary[start]:
            continue
        for arc in range(offsets[start], offsets[start + 1]):
            if not repeats[arc]:
                stack.append((arc, 0))
        while len(stack):
            arc, depth = stack.pop()
            path[depth] = arc
            state = target[arc]
            finished = state == last
            for following in range(offsets[state], offsets[state + 1]):
                if ends[arc] and not repeats[following]:
                    finished = True
                else:
                    stack.append((following, depth + 1))
            if finished:
                boundary[state] = 1
                token, acoustic_sum, graph_sum = 0, 0.0, 0.0
                for step in range(depth + 1):
                    arc = path[step]
                    token = max(token, label[arc])
                    acoustic_sum += acoustic[arc]
                    graph_sum += graph[arc]
                    if ids[arc]:
                        frames.append(ids[arc])
                sources.append(start)
                targets.append(np.int64(state))  # type: ignore[arg-type]
                labels.append(token)
                acoustics.append(acoustic_sum)
                graphs.append(graph_sum)
    return (
        np.array(sources),
        np.array(targets),
        np.array(labels),
        np.array(acoustics),
        np.array(graphs),
        np.array(frames),
    )
