"""Training examples on disk, which any number of processes can map."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.core.errors import UserError
from dasr.core.stored import load_arrays, save_arrays

FRAMES, INDEX = "frames.f16", "examples.npz"
BUCKETS = 12  # of like length


def write_examples(
    folder: Path, frames: Iterable[FloatArray], targets: Mapping[str, Sequence[IntArray]], rate: float
) -> None:
    """`targets` are by head, and `rate` is in frames a second. A folder that is whole is left as it is."""
    if (folder / INDEX).exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    lengths, width = [], 0
    with (folder / FRAMES).open("wb") as file:
        for own in frames:
            file.write(own.astype(np.float16).tobytes())
            lengths.append(len(own))
            width = own.shape[1]
    if not any(lengths):
        raise UserError("There is no usable training speech for the neural model.")
    arrays = {"offsets": offsets_of(lengths), "width": width, "rate": rate}
    for head, rows in targets.items():
        arrays[f"targets.{head}"] = np.concatenate(rows).astype(np.int32)
        arrays[f"offsets.{head}"] = offsets_of(list(map(len, rows)))
    save_arrays(folder / INDEX, arrays)


class Examples:
    def __init__(self, folder: Path) -> None:
        self._arrays = load_arrays(folder / INDEX)
        self._frames = np.memmap(folder / FRAMES, np.float16, "r").reshape(-1, self._arrays["width"])
        self.heads = [name.removeprefix("targets.") for name in self._arrays if name.startswith("targets.")]
        self.seconds = np.diff(self._arrays["offsets"]) / self._arrays["rate"]

    def frames(self, index: int) -> FloatArray:
        return self._frames[slice(*self._arrays["offsets"][index : index + 2])].astype(np.float32)

    def targets(self, head: str, index: int) -> IntArray:
        return self._arrays[f"targets.{head}"][slice(*self._arrays[f"offsets.{head}"][index : index + 2])]

    def batches(self, seconds: float, epoch: int) -> Iterator[list[int]]:
        """Examples of like length, in an order that depends on the epoch alone."""
        from lhotse.cut import PaddingCut
        from lhotse.dataset import DynamicBucketingSampler

        order = np.random.default_rng(epoch).permutation(np.flatnonzero(self.seconds)).tolist()
        cuts = [PaddingCut(str(index), float(self.seconds[index]), 16000, 0.0) for index in order]
        edges = np.unique(np.quantile(self.seconds[order], np.arange(1, BUCKETS) / BUCKETS)).tolist()
        limit = max(seconds, 1.01 * self.seconds.max())
        sampler = DynamicBucketingSampler(
            cuts, max_duration=limit, duration_bins=edges, world_size=1, rank=0, seed=epoch
        )
        return ([int(cut.id) for cut in batch] for batch in sampler)
