"""Reading OpenFst's text form: one FST, or a Kaldi table of them. `kaldi_text.fst_text` writes it."""

import math
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from dasr.exchange.rows import MOST_ROWS, bundled, from_rows
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import NO_START, Row
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Weights

Lines = list[tuple[int, list[str]]]


def read_openfst(source: Source, symbols: Symbols, _: float) -> Iterator[Bundle]:
    """A cost becomes a graph score. Of a transducer, the output side is kept."""
    return bundled(_fst(source, key, lines, symbols) for key, lines in _entries(source))


def _entries(source: Source) -> Iterator[tuple[str, Lines]]:
    lines = ((number, line.split()) for number, line in chain(source.lines(), [(0, "end")]))
    keyed = False
    for number, fields in lines:
        if not (fields and number):
            continue
        if not keyed and (len(fields) > 1 or (fields == ["0"] and source.head.strip() == b"0")):
            rest = (line for line in lines if line[0] and line[1])
            yield source.key, [(number, fields), *islice(rest, MOST_ROWS)]
            return
        if len(fields) > 1:
            raise source.error(number, None, "expected an utterance's id, alone on its line.")
        keyed, body = True, list(islice(takewhile(lambda line: line[1], lines), MOST_ROWS))
        if body and not body[-1][0]:
            cause = "the file ends here, without the blank line that ends a lattice. Is it cut short?"
            raise source.error(number + len(body) - 1, fields[0], cause)
        yield fields[0], body


def _fst(source: Source, key: str, lines: Lines, symbols: Symbols) -> Bundle:
    if len(lines) >= MOST_ROWS:
        raise source.error(lines[-1][0], key, f"this lattice passes the limit of {MOST_ROWS} lines.")
    arcs = [fields for _, fields in lines if len(fields) > 2]
    # Four fields are an acceptor's arc with a cost, or a transducer's with none, which is OpenFst's default.
    acceptor = all(len(f) < 5 for f in arcs) and any(
        len(f) == 3 or (not f[3].isdecimal() and _is_cost(f[3])) for f in arcs
    )
    column = 2 if acceptor else 3
    numbered = all(f[column].isdecimal() for f in arcs if len(f) > column)
    rows: list[Row] = []
    places = []
    for number, fields in lines:
        try:
            label = 0
            if len(fields) > 2:
                label = int(fields[column]) if numbered else _label(source, number, key, fields[column], symbols)
            (cost,) = map(float, fields[column + 1 if len(fields) > 2 else 1 :] or ["0"])
            states = [int(field) for field in fields[: 2 if len(fields) > 2 else 1]]
            if min(states) < 0 or max(*states, label) >= 2**31:
                raise ValueError
        except (ValueError, IndexError):
            cause = 'expected "SOURCE TARGET INPUT OUTPUT [COST]", "SOURCE TARGET LABEL [COST]" or "STATE [COST]".'
            raise source.error(number, key, cause) from None
        if cost != math.inf or len(states) > 1 or not rows:
            rows.append(Row(*states, label=label, graph=-cost))  # type: ignore[misc]
            places.append(number)
    start = rows[0].source if rows else NO_START
    return from_rows(source, key, start, rows, places, Weights(1.0), symbols if numbered else None)


def _is_cost(field: str) -> bool:
    try:
        return math.isfinite(float(field))
    except ValueError:
        return False


def _label(source: Source, number: int, key: str, token: str, symbols: Symbols) -> int:
    try:
        return symbols.label(token)
    except ValueError as error:
        raise source.error(number, key, str(error)) from None
