"""Adding an n-gram model's scores to a lattice, or taking them out.

A decoding graph may back off even where the longer n-gram exists, so it holds the score of a sentence's best route
through the model. The same is computed here: a state of the result stands for an input state, a history, and how much
better each shorter history would have done. With `exact`, a route backs off only where it must.
"""

from functools import cached_property
from typing import Any

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.lang.ngram import MISSING, ROOT, NgramModel
from dasr.lattice.assemble import FINAL, Draft, Fault, assemble
from dasr.lattice.lattice import Lattice

STEP = 1e-4  # routes' relative scores this close are the same


class Rescorer:
    def __init__(self, lm: NgramModel, scale: float, exact: bool = False) -> None:
        self.lm, self.scale, self.exact = lm, scale, exact

    @cached_property
    def _tables(self) -> Any:
        lm = self.lm
        children = np.searchsorted(lm.keys, np.arange(len(lm.keys) + 1) * lm.width)
        return (lm.keys % lm.width).astype(np.int32), children, lm.logprobs, lm.backoffs, lm.suffixes, *lm.landings

    def __call__(self, lattice: Lattice, words: IntArray) -> Lattice | None:
        """`words` gives each arc's word in the model: 0 for none, and MISSING to drop it. None if no path is left."""
        if not lattice.num_arcs:
            return lattice
        sizes: Any = self.lm.order, self.lm.start, self.lm.end, self.exact
        source, target, arcs, scores = _compose(lattice.arc_offsets, lattice.target, words, *self._tables, *sizes)
        graph = lattice.graph[arcs] + self.scale * scores
        columns = source, target, lattice.label[arcs], lattice.acoustic[arcs], graph, lattice.durations[arcs]
        ending = 1, FINAL, 0, 0, 0, 0
        rows = [np.append(column, np.array(last, column.dtype)) for column, last in zip(columns, ending, strict=True)]
        draft = Draft(
            np.array([0, len(arcs) + 1]), np.array([0]), *rows, np.append(lattice.id_offsets[arcs], 0), lattice.ids
        )  # type: ignore[call-arg]
        try:
            return assemble([""], draft).union
        except Fault:
            return None


@kernel
def _compose(
    offsets: IntArray,
    target: IntArray,
    words: IntArray,
    last_words: IntArray,
    children: IntArray,
    logprobs: FloatArray,
    backoffs: FloatArray,
    suffixes: IntArray,
    landings: IntArray,
    tolls: FloatArray,
    order: int,
    start: int,
    end: int,
    exact: bool,
) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Each new arc's source, target, input arc and score. New state 0 is the start, and 1 the end."""
    last = len(offsets) - 2
    old, new = np.empty(order + 1), np.full(order + 1, -np.inf)  # scores at a history, and at each of its suffixes
    new[0] = 0
    _back_off(new, start, backoffs, suffixes)
    states, histories, routes = [0, last], [start, start], [new[k % (order + 1)] for k in range(2 * order + 2)]
    known = {(0, 0, 0): 0}
    sources, targets, arcs, scores = [0][:0], [0][:0], [0][:0], [0.0][:0]
    node = -1
    while node + 1 < len(states):
        node += 1
        for arc in range(offsets[states[node]], offsets[states[node] + 1]):
            if words[arc] == MISSING:
                continue
            history, total = histories[node], 0.0
            for k in range(order + 1):
                new[k] = routes[node * (order + 1) + k]
            for word in (np.int64(words[arc]), end * (target[arc] == last)):
                if not word:
                    continue
                for k in range(order + 1):
                    old[k], new[k] = new[k], -np.inf
                suffix, history, k = history, MISSING, 0
                while True:
                    low, high = children[suffix], children[suffix + 1]
                    gram = low + np.searchsorted(last_words[low:high], word)
                    if gram < high and last_words[gram] == word:
                        landing, toll = (ROOT, 0.0) if word == end else (landings[gram], tolls[gram])
                        history = landing if history == MISSING else history
                        shorter, depth = history, 0
                        while shorter != landing and shorter != ROOT:
                            shorter, depth = suffixes[shorter], depth + 1
                        new[depth] = max(new[depth], old[k] + logprobs[gram] + toll)
                    if suffix == ROOT or (exact and history != MISSING):
                        break
                    suffix, k = suffixes[suffix], k + 1
                total += _back_off(new, history, backoffs, suffixes)
            following = 1
            if target[arc] != last:
                signature = 0
                for k in range(1, order):
                    signature = signature * 1_000_003 + round(max(new[k], -1e6) / STEP)
                key = np.int64(target[arc]), history, signature
                if key not in known:
                    known[key] = len(states)  # type: ignore[index]
                    states.append(key[0])  # type: ignore[arg-type]
                    histories.append(history)
                    for k in range(order + 1):
                        routes.append(new[k])
                following = known[key]  # type: ignore[index]
            sources.append(node)
            targets.append(following)
            arcs.append(arc)
            scores.append(total)
    return np.array(sources, np.int32), np.array(targets, np.int32), np.array(arcs), np.array(scores)


@kernel
def _back_off(routes: FloatArray, history: int, backoffs: FloatArray, suffixes: IntArray) -> float:
    """Lets each route back off, and makes all relative to the longest history's score, which it returns."""
    base, k = routes[0], 0
    routes[0] = 0
    while history > ROOT:
        routes[k + 1] = max(routes[k + 1] - base, routes[k] + backoffs[history])
        history, k = suffixes[history], k + 1
    return base
