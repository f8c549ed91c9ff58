"""Pruning lattices by score."""

import numpy as np

from dasr.lattice.lattice import Lattice, Weights

ROUNDING = 1e-6


def prune(lattice: Lattice, weights: Weights, beam: float, most_arcs: int | None = None) -> Lattice:
    """Keeps the arcs on paths within `beam` of the best. The beam narrows to meet `most_arcs`, ties aside."""
    scores = lattice.scores(weights)
    forward, backward = lattice.sweep(scores), lattice.sweep(scores, backward=True)
    slack = backward[0] - (forward[lattice.source] + scores + backward[lattice.target])
    if most_arcs is not None and lattice.num_arcs > most_arcs:
        beam = min(beam, max(0.0, float(np.partition(slack, most_arcs)[most_arcs]) - 2 * ROUNDING))
    # Arcs of one path differ in slack by rounding alone, so the cut must not fall among them.
    limit = beam + ROUNDING
    while (np.abs(slack - limit) < ROUNDING / 100).any():
        limit += ROUNDING / 10
    arcs = np.flatnonzero(slack < limit)
    if len(arcs) == lattice.num_arcs:
        return lattice
    kept = np.zeros(lattice.num_states, bool)
    kept[0] = kept[lattice.target[arcs]] = True
    numbers = np.cumsum(kept) - 1
    return lattice.rebuilt(arcs, numbers[lattice.source[arcs]], numbers[lattice.target[arcs]], lattice.times[kept])
