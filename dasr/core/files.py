"""Reading users' text files, and writing ours so that no partial file passes for a whole one."""

import gzip
import hashlib
import io
import json
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError, line_error


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The stripped, non-empty lines of a UTF-8 file, which may be gzipped, with their numbers."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rb") as stream:
            yield from ((number, line) for number, line in decoded_lines(stream, path) if line)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def decoded_lines(stream: Any, name: Path | str) -> Iterator[tuple[int, str]]:
    """Every line of a binary stream of UTF-8, stripped, with its number."""
    for number, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig", "replace"), 1):
        if "\ufffd" in line or "\0" in line:
            raise line_error(name, number, "this is not UTF-8 text. Save the file as UTF-8.")
        yield number, line.strip()


def keyed_lines(path: Path, problems: list[str] | None = None) -> dict[str, tuple[int, str]]:
    """A Kaldi table: each line's first field, to its line number and the rest of the line.

    A repeated key is refused, or else named in `problems`.
    """
    table: dict[str, tuple[int, str]] = {}
    for number, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key not in table:
            table[sys.intern(key)] = number, "".join(rest)  # a corpus's tables then share their keys
            continue
        error = line_error(path, number, f'"{key}" is also on line {table[key][0]}. Give each id one line.')
        if problems is None:
            raise error
        problems.append(str(error))
    return table


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary name, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.partial")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder, whose content moves to `path` if the block succeeds. `path` must be absent or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} exists, and is not an empty folder. Remove it, or choose another name.")
    path.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", path if path.exists() else path.parent) as scratch:
        (staging := Path(scratch, "new")).mkdir()
        yield staging
        for old, new in (
            [(item, path / item.name) for item in staging.iterdir()] if path.exists() else [(staging, path)]
        ):
            old.rename(new)


def file_name(key: str) -> str:
    """An id as a name that cannot leave its folder. `urllib.parse.unquote` undoes it."""
    return "".join(f"%{ord(c):02X}" if c in "/\\%\0" else c for c in key)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """As UTF-8, gzipped if the name ends in .gz."""
    remaining = iter(lines)
    with replacing(path) as temporary, temporary.open("wb") as file:
        while block := encode_lines(islice(remaining, 20_000)):
            file.write(compress(block) if path.suffix == ".gz" else block)


def encode_lines(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


def compress(content: bytes | memoryview) -> bytes:
    """One gzip member. Members may be joined, so threads can compress the parts of a file."""
    return gzip.compress(content, 1, mtime=0)


def write_json(path: Path, content: Any) -> None:
    write_lines(path, [json.dumps(content, indent=2, ensure_ascii=False)])


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    write_lines(path, map(json.JSONEncoder(ensure_ascii=False).encode, rows))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing.") from error
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}.") from error


@contextmanager
def reading_description(path: Path, newest_format: int) -> Iterator[Any]:
    """Yields a model's JSON file. A key or value that the block cannot use counts as damage."""
    description = read_json(path)
    try:
        if description["format"] > newest_format:
            raise UserError(f"{path.parent} has format {description['format']}, which is too new. Upgrade dasr.")
        if description["format"] not in range(1, newest_format + 1):
            raise ValueError(f"No format is numbered {description['format']}.")
        yield description
    except (LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged: {error!r}") from error


def read_json_lines(path: Path) -> Iterator[Any]:
    return (json.loads(line) for _, line in numbered_lines(path))
