"""From arcs as a file lists them, in any order and with any final states, to lattices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, gather, kernel
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Lattice

FINAL = -1  # the target of a row that makes its source a final state
NO_START = -1  # that of a lattice with no states, which becomes the empty hypothesis
UNKNOWN_ID = 1  # stands for the frames of a format that has times but no transition ids
LARGEST_SCORE = 1e12
MOST_FRAMES = 1 << 28  # summed over a lattice's arcs
SPARE_STATES = 1 << 20  # state numbers may run this far past twice the number of rows

_GAP, _CYCLE, _NO_END, _TIMES = range(1, 5)
_CAUSES = {
    _GAP: "this state's number is far above the number of arcs.",
    _CYCLE: "this arc closes a cycle, and a lattice may have none.",
    _NO_END: "no path reaches a final state. Is the lattice cut short?",
    _TIMES: "this path has another number of frames than an earlier one to the same place. A frame needs one id.",
}


class Fault(Exception):
    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = row, cause


class Row(NamedTuple):
    source: int
    target: int = FINAL
    label: int = 0
    acoustic: float = 0.0
    graph: float = 0.0
    frames: int = 0


class Draft(NamedTuple):
    """A row for each arc and final state, of one lattice after another."""

    offsets: IntArray  # by lattice
    starts: IntArray  # by lattice: its start state
    source: IntArray
    target: IntArray
    label: IntArray
    acoustic: FloatArray
    graph: FloatArray
    frames: IntArray
    id_starts: IntArray
    ids: IntArray

    @classmethod
    def of(cls, start: int, rows: Sequence[Row] | FloatArray) -> "Draft":
        """One lattice with no transition ids."""
        table = np.array(rows, np.float64).reshape(-1, len(Row._fields))
        whole = table[:, [0, 1, 2, 5]]
        if len(bad := np.flatnonzero(~((whole >= [0, FINAL, 0, 0]) & (whole < 2**31)).all(axis=1))):
            raise Fault(int(bad[0]), "a state, label or duration here is negative, or too large.")
        source, target, label, frames = np.ascontiguousarray(whole.T, np.int32)
        if frames.sum() > MOST_FRAMES:
            raise Fault(int(frames.argmax()), f"the arcs hold over {MOST_FRAMES} frames. Are the times in seconds?")
        ids = np.full(frames.max(initial=0), UNKNOWN_ID, np.int32)
        arcs = source, target, label, table[:, 3], table[:, 4], frames
        return cls(np.array([0, len(table)]), np.array([start]), *arcs, np.zeros(len(table), np.int64), ids)


def assemble(keys: list[str], draft: Draft) -> Bundle:
    """Sorts the states and drops those on no path. Final rows become arcs into one last state."""
    if len(bad := np.flatnonzero(~(np.abs(draft.acoustic) + np.abs(draft.graph) < LARGEST_SCORE))):
        raise Fault(int(bad[0]), f"a score here is not a number below {LARGEST_SCORE:g}.")
    weightless = (draft.acoustic == 0) & (draft.graph == 0) & (draft.frames == 0) & (draft.label == 0)
    rows, source, target = np.empty((3, len(weightless)), np.int32)
    times, firsts = np.empty(len(rows) + len(keys), np.int32), np.zeros(len(keys) + 1, np.int64)
    inputs = draft.offsets, draft.starts, draft.source, draft.target, draft.frames, weightless
    fault, count = _assemble(*inputs, rows, source, target, times, firsts)
    if fault:
        raise Fault(count, _CAUSES[fault])
    rows = rows[:count]
    starts, frames = draft.id_starts[rows], draft.frames[rows]
    in_place = frames.sum() == len(draft.ids) and np.array_equal(starts, np.cumsum(frames) - frames)
    ids = draft.ids if in_place else gather(draft.ids, starts, frames)
    columns = draft.label[rows], draft.acoustic[rows], draft.graph[rows]
    return Bundle(keys, Lattice(times[: firsts[-1]], source[:count], target[:count], *columns, ids), firsts)


@kernel
def _assemble(
    offsets: IntArray,
    starts: IntArray,
    source: IntArray,
    target: IntArray,
    frames: IntArray,
    weightless: BoolArray,
    rows: IntArray,
    new_source: IntArray,
    new_target: IntArray,
    times: IntArray,
    firsts: IntArray,
) -> tuple[int, int]:
    """Returns a fault and its row, or else 0 and the number of arcs."""
    arcs = 0
    for lattice in range(len(starts)):
        first, stop, start, count = offsets[lattice], offsets[lattice + 1], starts[lattice], firsts[lattice]
        if start == NO_START:
            times[count], firsts[lattice + 1] = 0, count + 1
            continue
        end, rising = 0, True  # `end` is a new state, after all the others
        for row in range(first, stop):
            end = max(end, source[row] + 1, target[row] + 1)
            rising &= target[row] == FINAL or target[row] > source[row]
            if end > 2 * (stop - first) + SPARE_STATES:
                return _GAP, row
        if not 0 <= start < end:
            return _NO_END, stop - 1
        # State s has the rows listed[bounds[s]:bounds[s + 1]].
        bounds, listed = np.zeros(end + 2, np.int64), np.empty(stop - first, np.int64)
        for row in range(first, stop):
            bounds[source[row] + 2] += 1
        for state in range(end):
            bounds[state + 2] += bounds[state + 1]
        for row in range(first, stop):
            listed[bounds[source[row] + 1]] = row
            bounds[source[row] + 1] += 1
        order, cycle = (np.arange(end), -1) if rising else _sort(start, bounds, listed, target)
        if cycle >= 0:
            return _CYCLE, cycle

        alive = np.zeros(end + 1, np.bool_)  # FINAL, as an index, is `end`
        alive[end] = True
        for state in order[::-1]:
            for at in range(bounds[state], bounds[state + 1]):
                alive[state] |= alive[target[listed[at]]]
        if not alive[start]:
            return _NO_END, stop - 1
        time, number = np.full(end + 1, -1), np.empty(end + 1, np.int64)
        time[start], finals, before = 0, 0, arcs
        for state in order:  # type: ignore[assignment]
            if time[state] < 0:
                continue
            number[state], times[count], count = count, time[state], count + 1
            for at in range(bounds[state], bounds[state + 1]):
                row = listed[at]
                if alive[target[row]]:
                    if 0 <= time[target[row]] != time[state] + frames[row]:
                        return _TIMES, row
                    time[target[row]] = time[state] + frames[row]
                    finals += target[row] == FINAL
                    rows[arcs] = row
                    arcs += 1
        if finals == 1 and weightless[rows[arcs - 1]]:
            arcs -= 1
        else:
            number[end], times[count], count = count, time[end], count + 1
        for arc in range(before, arcs):
            new_source[arc], new_target[arc] = number[source[rows[arc]]], number[target[rows[arc]]]
        firsts[lattice + 1] = count
    return 0, arcs


@kernel
def _sort(start: int, bounds: IntArray, listed: IntArray, target: IntArray) -> tuple[IntArray, int]:
    """The states that `start` reaches, in topological order; and the row that closes a cycle, or -1."""
    states = len(bounds) - 2
    order, stack, cursor = np.empty(states, np.int64), np.empty(states, np.int64), np.full(states, -1)
    done = np.zeros(states, np.bool_)
    stack[0], cursor[start], depth, free = start, bounds[start + 1], 0, states
    while depth >= 0:
        state = stack[depth]
        if cursor[state] == bounds[state]:
            done[state], order[free - 1], free, depth = True, state, free - 1, depth - 1
            continue
        cursor[state] -= 1  # last arc first, so that earlier arcs' states come earlier
        row = listed[cursor[state]]
        after = target[row]
        if after != FINAL and cursor[after] < 0:
            stack[depth + 1], cursor[after], depth = after, bounds[after + 1], depth + 1
        elif after != FINAL and not done[after]:
            return order, row
    return order[free:], -1
