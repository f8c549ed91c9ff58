"""Error rates."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import kaldialign

from dasr.core.errors import UserError, line_error
from dasr.core.files import keyed_lines
from dasr.lang.numbers import spell_numbers
from dasr.lang.text import has_han, scored_words, tokens


class Errors(NamedTuple):
    tokens: int = 0  # in the reference
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    utterances: int = 0
    wrong_utterances: int = 0

    @classmethod
    def between(cls, reference: Sequence[str | int], hypothesis: Sequence[str | int]) -> "Errors":
        if not reference:
            return cls(0, 0, 0, len(hypothesis), 1, int(bool(hypothesis)))
        counts = kaldialign.edit_distance(reference, hypothesis)
        return cls(len(reference), counts["sub"], counts["del"], counts["ins"], 1, int(counts["total"] > 0))

    @classmethod
    def sum(cls, parts: Iterable["Errors"]) -> "Errors":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        return percent(self.total, self.tokens)

    def figures(self) -> dict[str, float]:
        return {"error": self.rate, **self._asdict()}


def percent(part: int, whole: int) -> float:
    return round(100 * part / max(whole, 1), 2)


def score(reference: Path | str, hypothesis: Path | str) -> Errors:
    """Of two Kaldi text files, regardless of case, punctuation, marks and digits. A missing hypothesis is empty."""
    references, hypotheses = keyed_lines(Path(reference)), keyed_lines(Path(hypothesis))
    if not references:
        raise UserError(f"{reference} is empty.")
    for key, (number, _) in hypotheses.items():
        if key not in references:
            raise line_error(Path(hypothesis), number, f'"{key}" is not in {reference}. The reference comes first.')
    pairs = ((text, hypotheses.get(key, (0, ""))[1]) for key, (_, text) in references.items())
    return Errors.sum(Errors.between(*map(_words, pair)) for pair in pairs)


def _words(text: str) -> list[str]:
    return scored_words(tokens(text if has_han(text) else spell_numbers(text)))
