"""The table between a lattice's labels and its tokens."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from dasr.core.arrays import BoolArray, IntArray
from dasr.core.errors import UserError, line_error
from dasr.core.files import keyed_lines
from dasr.lang.text import BEGIN, END, EPSILON
from dasr.lattice.assemble import Fault

LARGEST_LABEL = 100_000_000
NO_TOKEN = frozenset([EPSILON, BEGIN, END, "!null", "!sent_start", "!sent_end"])


class Symbols(dict[int, str]):
    """With no `file`, tokens get labels as they come, and labels that were read as numbers stand for themselves."""

    def __init__(self, tokens: Sequence[str] = (EPSILON,), file: Path | None = None) -> None:
        super().__init__(enumerate(tokens))
        self.file, self.doubt = file, ""  # `doubt` says why the table cannot be trusted

    @classmethod
    def read(cls, path: Path) -> "Symbols":
        table = cls((), path)
        for token, (number, label) in keyed_lines(path).items():
            if not (label.isascii() and label.isdigit() and len(label) < 10 and int(label) <= LARGEST_LABEL):
                raise line_error(path, number, f'expected a token and a label up to {LARGEST_LABEL}, such as "yes 12".')
            if table.setdefault(int(label), token) != token:
                raise line_error(path, number, f'label {label} is also that of "{table[int(label)]}".')
        if not table:
            raise UserError(f"{path} is empty, so it is no symbol table.")
        return table

    def __missing__(self, label: int) -> str:
        return str(label) if label else EPSILON

    def lines(self) -> Iterator[str]:
        return (f"{token} {label}" for label, token in sorted(self.items()))

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {token: label for label, token in self.items()}

    def label(self, token: str) -> int:
        """Raises ValueError with the cause."""
        if token.lower() in NO_TOKEN:
            return 0
        if token not in self._labels:
            if len(token.split()) != 1 or token != token.strip():
                raise ValueError(f'the token "{token}" is empty or holds a space, which a symbol table cannot carry.')
            if self.file:
                raise ValueError(f'"{token}" is not in {self.file}. Is that the right symbol table?')
            self._labels[token] = len(self)
            self[len(self)] = token
        return self._labels[token]

    @cached_property
    def _known(self) -> BoolArray:
        known = np.zeros(max(self) + 2, bool)
        known[list(self)], known[0] = not self.doubt, True
        return known

    def check(self, labels: IntArray) -> None:
        """Raises a Fault at the first label that the table's file does not explain."""
        if self.file and not (known := self._known.take(labels, mode="clip")).all():
            row = int(known.argmin())
            cause = f"is not in {self.file}. Is that the right symbol table?"
            if self.doubt and int(labels[row]) in self:
                cause = f"cannot be looked up in {self.file}: {self.doubt}"
            raise Fault(row, f"label {labels[row]} {cause}")
