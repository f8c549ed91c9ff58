"""Kaldi's text form of lattices. Its weights are costs, the negatives of our scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.exchange import kaldi_archive as table
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import FINAL, NO_START
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Weights

_SPACE, _TAB, _RETURN, _NEWLINE, _COMMA, _UNDERSCORE, _PLUS, _MINUS, _POINT, _ZERO, _E, _I = b" \t\r\n,_+-.0ei"
_variable: Any = np.int64  # numba would compile a kernel again for each literal that it is called with
_LOWER = 0x20  # the bit that makes a letter lower case
_TENS = 10.0 ** np.arange(23)  # all exact
_BAD_KEY, _BAD_ROW = 2, 3
_CAUSES = {
    table.CUT_SHORT: "the file ends here, without the blank line that ends a lattice. Is it cut short?",
    _BAD_KEY: "expected an utterance's id, alone on its line.",
    _BAD_ROW: 'expected "SOURCE TARGET LABEL GRAPH,ACOUSTIC,IDS" in numbers, a final "STATE GRAPH,ACOUSTIC,IDS", '
    "or the blank line that ends a lattice.",
}


def read_kaldi_text(source: Source, symbols: Symbols, _: float) -> Iterator[Bundle]:
    """Compact lattices, or those with an arc for each frame."""
    return table.read_archive(source, symbols, _parse, _CAUSES, is_text=True)


def kaldi_text(bundle: Bundle) -> memoryview:
    return _text(bundle, bundle.union.graph, bundle.union.acoustic, compact=True)


def fst_text(bundle: Bundle, weights: Weights) -> memoryview:
    """The same table, of OpenFst transducers with one cost an arc."""
    return _text(bundle, bundle.union.scores(weights), bundle.union.acoustic, compact=False)


def _text(bundle: Bundle, first: FloatArray, second: FloatArray, compact: bool) -> memoryview:
    inputs, union = table.writer_inputs(bundle), bundle.union
    digits = len(str(union.ids.max(initial=0))) + 1
    text = np.empty(len(inputs[0]) + 20 * len(bundle.keys) + 100 * union.num_arcs + digits * len(union.ids), np.uint8)
    return text[: _format(*inputs, first, second, compact, text)].data


@kernel
def _put(text: IntArray, at: int, number: int, digits: int) -> int:
    """Writes a number that is not negative, padded to `digits`."""
    bound = 10
    for _ in range(digits - 1):
        bound *= 10
    while number >= bound:
        digits, bound = digits + 1, bound * 10
    rest = np.uint64(number)
    for place in range(at + digits - 1, at - 1, -1):
        text[np.uint64(place)] = np.uint64(_ZERO) + rest % np.uint64(10)
        rest //= np.uint64(10)
    return at + digits


@kernel
def _put_cost(text: IntArray, at: int, score: float) -> int:
    """Seven significant digits, as float32 has, but four to six decimals. Trailing zeros go."""
    decimals = 4 + (abs(score) < 100) + (abs(score) < 10)
    whole, part = divmod(round(abs(score) * _TENS[decimals]), int(_TENS[decimals]))
    text[at] = _MINUS
    at = _put(text, at + (score > 0 and whole + part > 0), whole, _variable(1))
    if not part:
        return at
    while part % 10 == 0:
        part, decimals = part // 10, decimals - 1
    text[at] = _POINT
    return _put(text, at + 1, part, decimals)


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
    first: FloatArray,
    second: FloatArray,
    compact: bool,
    text: IntArray,
) -> int:
    at, one = _variable(0), _variable(1)
    for entry in range(len(firsts) - 1):
        for place in range(key_offsets[entry], key_offsets[entry + 1]):
            text[at], at = keys[place], at + 1
        text[at], at = _NEWLINE, at + 1
        for arc in range(arc_offsets[entry], arc_offsets[entry + 1]):
            fields = source[arc], target[arc], label[arc], label[arc]
            for column in range(4 - compact):
                at = _put(text, at, fields[column] * one, one) + 1
                text[at - 1] = _SPACE
            at = _put_cost(text, at, first[arc]) + 1
            if compact:
                text[at - 1] = _COMMA
                at = _put_cost(text, at, second[arc]) + 1
                text[at - 1] = _COMMA
                for frame in range(id_offsets[arc], id_offsets[arc + 1]):
                    at = _put(text, at, ids[np.uint64(frame)] * one, one) + 1
                    text[np.uint64(at - 1)] = _UNDERSCORE
                at += id_offsets[arc] == id_offsets[arc + 1]
            text[at - 1] = _NEWLINE
        at = _put(text, at, firsts[entry + 1] - firsts[entry] - 1, one)
        for character in (_SPACE, _ZERO, _COMMA, _ZERO, _COMMA):
            text[at], at = character, at + compact
        text[at], text[at + 1], at = _NEWLINE, _NEWLINE, at + 2
    return at


@kernel
def _skip(text: IntArray, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB or text[at] == _RETURN:
        at += 1
    return at


@kernel
def _integer(text: IntArray, at: int) -> tuple[int, int]:
    """The number at `at`, or -1, and where it ends."""
    number, start = 0, at
    while _ZERO <= text[np.uint64(at)] < _ZERO + 10:
        number, at = number * 10 + (text[np.uint64(at)] - _ZERO), at + 1
    return number if 0 < at - start < 11 and number < 2**31 - 1 else -1, at


@kernel
def _cost(text: IntArray, at: int) -> tuple[float, int]:
    """The number at `at`, or NaN, and where it ends."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS or text[at] == _PLUS
    if text[at] | _LOWER == _I:
        start = at
        while 97 <= text[at] | _LOWER <= 122:
            at += 1
        return sign * np.inf if at - start == 3 or at - start == 8 else np.nan, at
    value, digits, exponent, pointed = 0.0, 0, 0, False
    while True:
        if _ZERO <= text[at] < _ZERO + 10:
            value, digits, exponent = value * 10 + (text[at] - _ZERO), digits + 1, exponent - pointed
        elif text[at] == _POINT and not pointed:
            pointed = True
        else:
            break
        at += 1
    if text[at] | _LOWER == _E:
        negative = text[at + 1] == _MINUS
        power, at = _integer(text, at + 1 + (negative or text[at + 1] == _PLUS))
        digits, exponent = digits * (power >= 0), exponent + (-power if negative else power)
    value = value / _TENS[-exponent] if 0 <= -exponent < len(_TENS) else value * 10.0 ** float(exponent)
    return sign * value if digits else np.nan, at


@kernel
def _parse(
    text: IntArray, entries: IntArray, rows: IntArray, costs: FloatArray, ids: IntArray
) -> tuple[int, int, int, int]:
    """A `kaldi_archive.Parser`. It looks at whole lines only, so a newline stops every scan."""
    size = len(text)
    while size and text[size - 1] != _NEWLINE:
        size -= 1
    fields = np.zeros(4, np.int64)
    count, row, num_ids, at = 0, 0, 0, _variable(0)
    while True:
        while at < size and text[at] <= _SPACE and text[at] > 0:
            at += 1
        used, entry = at, entries[count]
        while at < size and text[at] > _SPACE:
            at += 1
        entry[table.KEY_START], entry[table.KEY_STOP], entry[table.START] = used, at, NO_START
        entry[table.FIRST_ROW], entry[table.FIRST_ID] = row, num_ids
        if at == size:
            return count, used, table.CUT_SHORT * (size < len(text)), at
        at = _skip(text, at)
        if text[at] != _NEWLINE:
            return count, used, _BAD_KEY, at
        while True:
            if at + 1 == size:
                return count, used, table.CUT_SHORT, at
            line = at = _skip(text, at + 1)
            if text[at] == _NEWLINE:
                break
            found = 0
            while found < 4:
                number, after = _integer(text, at)
                if number < 0 or text[after] > _SPACE:
                    break
                fields[found], found, at = number, found + 1, _skip(text, after)
            graph, acoustic, first_id, valid = 0.0, 0.0, num_ids, found != 0 and found != 2
            if found == 4 and fields[2]:
                ids[num_ids], num_ids = fields[2], num_ids + 1
            if text[at] != _NEWLINE:
                graph, at = _cost(text, at)
                valid &= text[at] == _COMMA
                acoustic, at = _cost(text, at + (text[at] == _COMMA))
                listing = text[at] == _COMMA
                valid &= graph == graph and acoustic == acoustic and (found == 1 or listing == (found == 3))
                at += listing
                listing &= text[at] > _SPACE
                while listing:
                    number, at = _integer(text, at)
                    ids[np.uint64(num_ids)] = number
                    num_ids += number > 0
                    valid &= number >= 0
                    listing = text[np.uint64(at)] == _UNDERSCORE
                    at += listing
                at = _skip(text, at)
            if not valid or text[at] != _NEWLINE:
                return count, used, _BAD_ROW, line
            if entry[table.START] == NO_START:
                entry[table.START] = fields[0]
            if found == 1 and graph == np.inf and row > entry[table.FIRST_ROW]:  # how Kaldi lists a dead end
                num_ids = first_id
                continue
            rows[table.SOURCE, row], rows[table.TARGET, row] = fields[0], FINAL if found == 1 else fields[1]
            rows[table.LABEL, row] = 0 if found == 1 else fields[found - 1]
            rows[table.FRAMES, row], rows[table.BYTE, row] = num_ids - first_id, line
            costs[table.GRAPH, row], costs[table.ACOUSTIC, row] = graph, acoustic
            row += 1
        count += 1
