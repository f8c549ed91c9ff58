"""Reading N-best lists off lattices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.lattice.confidence import Calibration
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.lattice import DECIMALS, Lattice, Weights
from dasr.lattice.paths import distinct_paths, token_posteriors
from dasr.lattice.token_graph import TokenGraph


class LanguageModel(Protocol):
    def score(self, sentences: Sequence[IntArray]) -> FloatArray: ...


@dataclass(frozen=True, eq=False)
class Readout:
    """What gives a recogniser's lattices their meaning."""

    symbols: Sequence[str] | Mapping[int, str]
    lm: LanguageModel | None
    weights: Weights
    calibration: Calibration = field(default_factory=Calibration)

    def graph(self, lattice: Lattice) -> TokenGraph:
        return TokenGraph.of(lattice, self.weights, self.symbols)

    def nbest(self, lattice: Lattice, count: int) -> list[Hypothesis]:
        """The `count` best distinct hypotheses."""
        lattice, paths = distinct_paths(lattice, self.weights, count)
        arcs, owners = np.concatenate(paths), np.repeat(np.arange(len(paths)), [len(path) for path in paths])
        columns = lattice.scores(self.weights), lattice.acoustic, lattice.graph, lattice.label > 0
        totals, acoustic, graph, lengths = (np.bincount(owners, column[arcs], len(paths)) for column in columns)
        spoken, spans = arcs[lattice.label[arcs] > 0], [slice(*pair) for pair in pairwise(offsets_of(lengths).tolist())]
        labels = lattice.label[spoken]
        tokens = tuple(map(self.symbols.__getitem__, labels.tolist()))
        timed = lattice.num_frames > 0
        sureness = tuple(token_posteriors(lattice, self.weights).round(DECIMALS)[spoken].tolist()) if timed else ()
        lm = (
            self.lm.score([labels[span] for span in spans]).round(DECIMALS).tolist() if self.lm else [None] * len(paths)
        )
        scores = acoustic.round(DECIMALS).tolist(), graph.round(DECIMALS).tolist(), lm
        posteriors = np.exp(totals - np.logaddexp.reduce(totals)).tolist()
        words, sure = ([column[span] for span in spans] for column in (tokens, sureness))
        return list(map(Hypothesis, words, *scores, posteriors, sure))
