"""Telling speech that a grammar holds from all other sound."""

from pathlib import Path

import numpy as np
from pydantic import Field

from dasr.core.arrays import FloatArray
from dasr.core.options import Options
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.paths import best_path
from dasr.search.ctc_graph import STATES
from dasr.search.hmm import phone_starts


class GrammarOptions(Options):
    path: Path | None
    beam: float = Field(gt=0)
    lattice_beam: float = Field(gt=0)
    most_mismatch: float = Field(gt=0)


def mismatch(lattice: Lattice, scores: FloatArray, weights: Weights) -> float:
    """How far the best path's log posterior falls below that of each frame's best token, for each of its tokens."""
    if not (lattice.complete and lattice.num_arcs):
        return np.inf
    path = best_path(lattice, weights)
    tokens = np.count_nonzero(phone_starts(lattice.ids_of(path), STATES)[1])
    return float(scores.max(axis=1).sum() - lattice.acoustic[path].sum()) / tokens if tokens else np.inf
