"""A table of results, for the terminal or for the page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    title: str
    heading: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 2  # the first columns, which are not numbers

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.heading, *self.rows, strict=True)]
        lines = (
            "  ".join(
                own.ljust(width) if column < self.labels else own.rjust(width)
                for column, (own, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in (self.heading, *self.rows)
        )
        return "\n".join(filter(None, [self.title, *lines, *self.notes]))


def cell(figures: Mapping[str, Any], key: str) -> str:
    return f"{figures[key]:.1f}" if key in figures else "-"
