"""Pruned determinisation: one path, the best, for each token sequence.

This is the subset construction, best first, but the result is made of the input's own arcs: each member of a subset
remembers the arc by which it was best reached. So no strings or weights are pushed, and times and scores stay in place.

All costs are slacks, a path's distance from the best path. A subset keeps only the members within the beam, and joins
an earlier subset that has the same members, at the same relative slacks, as far as its own remaining beam can see.
Every sequence within the beam therefore keeps its best path.
"""

from heapq import heappop, heappush

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.lattice.lattice import Lattice, Weights

TOLERANCE = 1e-3  # relative slacks this close are the same
NONE = -1


def determinize(lattice: Lattice, weights: Weights, beam: float = np.inf, most_tokens: int = 2**40) -> Lattice:
    """Stops, in effect narrowing the beam, when it has `most_tokens` labelled transitions and the best path."""
    if not lattice.num_arcs:
        return lattice
    scores = lattice.scores(weights)
    backward = lattice.sweep(scores, backward=True)
    slack = np.maximum(backward[lattice.source] - (scores + backward[lattice.target]), 0)
    labels = int(lattice.label.max()) + 1
    state, source, target, arc = _determinize(
        lattice.arc_offsets, lattice.target, lattice.label, slack, labels, float(beam), most_tokens
    )
    order = np.argsort(state, kind="stable")  # copies of one state are unconnected, so this is topological
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order))
    source, target = numbers[source], numbers[target]
    arcs = np.argsort(source, kind="stable")
    return lattice.rebuilt(arc[arcs], source[arcs], target[arcs], lattice.times[state[order]])


@kernel
def _determinize(
    offsets: IntArray, target: IntArray, label: IntArray, slack: FloatArray, labels: int, beam: float, most_tokens: int
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Returns the input state that each output state copies, and each output arc's source, target and input arc."""
    states = len(offsets) - 1
    # A node is an input state within one subset's closure. Its way in is a link: a source node and an input arc.
    # Only the nodes at which a subset is entered have several, in a chain.
    node_state, node_link = [0], [NONE]
    link_node, link_arc, link_next = [NONE], [NONE], [NONE]
    # An exit is a labelled arc out of a closure. Those with the same label form a chain: a subset to be.
    exit_node, exit_arc, exit_slack, exit_next = [NONE], [NONE], [0.0], [NONE]
    # A subset's members: their states, slacks above its best member, and entry nodes.
    member_state, member_slack, member_node, subset_offsets = [0], [0.0], [NONE], [1]
    subset_next = [NONE][:0]
    finals = [NONE][:0]

    subsets_at = np.full(states, NONE)  # chains of subsets, by their best member
    seen, way_node, way_arc = np.full(states, NONE), np.full(states, NONE), np.full(states, NONE)
    entered, node_at, cost = np.full(states, NONE), np.full(states, NONE), np.full(states, 0.0)
    label_seen, label_chain, label_slack = np.full(labels, NONE), np.full(labels, NONE), np.full(labels, 0.0)
    queue = [(0.0, 0)]
    frontier, found = [0][:0], [0][:0]
    turn, least_final = 0, np.inf
    while len(queue) and (turn < most_tokens or least_final > TOLERANCE / 1000):
        best, chain = heappop(queue)
        chain = -chain  # the newest first among ties, which reaches an end soonest
        turn += 1

        anchor = states
        while chain != NONE:
            state = target[exit_arc[chain]] if exit_arc[chain] != NONE else 0
            if seen[state] != turn or exit_slack[chain] <= cost[state]:
                if seen[state] != turn:
                    heappush(frontier, state)
                seen[state], entered[state], cost[state] = turn, turn, exit_slack[chain]
                way_node[state], way_arc[state] = exit_node[chain], exit_arc[chain]
            if exit_slack[chain] == best:
                anchor = min(anchor, state)
            chain = exit_next[chain]

        subset = subsets_at[anchor]
        while subset != NONE:
            matches = 0
            for member in range(subset_offsets[subset], subset_offsets[subset + 1]):
                state = member_state[member]
                if seen[state] == turn and abs(cost[state] - best - member_slack[member]) < TOLERANCE:
                    matches += 1
                elif seen[state] == turn or best + member_slack[member] < beam - TOLERANCE:
                    matches = NONE
                    break
            if matches == len(frontier):
                break
            subset = subset_next[subset]
        if subset != NONE:
            for member in range(subset_offsets[subset], subset_offsets[subset + 1]):
                state, node = member_state[member], member_node[member]
                if seen[state] == turn and node != NONE:
                    link_node.append(way_node[state])
                    link_arc.append(way_arc[state])
                    link_next.append(node_link[node])
                    node_link[node] = len(link_node) - 1
            frontier.clear()
            continue

        first_member = len(member_state)
        for state in frontier:
            member_state.append(state)
            member_slack.append(cost[state] - best)
        subset_next.append(subsets_at[anchor])
        subsets_at[anchor] = len(subset_offsets) - 1
        subset_offsets.append(len(member_state))

        while len(frontier):  # the closure over unlabelled arcs, in topological order
            state = heappop(frontier)
            node = node_at[state] = len(node_state)
            node_state.append(state)
            node_link.append(len(link_node))
            link_node.append(way_node[state])
            link_arc.append(way_arc[state])
            link_next.append(NONE)
            if state == states - 1:
                least_final = min(least_final, cost[state])
                finals.append(node)
            for arc in range(offsets[state], offsets[state + 1]):
                total, token, after = cost[state] + slack[arc], label[arc], target[arc]
                if total > beam:
                    continue
                if token:
                    if label_seen[token] != turn:
                        label_seen[token], label_chain[token], label_slack[token] = turn, NONE, total
                        found.append(np.int64(token))  # type: ignore[arg-type]
                    exit_node.append(node)
                    exit_arc.append(arc)
                    exit_slack.append(total)
                    exit_next.append(label_chain[token])
                    label_chain[token], label_slack[token] = len(exit_node) - 1, min(label_slack[token], total)
                elif seen[after] != turn or total < cost[after]:
                    if seen[after] != turn:
                        heappush(frontier, np.int64(after))  # type: ignore[misc]
                    seen[after], entered[after], cost[after] = turn, NONE, total
                    way_node[after], way_arc[after] = node, arc
        for member in range(first_member, len(member_state)):
            state = member_state[member]  # no entry if another member reaches it more cheaply
            member_node.append(node_at[state] if entered[state] == turn else NONE)
        for token in found:
            heappush(queue, (label_slack[token], -label_chain[token]))
        found.clear()

    # Keep what leads to the end. All the final nodes become output state 0.
    number = np.full(len(node_state), NONE)
    copied, sources, targets, arcs = [states - 1], [0][:0], [0][:0], [0][:0]
    for node in finals:
        number[node] = 0
    while len(finals):
        node = finals.pop()
        link = node_link[node]
        while link != NONE:
            before = link_node[link]
            if before != NONE:
                if number[before] == NONE:
                    number[before] = len(copied)
                    copied.append(node_state[before])
                    finals.append(before)
                sources.append(number[before])
                targets.append(number[node])
                arcs.append(link_arc[link])
            link = link_next[link]
    return np.array(copied), np.array(sources), np.array(targets), np.array(arcs)
