"""A grammar as the language model of a lexicon's words."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.lang.grammar import Grammar, Parse
from dasr.lang.lexicon import Lexicon
from dasr.lang.ngram import NgramModel


@dataclass(frozen=True, eq=False)
class GrammarModel:
    grammar: Grammar
    lexicon: Lexicon

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: int(self.lexicon.encode(word)[0]) for word in self.grammar.words}

    @cached_property
    def vocabulary(self) -> IntArray:
        return np.unique(list(self.ids.values()))

    def score(self, sentences: Sequence[IntArray]) -> FloatArray:
        """The grammar has no part in a sentence that it rejects, which scores 0."""
        return np.array([parse.logprob if (parse := self._parse(words)) else 0.0 for words in sentences])

    def meaning(self, words: Iterable[int]) -> Hashable:
        return (parse := self._parse(words)) and (parse.act, parse.slots)

    def _parse(self, words: Iterable[int]) -> Parse | None:
        return self.grammar.parse([self.lexicon.words[word] for word in words])


WordModel = NgramModel | GrammarModel
