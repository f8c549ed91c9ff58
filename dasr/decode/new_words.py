"""Words outside the vocabulary. A lattice's arc for one has the label of <unk>, and its transition ids spell it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.lang.grammar_model import WordModel
from dasr.lang.lexicon import Lexicon
from dasr.lang.text import UNKNOWN
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.readout import Readout
from dasr.neural.alphabet import Alphabet
from dasr.search.ctc_graph import STATES
from dasr.search.hmm import phone_starts


@dataclass(frozen=True, eq=False)
class NewWords:
    """They take the labels after the lexicon's, in the order of a list that belongs to one set of lattices."""

    alphabet: Alphabet
    lexicon: Lexicon
    weights: Weights

    def listed(self, lattices: Iterable[Lattice]) -> list[str]:
        words = {word for lattice in lattices for word in self._spellings(lattice).values()}
        return sorted(words - self.lexicon.ids.keys())

    def labelled(self, lattice: Lattice, numbers: Mapping[str, int]) -> Lattice:
        """`numbers` gives each listed word's place. A known word that was spelled out gets its own label."""
        known, labels, spellings = self.lexicon.ids, lattice.label.copy(), self._spellings(lattice)
        labels[list(spellings)] = [known.get(word) or len(known) + numbers[word] for word in spellings.values()]
        lattice = replace(lattice, label=labels)
        return determinize(lattice, self.weights) if any(word in known for word in spellings.values()) else lattice

    def _spellings(self, lattice: Lattice) -> dict[int, str]:
        """By arc."""
        arcs = np.flatnonzero((lattice.label == self.lexicon.ids[UNKNOWN]) | (lattice.label >= len(self.lexicon.words)))
        words = (self.alphabet.read(phone_starts(lattice.ids_of(arc), STATES)[1]) or UNKNOWN for arc in arcs[:, None])
        cased = (
            self.lexicon.speller.find(word) or (word.upper() if self._capitals else word.lower()) for word in words
        )
        return dict(zip(arcs.tolist(), cased, strict=True))

    @cached_property
    def _capitals(self) -> bool:
        return sum(map(str.isupper, self.lexicon.words)) > len(self.lexicon.words) / 2


@dataclass(frozen=True, eq=False)
class _AsUnknown:
    lm: WordModel
    labels: IntArray  # by label: the word that the model scores

    def score(self, sentences: Sequence[IntArray]) -> FloatArray:
        return self.lm.score([self.labels[words] for words in sentences])


def with_new_words(readout: Readout, words: Sequence[str]) -> Readout:
    """Where a model has <unk>, that scores them, and any other word that it lacks."""
    if UNKNOWN not in readout.symbols or not isinstance(readout.lm, WordModel):
        return readout
    symbols = [*map(str, readout.symbols), *words]
    labels = np.full(len(symbols), symbols.index(UNKNOWN))
    labels[readout.lm.vocabulary] = readout.lm.vocabulary
    return replace(readout, symbols=symbols, lm=_AsUnknown(readout.lm, labels))
