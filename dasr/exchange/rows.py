"""What the readers of one lattice at a time have in common."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from dasr.core.arrays import FloatArray
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import Draft, Fault, Row, assemble
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Weights

BUNDLE_ARCS = 10_000
MOST_ROWS = 10_000_000  # of one lattice


def from_rows(
    source: Source,
    key: str,
    start: int,
    rows: Sequence[Row] | FloatArray,
    places: Sequence[int | str],
    weights: Weights | None = None,
    check: Symbols | None = None,
) -> Bundle:
    """One lattice. `places` says where each row stands in the file. With `check`, labels must be in that table."""
    if len(key.split()) != 1 or key != key.strip():
        raise source.error(places[0] if places else "", key, "an id may not be empty or hold a space. Rename it.")
    try:
        draft = Draft.of(start, rows)
        if check:
            check.check(draft.label)
        return replace(assemble([key], draft), weights=weights, file=source.name)
    except Fault as fault:
        raise source.error(places[fault.row], key, fault.cause) from None


def bundled(singles: Iterable[Bundle]) -> Iterator[Bundle]:
    """Joins neighbours with the same weights."""
    group: list[Bundle] = []
    size = 0
    for bundle in singles:
        if group and (size > BUNDLE_ARCS or bundle.weights != group[0].weights):
            yield _joined(group)
            group, size = [], 0
        group.append(bundle)
        size += bundle.union.num_arcs + 10
    if group:
        yield _joined(group)


def _joined(group: list[Bundle]) -> Bundle:
    return Bundle.of(((bundle.keys[0], bundle.union) for bundle in group), group[0].weights, group[0].file)
