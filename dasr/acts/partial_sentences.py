"""A sentence's partial sentences, their derivation rules, and their best cosine with each act."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from dasr.acts.parser import Parser
from dasr.acts.sentences import FILLER, Sentence, is_class
from dasr.core.arrays import FloatArray

Rule = tuple[str, str, str]  # phrase -> tag -> token


@dataclass(frozen=True)
class PartialSentences:
    """Any word but a keyword or an entity class is optional: it may give way to a filler.

    With up to `max_enumerated` optional words, every partial sentence is parsed. With more, the sentence is
    parsed once, its words keep those rules, and every new filler has the rule of a lone filler.
    """

    keywords: Collection[str]
    parser: Parser
    max_enumerated: int

    def rules(self, sentence: Sentence) -> set[Rule]:
        """Every rule of every partial sentence (equation 9)."""
        optional = self._optional(sentence)
        if sum(optional) > self.max_enumerated:
            return {*self._parse(sentence), *self._parse((FILLER,))}
        return set().union(*self._enumerate(sentence, optional))

    def best_cosines(self, sentence: Sentence, rows: Mapping[Rule, int], columns: FloatArray) -> FloatArray:
        """Equation 19 for every act. `columns` is (rules, acts), with unit or zero norms; other rules are no axes."""
        optional = self._optional(sentence)
        if sum(optional) > self.max_enumerated:
            return self._best_prefixes(sentence, optional, rows, columns)
        vectors = [{rows[rule] for rule in rules if rule in rows} for rules in self._enumerate(sentence, optional)]
        axes = sorted(set().union(*vectors))
        present = np.array([[axis in vector for axis in axes] for vector in vectors], dtype=np.float64)
        return _best_cosine(present @ columns[axes], present.sum(axis=1))

    def _best_prefixes(
        self, sentence: Sentence, optional: list[bool], rows: Mapping[Rule, int], columns: FloatArray
    ) -> FloatArray:
        """Among subsets of one size the norm is the same, so an act's best is its heaviest optional rules."""
        parsed = [
            (rows[rule], free) for rule, free in zip(self._parse(sentence), optional, strict=True) if rule in rows
        ]
        whole = sorted({row for row, _ in parsed})
        filler = {rows[rule] for rule in self._parse((FILLER,)) if rule in rows}
        required = sorted({row for row, free in parsed if not free} | filler)
        choices = sorted({row for row, free in parsed if free})
        heaviest = np.sort(columns[choices], axis=0)[::-1]
        dots = np.vstack([columns[required].sum(axis=0), heaviest]).cumsum(axis=0)
        sizes = len(required) + np.arange(len(dots))
        if len(choices) == sum(optional):  # no word is spare, so a filler always costs a rule
            dots, sizes = dots[:-1], sizes[:-1]
        return _best_cosine(np.vstack([dots, columns[whole].sum(axis=0)]), np.append(sizes, len(whole)))

    def _optional(self, sentence: Sentence) -> list[bool]:
        return [not (token in self.keywords or token == FILLER or is_class(token)) for token in sentence]

    def _enumerate(self, sentence: Sentence, optional: list[bool]) -> list[list[Rule]]:
        choices = [(token, FILLER) if free else (token,) for token, free in zip(sentence, optional, strict=True)]
        return [self._parse(partial) for partial in product(*choices)]

    def _parse(self, sentence: Sentence) -> list[Rule]:
        return [(phrase, tag, token) for (phrase, tag), token in zip(self.parser(sentence), sentence, strict=True)]


def _best_cosine(dots: FloatArray, sizes: np.ndarray) -> FloatArray:
    """`dots` is (partial sentences, acts); a binary vector's norm is the root of its size."""
    return (dots / np.sqrt(np.maximum(sizes, 1))[:, None]).max(axis=0)
