"""Pruning lattices by score."""

from dataclasses import replace

import numpy as np

from dasr.core.arrays import IntArray
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Lattice, Weights

ROUNDING = 1e-6


def prune(lattice: Lattice, weights: Weights, beam: float, most_arcs: int | None = None) -> Lattice:
    """Keeps the arcs on paths within `beam` of the best. The beam narrows to meet `most_arcs`, ties aside."""
    return _prune(lattice, np.array([0, lattice.num_states]), weights, beam, most_arcs)[0]


def prune_bundle(bundle: Bundle, weights: Weights, beam: float) -> Bundle:
    union, firsts = _prune(bundle.union, bundle.firsts, weights, beam, None)
    return replace(bundle, union=union, firsts=firsts)


def _prune(
    lattice: Lattice, firsts: IntArray, weights: Weights, beam: float, most_arcs: int | None
) -> tuple[Lattice, IntArray]:
    scores = lattice.scores(weights)
    forward = lattice.sweep(scores, origins=firsts[:-1])
    backward = lattice.sweep(scores, backward=True, origins=firsts[1:] - 1)
    best = np.repeat(backward[firsts[:-1]], np.diff(firsts))
    slack = (best - forward)[lattice.source] - (scores + backward[lattice.target])
    rounding = max(ROUNDING, 1e-12 * np.abs(forward).max())
    if most_arcs is not None and lattice.num_arcs > most_arcs:
        beam = min(beam, max(0.0, float(np.partition(slack, most_arcs)[most_arcs]) - 2 * rounding))
    # Arcs of one path differ in slack by rounding alone, so the cut must not fall among them.
    limit = beam + rounding
    while (np.abs(slack - limit) < rounding / 100).any():
        limit += rounding / 10
    arcs = np.flatnonzero(slack < limit)
    if len(arcs) == lattice.num_arcs:
        return lattice, firsts
    kept = np.zeros(lattice.num_states, bool)
    kept[firsts[:-1]] = kept[lattice.target[arcs]] = True
    numbers = np.cumsum(np.append(False, kept), dtype=np.int32)
    source, target = numbers[lattice.source[arcs]], numbers[lattice.target[arcs]]
    return lattice.rebuilt(arcs, source, target, lattice.times[kept]), numbers[firsts].astype(np.int64)
