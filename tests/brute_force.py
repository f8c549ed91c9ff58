"""Random small lattices, and every path through them."""

import numpy as np
from hypothesis import strategies

from dasr.lattice.lattice import Lattice

generators = strategies.integers(0, 10**9).map(np.random.default_rng)


def random_lattice(rng, labels=3, tied=False):
    """Ambiguous on purpose, with unlabelled and parallel arcs. With `tied`, many paths have the same score."""
    states = int(rng.integers(2, 9))
    pairs = [(s, s + 1) for s in range(states - 1)]
    pairs += [tuple(sorted(rng.choice(states, 2, replace=False))) for _ in range(rng.integers(0, 14))]
    source, target = np.array(sorted(pairs, key=lambda pair: pair[0])).T
    times = np.arange(states) * 2
    scores = -rng.integers(0, 3, (2, len(pairs))) if tied else -3 * rng.random((2, len(pairs)))
    ids = rng.integers(1, 200, (times[target] - times[source]).sum())
    return Lattice(times, source, target, rng.integers(0, labels + 1, len(pairs)), *scores, ids)


def paths(lattice, state=0):
    if state == lattice.num_states - 1:
        yield ()
    for arc in np.flatnonzero(lattice.source == state):
        for rest in paths(lattice, lattice.target[arc]):
            yield (int(arc), *rest)


def readings(lattice, weights):
    """(tokens, score, transition ids) of every path, best first."""
    scores = lattice.scores(weights)
    arcs = [np.array(path, int) for path in paths(lattice)]
    found = [(tuple(lattice.tokens(p).tolist()), scores[p].sum(), tuple(lattice.ids_of(p).tolist())) for p in arcs]
    return sorted(found, key=lambda reading: -reading[1])


def best_by_tokens(found):
    return {tokens: score for tokens, score, *_ in sorted(found, key=lambda reading: reading[1])}
