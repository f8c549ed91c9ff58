"""Kaldi's binary form of lattices: a key, a space, and an OpenFst vector FST, all little-endian.

After the header come the states: a final weight, a 64-bit count of arcs, then each arc's two labels, weight and target.
A weight is the graph cost and the acoustic cost; in a compact lattice, a count and that many transition ids follow.
"""

import struct
from collections.abc import Iterator

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.exchange import kaldi_archive as table
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import FINAL, NO_START
from dasr.lattice.bundle import Bundle

MAGIC = b"\xd6\xfd\xb2\x7e"


def _opening(arc_type: bytes) -> IntArray:
    """The header as far as its version, which is 2, and its flags, which promise no symbol tables."""
    names = b"".join(struct.pack("<i", len(name)) + name for name in (b"vector", arc_type))
    return np.frombuffer(b" " + MAGIC + names + struct.pack("<ii", 2, 0), np.uint8)


_COMPACT, _BY_FRAME = _opening(b"compactlattice44"), _opening(b"lattice4")
_REST = 8  # the header's other 32-bit words: properties, start, states and arcs, of 64 bits each
_EXPANDED_AND_MUTABLE = 3
_BAD_HEADER, _BAD_COUNT = 2, 3
_CAUSES = {
    table.CUT_SHORT: "the file ends within this lattice. Is it cut short?",
    _BAD_HEADER: "expected an id, a space and the header of a Kaldi lattice.",
    _BAD_COUNT: "a count, label or state here is out of range. The file is damaged.",
}


def read_kaldi_binary(source: Source, symbols: Symbols, _: float) -> Iterator[Bundle]:
    return table.read_archive(source, symbols, _parse, _CAUSES, is_text=False)


def kaldi_binary(bundle: Bundle) -> memoryview:
    inputs, union = table.writer_inputs(bundle), bundle.union
    words = _REST * len(bundle.keys) + 5 * union.num_states + 6 * union.num_arcs + len(union.ids)
    data = np.empty(len(inputs[0]) + len(_COMPACT) * len(bundle.keys) + 4 * words, np.uint8)
    _format(*inputs, union.graph, union.acoustic, data)
    return data.data


@kernel
def _format(
    keys: IntArray,
    key_offsets: IntArray,
    firsts: IntArray,
    arc_offsets: IntArray,
    source: IntArray,
    target: IntArray,
    label: IntArray,
    id_offsets: IntArray,
    ids: IntArray,
    graph: FloatArray,
    acoustic: FloatArray,
    data: IntArray,
) -> None:
    at = 0
    for entry in range(len(firsts) - 1):
        for place in range(key_offsets[entry], key_offsets[entry + 1]):
            data[at], at = keys[place], at + 1
        for byte in _COMPACT:
            data[at], at = byte, at + 1
        body = data[at : len(data) - (len(data) - at) % 4]
        words, costs = body.view(np.int32), body.view(np.float32)
        states, arc, w = firsts[entry + 1] - firsts[entry], arc_offsets[entry], _REST
        for i in range(_REST):
            words[i] = 0
        words[0], words[4], words[6] = _EXPANDED_AND_MUTABLE, states, arc_offsets[entry + 1] - arc
        for state in range(states):
            costs[w] = costs[w + 1] = 0 if state == states - 1 else np.inf
            words[w + 2] = words[w + 3] = words[w + 4] = 0
            count, w = w + 3, w + 5
            while arc < arc_offsets[entry + 1] and source[arc] == state:
                first, frames = id_offsets[arc], id_offsets[arc + 1] - id_offsets[arc]
                words[w] = words[w + 1] = label[arc]
                costs[w + 2], costs[w + 3], words[w + 4] = 0 - graph[arc], 0 - acoustic[arc], frames
                for i in range(frames):
                    words[np.uint64(w + 5 + i)] = ids[np.uint64(first + i)]
                words[w + 5 + frames] = target[arc]
                words[count], arc, w = words[count] + 1, arc + 1, w + 6 + frames
        at += 4 * w


@kernel
def _matches(data: IntArray, at: int, opening: IntArray) -> bool:
    """As far as the data goes."""
    differing = 0
    for i in range(min(len(opening), len(data) - at)):
        differing += data[at + i] != opening[i]
    return differing == 0


@kernel
def _parse(
    data: IntArray, entries: IntArray, rows: IntArray, costs: FloatArray, ids: IntArray
) -> tuple[int, int, int, int]:
    """A `kaldi_archive.Parser`."""
    count, row, num_ids, at = 0, 0, 0, 0
    while True:
        used, entry = at, entries[count]
        while at < len(data) and data[at] > ord(" "):
            at += 1
        entry[table.KEY_START], entry[table.KEY_STOP] = used, at
        entry[table.FIRST_ROW], entry[table.FIRST_ID] = row, num_ids
        if used == len(data):
            return count, used, 0, at
        compact = _matches(data, at, _COMPACT)
        if at == used or not (compact or _matches(data, at, _BY_FRAME)):
            return count, used, _BAD_HEADER, at
        at += len(_COMPACT) if compact else len(_BY_FRAME)
        if at + 4 * _REST > len(data):
            return count, used, table.CUT_SHORT, len(data)
        body = data[at : len(data) - (len(data) - at) % 4]
        words, floats = body.view(np.int32), body.view(np.float32)
        start, states, w = words[2], words[4], _REST
        if states < 0 or words[5] or not (0 <= start < states or start == NO_START):
            return count, used, _BAD_COUNT, at
        for state in range(states):
            arcs, arc = 0, -1  # arc -1 is the final weight
            while arc < arcs:
                weight = w + 2 * (arc >= 0)
                if weight + 3 > len(words):
                    return count, used, table.CUT_SHORT, len(data)
                frames = words[weight + 2] if compact else 0
                after = weight + 2 + compact + frames
                if frames >= 0 and after + 1 + (arc < 0) > len(words):
                    return count, used, table.CUT_SHORT, len(data)
                if frames < 0 or words[after] < 0 or (words[after + 1] if arc < 0 else words[after] >= states):
                    return count, used, _BAD_COUNT, at + 4 * w
                if arc >= 0 or floats[weight] != np.inf:
                    first, least = num_ids, 1
                    source = weight + 3 if compact else w  # an arc of one frame has its id for an input label
                    frames = frames if compact else arc >= 0
                    for i in range(frames):
                        ids[np.uint64(first + i)] = words[np.uint64(source + i)]
                        least = min(least, words[np.uint64(source + i)])
                    label = words[w + 1] if arc >= 0 else 0
                    if min(least, label) < 0:
                        return count, used, _BAD_COUNT, at + 4 * w
                    num_ids += frames * least
                    for i in range(frames * (1 - least)):  # zeros are no frames
                        ids[num_ids] = ids[first + i]
                        num_ids += ids[num_ids] > 0
                    rows[table.SOURCE, row], rows[table.TARGET, row] = state, words[after] if arc >= 0 else FINAL
                    rows[table.LABEL, row], rows[table.FRAMES, row] = label, num_ids - first
                    costs[table.GRAPH, row], costs[table.ACOUSTIC, row] = floats[weight], floats[weight + 1]
                    rows[table.BYTE, row], row = at + 4 * w, row + 1
                if arc < 0:
                    arcs = words[after]
                w, arc = after + 1 + (arc < 0), arc + 1
        entry[table.START] = start if row > entry[table.FIRST_ROW] else NO_START
        count, at = count + 1, at + 4 * w
