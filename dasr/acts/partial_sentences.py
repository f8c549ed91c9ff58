"""A sentence's partial sentences, their features, and their best cosine with each act."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, product

import numpy as np

from dasr.acts.parser import Parser
from dasr.acts.sentences import FILLER, Sentence, is_class
from dasr.core.arrays import FloatArray

Feature = tuple[str, ...]  # a derivation rule is (phrase, tag, token)


@dataclass(frozen=True)
class WholeSentences:
    """Features with one vector a sentence."""

    rules: Callable[[Sentence], Iterable[Feature]]

    def best_cosines(self, sentence: Sentence, rows: Mapping[Feature, int], columns: FloatArray) -> FloatArray:
        axes = sorted({rows[feature] for feature in self.rules(sentence) if feature in rows})
        return columns[axes].sum(axis=0) / np.sqrt(max(len(axes), 1))


@dataclass(frozen=True)
class PartialSentences:
    """Any word but a keyword or an entity class is optional: it may give way to the `gap`.

    A gap of one filler gives the partial sentence tree, and an empty gap the partial expansion tree.

    With up to `max_enumerated` optional words, every partial sentence is parsed. With more, the sentence is
    parsed once, its words keep those rules, and every new filler has the rule of a lone filler.
    """

    keywords: Collection[str]
    parser: Parser
    max_enumerated: int
    gap: Sentence = (FILLER,)
    shared: Callable[[Sentence], Iterable[Feature]] = lambda _: ()  # more features, which all partial sentences have

    def rules(self, sentence: Sentence) -> set[Feature]:
        """Every feature of every partial sentence (equation 9)."""
        optional = self._optional(sentence)
        if sum(optional) > self.max_enumerated:
            return {*self._parse(sentence), *self._parse(self.gap), *self.shared(sentence)}
        return set(self.shared(sentence)).union(*self._enumerate(sentence))

    def best_cosines(self, sentence: Sentence, rows: Mapping[Feature, int], columns: FloatArray) -> FloatArray:
        """Equation 19 for every act. `columns` is (rules, acts), with unit or zero norms; other rules are no axes."""
        optional, shared = self._optional(sentence), {rows[one] for one in self.shared(sentence) if one in rows}
        if sum(optional) > self.max_enumerated:
            return self._best_prefixes(sentence, optional, shared, rows, columns)
        vectors = [shared | {rows[r] for r in rules if r in rows} for rules in self._enumerate(sentence)]
        axes = sorted(set().union(*vectors))
        present = np.array([[axis in vector for axis in axes] for vector in vectors], dtype=np.float64)
        return _best_cosine(present @ columns[axes], present.sum(axis=1))

    def _best_prefixes(
        self,
        sentence: Sentence,
        optional: list[bool],
        shared: set[int],
        rows: Mapping[Feature, int],
        columns: FloatArray,
    ) -> FloatArray:
        """Among subsets of one size the norm is the same, so an act's best is its heaviest optional rules."""
        parsed = [
            (rows[rule], free) for rule, free in zip(self._parse(sentence), optional, strict=True) if rule in rows
        ]
        whole = sorted({row for row, _ in parsed} | shared)
        filler = {rows[rule] for rule in self._parse(self.gap) if rule in rows}
        required = sorted({row for row, free in parsed if not free} | filler | shared)
        choices = sorted({row for row, free in parsed if free})
        heaviest = np.sort(columns[choices], axis=0)[::-1]
        dots = np.vstack([columns[required].sum(axis=0), heaviest]).cumsum(axis=0)
        sizes = len(required) + np.arange(len(dots))
        if len(choices) == sum(optional):  # no word is spare, so a filler always costs a rule
            dots, sizes = dots[:-1], sizes[:-1]
        return _best_cosine(np.vstack([dots, columns[whole].sum(axis=0)]), np.append(sizes, len(whole)))

    def partials(self, sentence: Sentence) -> Iterable[Sentence]:
        """All of them while they are few enough to enumerate, and otherwise the fullest and the barest."""
        optional = self._optional(sentence)
        choices = [((token,), self.gap)[: 1 + free] for token, free in zip(sentence, optional, strict=True)]
        few = sum(optional) <= self.max_enumerated
        picks = product(*choices) if few else ([choice[side] for choice in choices] for side in (0, -1))
        return (tuple(chain.from_iterable(pick)) for pick in picks)

    def _optional(self, sentence: Sentence) -> list[bool]:
        return [not (token in self.keywords or token == FILLER or is_class(token)) for token in sentence]

    def _enumerate(self, sentence: Sentence) -> list[list[Feature]]:
        return list(map(self._parse, self.partials(sentence)))

    def _parse(self, sentence: Sentence) -> list[Feature]:
        return [(phrase, tag, token) for (phrase, tag), token in zip(self.parser(sentence), sentence, strict=True)]


def _best_cosine(dots: FloatArray, sizes: np.ndarray) -> FloatArray:
    """`dots` is (partial sentences, acts); a binary vector's norm is the root of its size."""
    return (dots / np.sqrt(np.maximum(sizes, 1))[:, None]).max(axis=0)
