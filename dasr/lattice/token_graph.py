"""A lattice as a probability distribution over token sequences, and the n-grams to be expected from it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.lang.text import BEGIN, END
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.prune import prune

BEAM = 7.0  # in log probability
MOST_ARCS = 2000
NO_TOKEN = -1


@dataclass(frozen=True, eq=False)
class TokenGraph:
    """Arcs are sorted by source and lead to higher states. The probabilities that leave a state sum to 1."""

    tokens: tuple[str, ...]
    source: IntArray
    target: IntArray
    label: IntArray  # into `tokens`, or NO_TOKEN
    probability: FloatArray

    @classmethod
    def of(cls, lattice: Lattice, weights: Weights, symbols: Sequence[str] | Mapping[int, str]) -> Self:
        lattice = prune(lattice, weights, BEAM, MOST_ARCS) if lattice.num_arcs else lattice
        scores = lattice.scores(weights)
        backward = lattice.sweep(scores, backward=True, total=True)
        probability = np.exp(scores + backward[lattice.target] - backward[lattice.source]).astype(np.float32)
        used, numbers = np.unique(np.append(0, lattice.label), return_inverse=True)
        tokens = tuple(symbols[label] for label in used[1:].tolist())
        return cls(tokens, lattice.source, lattice.target, (numbers[1:] - 1).astype(np.int32), probability)

    def expected_ngrams(self, order: int, least: float = 0.0) -> dict[tuple[str, ...], float]:
        """Of orders 1 to `order`, between sentence marks. A history that is less likely than `least` is dropped."""
        counts: dict[tuple[str, ...], float] = defaultdict(float)
        histories: dict[int, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(float))
        histories[0][BEGIN,] = counts[BEGIN,] = 1.0

        def read(history: tuple[str, ...], token: str, mass: float) -> tuple[str, ...]:
            gram = (*history, token)[-order:]
            for start in range(len(gram)):
                counts[gram[start:]] += mass
            return gram[len(gram) == order :]

        columns = self.source, self.target, self.label, self.probability
        for source, target, label, probability in zip(*(column.tolist() for column in columns), strict=True):
            for history, before in histories[source].items():
                if (mass := before * probability) >= least:
                    histories[target][history if label == NO_TOKEN else read(history, self.tokens[label], mass)] += mass
        for history, mass in histories[int(self.target.max(initial=0))].items():
            read(history, END, mass)
        return counts
