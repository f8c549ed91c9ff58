"""An ARPA file, as a model of a symbol table's labels, and rescoring from one such model to another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.core.errors import UserError
from dasr.exchange.symbols import NO_TOKEN, Symbols
from dasr.lang.arpa import read_arpa
from dasr.lang.ngram import MISSING, NgramModel
from dasr.lang.text import UNKNOWN, Speller, is_mark
from dasr.lattice.lattice import Lattice
from dasr.lattice.rescore import Rescorer


class ArpaModel(dict[int, int]):
    """From a label to its word in the model, regardless of case: `<unk>` if it has to, or else MISSING.

    The file is read at first use.
    """

    def __init__(self, path: Path, symbols: Symbols) -> None:
        self.path, self.symbols = path, symbols

    def __bool__(self) -> bool:
        return True

    @cached_property
    def _content(self) -> tuple[NgramModel, Speller, dict[str, int]]:
        arpa = read_arpa(self.path)
        ids = {word: number for number, word in enumerate(arpa.words, 1)}
        return arpa.model(list(ids.values()), len(ids) + 1), Speller(ids), ids

    @property
    def ngrams(self) -> NgramModel:
        return self._content[0]

    def __missing__(self, label: int) -> int:
        _, speller, ids = self._content
        token = self.symbols[label]
        word = speller.find(token) or speller.find(UNKNOWN)
        self[label] = 0 if not label or token.lower() in NO_TOKEN else ids[word] if word else MISSING
        return self[label]

    def words(self, labels: IntArray) -> IntArray:
        return np.fromiter(map(self.__getitem__, labels.tolist()), np.int32, len(labels))

    def score(self, sentences: Sequence[IntArray]) -> FloatArray:
        """Words that the model cannot score are left out."""
        words = self.words(np.concatenate(sentences))
        kept = offsets_of(words > 0)[offsets_of([len(sentence) for sentence in sentences])].tolist()
        words = words[words > 0]
        return self.ngrams.score([words[start:stop] for start, stop in pairwise(kept)])


class Rescoring:
    """Takes `old`'s scores out of a lattice's graph scores, or all of them if `clear`, and puts `new`'s in."""

    def __init__(self, old: ArpaModel | None, new: ArpaModel, clear: bool, exact: bool) -> None:
        self.old, self.new, self.clear = old, new, clear
        self.steps = [(old, Rescorer(old.ngrams, -1.0))] if old else []
        self.steps.append((new, Rescorer(new.ngrams, 1.0, exact)))

    def __call__(self, lattice: Lattice) -> Lattice:
        if self.clear:
            lattice = replace(lattice, graph=np.zeros(lattice.num_arcs))
        for model, rescorer in self.steps:
            words = model.words(lattice.label)
            lacking = set()
            for label in set(lattice.label[words == MISSING].tolist()):
                if is_mark(model.symbols[label]) and (not self.old or self.old[label] == MISSING):
                    words[lattice.label == label] = 0  # a silence or a noise, which no model was asked about
                else:
                    lacking.add(model.symbols[label])
            names = ", ".join(f'"{token}"' for token in sorted(lacking)[:5])
            if lacking and model is self.old:
                raise UserError(f"{model.path} lacks {names}, so it is not the model that made this lattice.")
            if (rescored := rescorer(lattice, words)) is None:
                raise UserError(
                    f"every path has a word that {model.path} lacks, such as {names}, and it has no {UNKNOWN}."
                )
            lattice = rescored
        return lattice
