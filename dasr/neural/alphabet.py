"""The tokens that a CTC model writes words in: letters, or pieces of words."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dasr.core.arrays import IntArray, offsets_of
from dasr.lang.dictionary import NOISE, SILENCE
from dasr.lang.lexicon import FIRST_SPEECH_PHONE, Lexicon
from dasr.lang.text import is_mark
from dasr.search.ctc_graph import OpenPath, Topology

SPACE = "\u2581"  # starts a word's first piece
SPELLING_WEIGHT = 0.5  # on the tokens' own log frequencies, in the path that spells unknown words

Cutter = Callable[[str], Sequence[int]]  # from a word to its pieces' columns


@dataclass(frozen=True, eq=False)
class Alphabet:
    tokens: Sequence[str]  # by column; "" for one that is no part of any word
    blank: int
    delimiter: int | None = None

    @cached_property
    def names(self) -> list[str]:
        """As a lexicon's phones."""
        return [SILENCE, NOISE, *(token or f"<{column}>" for column, token in enumerate(self.tokens))]

    @property
    def topology(self) -> Topology:
        return Topology(np.append([self.blank] * FIRST_SPEECH_PHONE, np.arange(len(self.tokens))), self.delimiter)

    @property
    def has_pieces(self) -> bool:
        return any(len(token) > 1 for token in self.tokens)

    def letters(self, word: str) -> list[int]:
        """A `Cutter` for an alphabet without pieces."""
        return [self._columns.get(letter, self.blank) for letter in word]

    def spell(self, word: str, cut: Cutter) -> Sequence[int]:
        """Columns, for the word as it is or else in one case and without accents or dots. Empty if it has none."""
        plain = "".join(c for c in unicodedata.normalize("NFKD", word) if c.isalnum() or c == "'")
        forms = (form for one in (word, plain) for form in (one.lower(), one.upper(), one) if not is_mark(word))
        spellings = (cut(form) for form in forms)
        return next((own for own in spellings if all(self.tokens[column] for column in own)), [])

    def lexicon(self, words: Sequence[str], cut: Cutter) -> Lexicon:
        """Of a lexicon's words. One that cannot be spelled has no entry."""
        spellings = [self.spell(word, cut) for word in words]
        lengths = [len(own) for own in spellings if own]
        tokens = np.array([column for own in spellings for column in own], np.int64) + FIRST_SPEECH_PHONE
        offsets = offsets_of([bool(own) for own in spellings]), offsets_of(lengths)
        return Lexicon(list(words), self.names, *offsets, tokens, np.ones(len(lengths)), np.zeros(len(lengths)), 0.0)

    def open_path(self, word: int, known: IntArray) -> OpenPath:
        """`known` holds the tokens of the known words, whose frequencies it takes."""
        usable = np.pad([bool(token) for token in self.tokens], (FIRST_SPEECH_PHONE, 0))
        first = np.pad([token.startswith(SPACE) for token in self.tokens], (FIRST_SPEECH_PHONE, 0))
        counts = np.bincount(known, minlength=len(usable)) + 1 + len(known) / len(usable) / 10
        costs = -SPELLING_WEIGHT * np.log(counts / counts[usable].sum())
        # Without spaces or a delimiter, as in Chinese, each token is a word.
        follows = usable & ~first & (first.any() or self.delimiter is not None)
        return OpenPath(word, first if first.any() else usable, follows, costs)

    def read(self, tokens: IntArray) -> str:
        """The word that a lexicon's phones spell."""
        columns = tokens[tokens >= FIRST_SPEECH_PHONE] - FIRST_SPEECH_PHONE
        return "".join(self.tokens[column] for column in columns.tolist()).replace(SPACE, "")

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {token: column for column, token in enumerate(self.tokens)}
