"""Decoding many utterances into a folder of shards."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dasr.acoustic.model import SpeakerTransforms
from dasr.core.arrays import IntArray, runs
from dasr.core.executor import Executor
from dasr.decode.k2_search import K2Search
from dasr.decode.recognizer import BATCH_FRAMES, Recognizer, Unit
from dasr.features.cepstra import Cepstra
from dasr.lattice.lattice import Lattice
from dasr.lattice.shards import load_lattices, save_lattices

SHARDS = 128  # if that keeps each within the frames below
SHARD_FRAMES = BATCH_FRAMES, 20_000


def decode_to_folder(
    recognizer: Recognizer,
    cepstra: Cepstra,
    order: IntArray,
    transforms: SpeakerTransforms | None,
    folder: Path,
    executor: Executor,
    k2: K2Search | None = None,
) -> None:
    """Decodes the utterances in `order`. Shards that the folder already holds are kept, so that a run resumes."""
    lengths = cepstra.lengths[order]
    shards = runs(lengths, int(np.clip(lengths.sum() // SHARDS, *SHARD_FRAMES)))

    def run(shard: slice) -> None:
        paths = {unit: folder / unit / f"{shard.start:09d}.npz" for unit in recognizer.graphs}
        if not all(map(Path.exists, paths.values())):
            results = recognizer.decode(cepstra[order[shard]], transforms, executor.device, k2)
            for unit, path in paths.items():
                save_lattices(path, order[shard].tolist(), [result[unit] for result in results])

    for _ in executor.map(run, shards, f"decoding {folder.name}"):
        pass


def shard_paths(folder: Path, unit: Unit) -> list[Path]:
    return sorted((folder / unit).glob("[0-9]*.npz"))


def stored_lattices(folder: Path, unit: Unit) -> Iterator[tuple[int, Lattice]]:
    for path in shard_paths(folder, unit):
        yield from load_lattices(path).items()
