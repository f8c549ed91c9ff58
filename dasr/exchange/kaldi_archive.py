"""Reading a Kaldi archive a block at a time, with a compiled parser for its text or its binary form."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import Draft, Fault, assemble
from dasr.lattice.bundle import Bundle

BLOCK = 1 << 21
LARGEST_ENTRY = 1 << 29  # bytes

# A parser fills `entries`, `rows`, `costs` and `ids` from the bytes. It returns the number of whole entries, the bytes
# that they take, a fault or 0, and the fault's byte. The entry after the last whole one has at least its key's span.
Parser = Callable[[IntArray, IntArray, IntArray, FloatArray, IntArray], tuple[int, int, int, int]]
KEY_START, KEY_STOP, FIRST_ROW, FIRST_ID, START = range(5)  # the columns of `entries`
SOURCE, TARGET, LABEL, FRAMES, BYTE = range(5)  # the rows of `rows`
GRAPH, ACOUSTIC = range(2)  # the rows of `costs`
CUT_SHORT = 1  # the fault of an entry that passes the end of the bytes


def read_archive(
    source: Source, symbols: Symbols, parse: Parser, causes: Mapping[int, str], is_text: bool
) -> Iterator[Bundle]:
    stream, pending, before = io.BufferedReader(source), np.empty(0, np.uint8), 0  # lines, or else bytes, already used
    while True:
        data = np.empty(len(pending) + max(BLOCK, len(pending)) + 1, np.uint8)
        data[: len(pending)] = pending
        size = len(pending) + stream.readinto(data[len(pending) : -1].data)
        ended = size < len(data) - 1
        if ended and is_text and size and data[size - 1] != ord("\n"):
            data[size], size = ord("\n"), size + 1
        data = data[:size]
        most = size // (2 if is_text else 16) + 2
        entries, rows, costs = np.empty((most, 5), np.int32), np.empty((5, most), np.int32), np.empty((2, most))
        ids = np.empty(size // (2 if is_text else 4) + 1, np.int32)
        count, used, fault, at = parse(data, entries, rows, costs, ids)
        spans = entries[: count + 1, :FIRST_ROW].tolist()
        keys = [data[start:stop].tobytes().decode(errors="replace") for start, stop in spans]
        try:
            if count:
                yield replace(_bundle(keys[:-1], entries[: count + 1], rows, costs, ids, symbols), file=source.name)
        except Fault as found:
            entry = int(np.searchsorted(entries[:count, FIRST_ROW], found.row, "right")) - 1
            key, at, cause = keys[entry], rows[BYTE, found.row], found.cause
        else:
            key, cause = keys[-1], causes[fault] if fault and (ended or fault != CUT_SHORT) else ""
        if bad := [span for span, name in zip(spans[:-1], keys, strict=False) if "\ufffd" in name]:
            key, at, cause = "", bad[0][0], "this id is not UTF-8 text."
        if size - used > LARGEST_ENTRY and not cause:
            cause = f"this lattice passes the limit of {LARGEST_ENTRY >> 20} MB. Is the file damaged?"
        if cause:
            place = before + 1 + _lines(data[: min(at, size - 1)]) if is_text else f"byte {before + at}"
            raise source.error(place, key[:200], cause)
        if ended:
            return
        pending, before = data[used:], before + (_lines(data[:used]) if is_text else used)


def _lines(data: IntArray) -> int:
    return int(np.count_nonzero(data == ord("\n")))


def _bundle(
    keys: list[str], entries: IntArray, rows: IntArray, costs: FloatArray, ids: IntArray, symbols: Symbols
) -> Bundle:
    count, num_ids = entries[-1, [FIRST_ROW, FIRST_ID]]
    source, target, label, frames = (rows[column, :count] for column in (SOURCE, TARGET, LABEL, FRAMES))
    symbols.check(label)
    offsets, starts = entries[:, FIRST_ROW].astype(np.int64), entries[:-1, START].astype(np.int64)
    scores = -costs[ACOUSTIC, :count], -costs[GRAPH, :count]
    arcs = source, target, label, *scores, frames
    return assemble(keys, Draft(offsets, starts, *arcs, np.cumsum(frames) - frames, ids[:num_ids]))


def writer_inputs(
    bundle: Bundle,
) -> tuple[IntArray, IntArray, IntArray, IntArray, IntArray, IntArray, IntArray, IntArray, IntArray]:
    """The arguments that both forms' compiled writers start with."""
    keys, union = [key.encode() for key in bundle.keys], bundle.union
    names = np.frombuffer(b"".join(keys), np.uint8), np.array([0, *accumulate(map(len, keys))])
    return *names, bundle.firsts, bundle.arc_offsets, *bundle.own_states, union.label, union.id_offsets, union.ids
