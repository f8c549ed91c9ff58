"""Reading N-best lists and confusion networks, an utterance to a line of JSON."""

import math
from collections.abc import Iterator
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from dasr.exchange.rows import bundled, from_rows
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import NO_START, Row
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Weights

LEAST_POSTERIOR = 1e-300
Probability = Annotated[float, Field(ge=0, le=1.001)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]


class _Hypothesis(BaseModel):
    tokens: list[str]
    acoustic: float | None = None
    graph: float | None = None
    lm: float | None = None
    posterior: Probability | None = None


class _Bin(BaseModel):
    tokens: dict[str, Probability] = Field(min_length=1)
    start: Seconds = 0
    end: Seconds = 0


class Line(BaseModel, coerce_numbers_to_str=True):
    id: str
    hypotheses: list[_Hypothesis] | None = None
    bins: list[_Bin] | None = None


AnyLine = TypeVar("AnyLine", bound=Line)


def read_json_lattices(source: Source, symbols: Symbols, frame_shift: float) -> Iterator[Bundle]:
    lines = ((number, parse_line(source, number, text, Line)) for number, text in source.lines() if text)
    return bundled(line_lattice(source, *pair, symbols, frame_shift) for pair in lines)


def parse_line(source: Source, number: int, text: str, kind: type[AnyLine]) -> AnyLine:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first, key = error.errors()[0], text.partition('"id"')[2].split('"')[1:2]
        cause = f"{'.'.join(map(str, first['loc'])) or 'this line'}: {first['msg']}."
        raise source.error(number, "".join(key), cause) from None


def line_lattice(source: Source, number: int, line: Line, symbols: Symbols, frame_shift: float) -> Bundle:
    try:
        if line.hypotheses is not None:
            rows = _paths(line.hypotheses, symbols)
        elif line.bins is not None:
            rows = _sausage(line.bins, symbols, frame_shift)
        else:
            raise ValueError('expected "hypotheses" or "bins".')
    except ValueError as error:
        raise source.error(number, line.id, str(error)) from None
    unscored = all(h.acoustic is h.graph is h.lm is None for h in line.hypotheses or ())
    start, weights = 0 if rows else NO_START, Weights(1.0) if unscored else None
    return from_rows(source, line.id, start, rows, [number] * (len(rows) + 1), weights)


def _paths(hypotheses: list[_Hypothesis], symbols: Symbols) -> list[Row]:
    """With no scores but posteriors, their logs are the graph scores. With none at all, each halves the one before."""
    rows, states = [], 1
    for rank, h in enumerate(hypotheses):
        graph = h.lm if h.graph is None else h.graph
        if graph is None and h.acoustic is None:
            graph = -rank * math.log(2) if h.posterior is None else math.log(max(h.posterior, LEAST_POSTERIOR))
        first, *rest = [symbols.label(token) for token in h.tokens] or [0]
        rows.append(Row(0, states, first, h.acoustic or 0.0, graph or 0.0))
        rows += [Row(state, state + 1, label) for state, label in enumerate(rest, states)]
        states += len(rest) + 1
        rows.append(Row(states - 1))
    return rows


def _sausage(bins: list[_Bin], symbols: Symbols, frame_shift: float) -> list[Row]:
    rows, state, time = [], 0, 0
    for one in bins:
        start = max(time, round(one.start / frame_shift))
        if start > time:
            rows.append(Row(state, state + 1, frames=start - time))
            state += 1
        time = max(start, round(one.end / frame_shift))
        for token, posterior in one.tokens.items():
            rows.append(
                Row(state, state + 1, symbols.label(token), 0, math.log(max(posterior, LEAST_POSTERIOR)), time - start)
            )
        state += 1
    return [*rows, Row(state)]
