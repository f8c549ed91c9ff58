"""Confusion networks and minimum-Bayes-risk decoding, by the recursion of Xu, Povey, Mangu and Zhu (2011).

All paths are aligned at once to a hypothesis, which has an empty bin before, between and after its tokens. Taking each
bin's likeliest token then lowers a bound on the expected edit distance, and that is repeated until nothing changes.
Times play no part in it, so it serves lattices that have none.
"""

from typing import NamedTuple

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, vector_kernel
from dasr.core.errors import UserError
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.paths import best_path

MOST_ROUNDS = 100
OUTSIDE = 1e-5  # added to the cost of a token that takes no bin, so that ties favour the empty bins
TIE = 1e-9  # so that rounding does not choose between equal alignments
USUAL_CELLS = 1 << 24  # arcs times bins; a larger lattice is aligned in pieces, cut where all its paths meet
MOST_CELLS = 1 << 28
_TAKES, _INSERTS, _SKIPS = range(3)


class Network(NamedTuple):
    """A row for each token of each bin, in the order of the bins. What a bin's rows leave of 1 is "no token"."""

    hypothesis: IntArray  # by bin: a label, or 0
    bin: IntArray
    label: IntArray
    posterior: FloatArray
    arc: IntArray  # the one that gives the row most of its posterior

    @property
    def chosen(self) -> IntArray:
        """The rows of the hypothesis's tokens."""
        return (self.label == self.hypothesis[self.bin]).nonzero()[0]


def confusion_network(lattice: Lattice, weights: Weights, mbr: bool = True) -> Network:
    """Around the hypothesis of least risk, or else around the best path, whose arcs then stand for their rows."""
    scores = lattice.scores(weights)
    forward = lattice.sweep(scores, total=True)
    shares = np.exp(forward[lattice.source] + scores - forward[lattice.target])
    path = best_path(lattice, weights)
    path = path[lattice.label[path] > 0]
    network = _network(lattice, shares, path, 0, lattice.num_arcs, MOST_ROUNDS if mbr else 0)
    if not mbr:
        network.arc[network.chosen] = path
    return network


def _network(lattice: Lattice, shares: FloatArray, path: IntArray, first: int, stop: int, rounds: int) -> Network:
    """Of the arcs `first:stop`, which lie between two states that every path visits."""
    arcs, tokens = slice(first, stop), lattice.label[path[(first <= path) & (path < stop)]]
    source, target = lattice.source[arcs], lattice.target[arcs]
    cells = (stop - first) * (2 * len(tokens) + 2)
    if cells > USUAL_CELLS and len(
        cuts := first + 1 + np.flatnonzero(np.maximum.accumulate(target)[:-1] <= source[1:])
    ):
        cut = int(cuts[np.abs(cuts - (first + stop) // 2).argmin()])
        left, right = (_network(lattice, shares, path, *span, rounds) for span in ((first, cut), (cut, stop)))
        pairs = zip(left, right._replace(bin=right.bin + len(left.hypothesis)), strict=True)
        return Network._make(map(np.concatenate, pairs))
    if cells > MOST_CELLS:
        raise UserError(f"its {stop - first} arcs are too many to align with {len(tokens)} tokens. Prune it first.")
    base = source[:1]
    hypothesis, bins, posterior, arc = _decode(
        source - base, target - base, lattice.label[arcs], shares[arcs], tokens, rounds
    )
    return Network(hypothesis, bins, lattice.label[arc + first], posterior, arc + first)


@vector_kernel
def _decode(
    source: IntArray, target: IntArray, label: IntArray, shares: FloatArray, tokens: IntArray, rounds: int
) -> tuple[IntArray, IntArray, FloatArray, IntArray]:
    """`shares` is each arc's part of the probability that reaches its target."""
    states = 1
    for state in target:
        states = max(states, state + 1)
    while True:
        size = 2 * len(tokens) + 1
        hypothesis = np.zeros(size, np.int32)
        for i in range(len(tokens)):
            hypothesis[2 * i + 1] = tokens[i]

        # risk[s, q]: the expected edits between the paths into state s and the first q bins.
        risk, moves = np.zeros((states, size + 1)), np.empty((len(source), size + 1), np.uint8)
        filled = np.zeros(size)  # the cost of skipping each bin
        for q in range(size):
            filled[q] = hypothesis[q] != 0
            risk[0, q + 1] = risk[0, q] + filled[q]
        uses, edits = np.empty(size), np.empty(size + 1)
        for arc in range(len(source)):  # in separate loops, so that all but one vectorise
            before, after, token, share = np.uint32(source[arc]), np.uint32(target[arc]), label[arc], shares[arc]
            outside = (1 + OUTSIDE) * (token != 0)
            for q in range(size):
                uses[q] = min(risk[before, q] + (token != hypothesis[q]), risk[before, q + 1] + outside)
            edits[0] = least = risk[before, 0] + outside
            for q in range(size):
                edits[q + 1] = least = min(uses[q], least + filled[q])
            for q in range(size):
                inserts = uses[q] < risk[before, q] + (token != hypothesis[q]) - TIE
                moves[arc, q + 1] = max(_INSERTS * inserts, _SKIPS * (edits[q + 1] < uses[q] - TIE))
            for q in range(size + 1):
                risk[after, q] += share * edits[q]

        # Probability flows back along those moves. Each bin's rows form a chain.
        flow, heads = np.zeros((states, size + 1)), np.full(size, -1)
        lowest, highest = np.full(states, size), np.zeros(states, np.int64)  # the band of each state's flow
        flow[states - 1, size], highest[states - 1] = 1, size
        arcs, nexts, totals, peaks = [0][:0], [0][:0], [0.0][:0], [0.0][:0]
        for i in range(len(tokens)):  # so that the hypothesis has its rows, even if no probability reaches them
            heads[2 * i + 1] = len(arcs)
            arcs.append(-1)
            nexts.append(-1)
            totals.append(0.0)
            peaks.append(-1.0)
        names = [np.int64(token) for token in tokens]
        for arc in range(len(source) - 1, -1, -1):
            before, after, token, mass = np.uint32(source[arc]), np.uint32(target[arc]), label[arc], 0.0
            for q in range(highest[after], 0, -1):
                if mass == 0 and q < lowest[after]:
                    break
                mass += shares[arc] * flow[after, q]
                if mass == 0 or moves[arc, q] == _SKIPS:
                    continue
                flow[before, q - (moves[arc, q] == _TAKES)] += mass
                lowest[before], highest[before] = min(lowest[before], q - 1), max(highest[before], q)
                if moves[arc, q] == _TAKES and token:
                    row = heads[q - 1]
                    while row >= 0 and names[row] != token:
                        row = nexts[row]
                    if row < 0:
                        row = len(arcs)
                        arcs.append(arc)
                        names.append(np.int64(token))
                        nexts.append(heads[q - 1])
                        totals.append(0.0)
                        peaks.append(-1.0)
                        heads[q - 1] = row
                    totals[row] += mass
                    if mass > peaks[row]:
                        peaks[row], arcs[row] = mass, arc
                mass = 0.0

        bins, rows, better = [0][:0], [0][:0], [tokens[i] for i in range(0)]
        changed = False
        for q in range(size):
            best, top, own, empty, row = hypothesis[q], 0.0, 0.0, 1.0, heads[q]
            while row >= 0:
                if arcs[row] < 0:
                    arcs[row] = int(np.argmax(label == names[row]))
                bins.append(q)
                rows.append(row)
                empty -= totals[row]
                own += totals[row] * (names[row] == hypothesis[q])
                if totals[row] > top:
                    best, top = label[arcs[row]], totals[row]
                row = nexts[row]
            if max(top, empty) > (own if hypothesis[q] else empty) + TIE:
                changed = True
                if top > empty:
                    better.append(best)
            elif hypothesis[q]:
                better.append(hypothesis[q])
        if not changed or not rounds:
            found = np.array([totals[row] for row in rows]), np.array([arcs[row] for row in rows])
            return hypothesis, np.array(bins), found[0], found[1]
        tokens, rounds = np.array(better), rounds - 1
