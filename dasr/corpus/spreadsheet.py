"""The rows of a table as spreadsheets save it: with any usual separator, a title above the header, or empty rows."""

import csv
import io
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path

from charset_normalizer import from_path

from dasr.core.errors import UserError, line_error

log = logging.getLogger(__name__)

SEPARATORS = "\t,;|"  # a table of one column gets the first
MOST_TITLE_LINES = 50
MOST_BYTES = 2**32
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those of "CSV UTF-8", "Unicode Text" and "CSV"


def read_rows(
    path: Path, columns: Mapping[str, Collection[str]], needed: Collection[str], problems: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its filled cells by column. `columns` has each one's other names.

    The header has at least one of `needed`. Bad rows are left out, and named in `problems`.
    """
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} has more than {MOST_BYTES >> 30} GB, which is the limit. Use lhotse manifests.")
    if not (match := from_path(path, cp_isolation=ENCODINGS).best()):
        raise UserError(f'{path} is not text in a known encoding. Save it as "CSV UTF-8".')
    stream = io.TextIOWrapper(io.BytesIO(match.output()), "utf-8-sig", newline=None)
    del match
    title_lines, separator, header = _header(path, list(islice(stream, MOST_TITLE_LINES)), columns, needed)
    names = _names(header, columns)
    for cell, name in zip(header, names, strict=True):
        if name and names.count(name) > 1:
            raise line_error(path, title_lines + 1, f'two columns give "{name}". Rename or remove one.')
        if cell.strip() and not name:
            log.warning('%s: the column "%s" is ignored. Those read are: %s.', path, cell, ", ".join(columns))
    stream.seek(0)
    reader = csv.reader(islice(stream, title_lines + 1, None), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = title_lines + 2 + reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            problems.append(
                f"{path}, line {number}: a quotation mark is out of place ({error}). Double it, or close it."
            )
            continue
        if "".join(cells[len(names) :]).strip():
            cause = f'it has {len(cells)} cells, and the header {len(names)}. Quote any cell that holds "{separator}".'
            problems.append(f"{path}, line {number}: {cause}")
        elif cells != header and (
            row := {n: text for n, c in zip(names, cells, strict=False) if n and (text := c.strip())}
        ):
            yield number, row


def _header(
    path: Path, lines: list[str], columns: Mapping[str, Collection[str]], needed: Collection[str]
) -> tuple[int, str, list[str]]:
    """The line and the separator that give the most known columns."""
    best, most = None, 0
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            known = set(_names(cells, columns)) - {None}
            if len(known) > most and not known.isdisjoint(needed):
                best, most = (number, separator, cells), len(known)
    if not best:
        raise UserError(
            f"{path} has no header with a column named {' or '.join(needed)}. Columns: {', '.join(columns)}."
        )
    return best


def _names(header: list[str], columns: Mapping[str, Collection[str]]) -> list[str | None]:
    """A column's own name wins over its others."""
    cells = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in header]
    meanings = {other: name for name, others in columns.items() if name not in cells for other in others}
    return [cell if cell in columns else meanings.get(cell) for cell in cells]
