"""Lattices on disk, a shard to a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dasr.core.stored import load_arrays, save_arrays
from dasr.lattice.lattice import Lattice

_FIELDS = ("times", "source", "target", "label", "acoustic", "graph", "ids")


def save_lattices(path: Path, utterances: Sequence[int], lattices: Sequence[Lattice]) -> None:
    arrays = {"utterances": np.array(utterances), "complete": np.array([lattice.complete for lattice in lattices])}
    for field in _FIELDS:
        parts = [getattr(lattice, field) for lattice in lattices]
        joined = np.concatenate(parts)
        arrays[field] = joined.astype(np.min_scalar_type(joined.max(initial=0))) if joined.dtype.kind == "i" else joined
        arrays[f"{field}_ends"] = np.cumsum([len(part) for part in parts])
    save_arrays(path, arrays)


def load_lattices(path: Path) -> dict[int, Lattice]:
    """By each utterance's position in its set."""
    arrays = load_arrays(path)
    columns = [np.split(arrays[field], arrays[f"{field}_ends"][:-1]) for field in _FIELDS]
    rows = zip(*columns, arrays["complete"].tolist(), strict=True)
    return {index: Lattice(*row) for index, row in zip(arrays["utterances"].tolist(), rows, strict=True)}
