"""One file of lattices, or standard input, and errors that point into it."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dasr.core.errors import UserError
from dasr.core.files import decoded_lines

STANDARD = "-"
HEAD = 1 << 16  # bytes that tell a file's format
_SUFFIXES = (".gz", ".txt", ".fst", ".slf", ".lat", ".htk", ".pt")


class Source(io.RawIOBase):
    """`head` shows the first bytes without using them up. Damaged gzip data ends the stream, and sets `damage`."""

    def __init__(self, stream: Any, name: str) -> None:
        self.name, self.damage = name, ""
        self._stream = gzip.open(stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream  # noqa: SIM115
        self._unread = self.head = b""
        while len(self.head) < HEAD and (part := self.read(HEAD)):
            self.head += part
        self._unread = self.head = self.head.removeprefix(b"\xef\xbb\xbf")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := min(len(self._unread), len(buffer)):
            buffer[:count], self._unread = self._unread[:count], self._unread[count:]
            return count
        try:
            return 0 if self.damage else self._stream.readinto1(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            self.damage = f"The gzip data is cut short or damaged: {error}."
            return 0

    def lines(self) -> Iterator[tuple[int, str]]:
        return decoded_lines(io.BufferedReader(self), self.name)

    @property
    def key(self) -> str:
        """The id of a lattice that has a file to itself."""
        name = Path(self.name).name
        for suffix in _SUFFIXES:
            name = name.removesuffix(suffix) or name
        return "_".join(unquote(name).split()) or "_"

    def error(self, place: int | str, key: str | None, cause: str) -> UserError:
        """`place` is a line's number, or else says where."""
        parts = self.name, f"line {place}" if isinstance(place, int) else place, key and f'utterance "{key}"'
        return UserError(f"{', '.join(filter(None, parts))}: {cause} {self.damage}".strip())


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    if str(path) == STANDARD:
        yield Source(open(sys.stdin.fileno(), "rb", closefd=False), "stdin")  # noqa: SIM115
    else:
        with path.open("rb") as file:
            yield Source(file, str(path))
