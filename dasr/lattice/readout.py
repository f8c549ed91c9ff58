"""Reading hypotheses off a recogniser's lattices."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dasr.lang.ngram import NgramModel
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.lattice import DECIMALS, Lattice, Weights
from dasr.lattice.paths import confidences, nbest_paths


class TimedToken(NamedTuple):
    token: str
    start: int  # frames
    end: int
    confidence: float = 1.0


@dataclass(frozen=True, eq=False)
class Readout:
    symbols: list[str]
    lm: NgramModel
    weights: Weights

    def read(self, lattice: Lattice, count: int) -> tuple[list[Hypothesis], list[TimedToken]]:
        """The `count` best distinct hypotheses of a determinised lattice, and the best one's tokens in time."""
        paths = nbest_paths(lattice, self.weights, count)
        scores, sureness = lattice.scores(self.weights), confidences(lattice, self.weights).round(DECIMALS)
        totals = np.array([scores[path].sum() for path in paths])
        posteriors = np.exp(totals - np.logaddexp.reduce(totals))
        spoken = [path[lattice.label[path] > 0] for path in paths]
        lm_scores = self.lm.score([lattice.label[arcs] for arcs in spoken])
        hypotheses = [
            Hypothesis(
                tokens=tuple(self.symbols[label] for label in lattice.label[arcs].tolist()),
                acoustic=round(float(lattice.acoustic[path].sum()), DECIMALS),
                graph=round(float(lattice.graph[path].sum()), DECIMALS),
                lm=round(float(lm), DECIMALS),
                posterior=float(posterior),
                confidences=tuple(sureness[arcs].tolist()),
            )
            for path, arcs, lm, posterior in zip(paths, spoken, lm_scores, posteriors, strict=True)
        ]
        starts, ends = (lattice.times[states[spoken[0]]].tolist() for states in (lattice.source, lattice.target))
        return hypotheses, list(map(TimedToken, hypotheses[0].tokens, starts, ends, hypotheses[0].confidences))
