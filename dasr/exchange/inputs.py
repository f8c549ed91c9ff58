"""Finding the files of lattices that a user means, and the folder that describes them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from dasr.core.errors import UserError, suggest
from dasr.exchange.description import INFO, Description
from dasr.exchange.formats import FORMATS, detect
from dasr.exchange.source import STANDARD, Source, open_source
from dasr.lattice.bundle import Bundle

PATTERNS = ("lat.txt.gz", "lat.ark", "lat.*.gz", "*.slf", "*.slf.gz", "*.lat", "*.lat.gz", "*.fst.txt", "*.pt")


class Inputs:
    """Files, folders of them, or "-". All must have one format, which the first shows unless `form` names it."""

    def __init__(self, paths: Sequence[Path], form: str | None) -> None:
        readable = [name for name, known in FORMATS.items() if known.read]
        if form and form not in readable:
            raise UserError(f'There is no format "{form}" to read. {suggest(form, readable)}')
        if not paths:
            raise UserError("Name a file or a folder of lattices.")
        self.files = [file for path in paths for file in _files(path)]
        self._unused = ExitStack()  # keeps the first file open, since a pipe cannot be opened twice
        self._first: Source | None = self._unused.enter_context(open_source(self.files[0]))
        self.form = form or detect(self._first)
        self.homes = sorted({home for file in self.files if (home := _home(file))})

    def description(self) -> Description:
        """That of the folder that holds the files. Several folders must agree."""
        first, *others = [Description.read(home) for home in self.homes] or [Description()]
        for home, other in zip(self.homes[1:], others, strict=True):
            if (other.symbols, other.weights, other.frame_shift) != (first.symbols, first.weights, first.frame_shift):
                raise UserError(f"{self.homes[0]} and {home} have different symbols or scales. Take one at a time.")
        return first.with_origins(others)

    def bundles(self, description: Description) -> Iterator[Bundle]:
        read = FORMATS[self.form].read
        assert read
        for path in self.files:
            with ExitStack() as stack:
                if source := self._first:
                    self._first = None
                    stack.push(self._unused)
                else:
                    source = stack.enter_context(open_source(path))
                last = None
                for bundle in read(source, description.symbols, description.frame_shift):
                    last = bundle.keys[-1]
                    yield bundle
                if source.damage:
                    raise source.error("at its end", last, "nothing can be read after this.")
                if last is None:
                    raise UserError(f"{source.name} holds no lattice. Did the program that wrote it fail?")


def _files(path: Path) -> list[Path]:
    if str(path) != STANDARD and not path.exists():
        raise UserError(f"{path} does not exist.")
    if str(path) == STANDARD or not path.is_dir():
        return [path]
    for pattern in PATTERNS:
        if found := sorted(path.glob(pattern)):
            return found
    hint = f"Did you mean {path / 'words'}?" if (path / "words").is_dir() else f"Expected {', '.join(PATTERNS)}."
    raise UserError(f"{path} holds no lattices. {hint}")


def _home(file: Path) -> Path | None:
    """The folder that dasr wrote this file in, if it is one that dasr names so."""
    names = ("nbest.jsonl", *(form.file for form in FORMATS.values() if form.file and form.read))
    ours = any(map(file.match, names)) and (file.parent / INFO).is_file()
    return file.parent if ours else None
