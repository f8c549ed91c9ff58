"""Running a network on clips in batches of like length."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.neural.runtime import inference

Result = TypeVar("Result")


def in_batches(
    run: Callable[[list[FloatArray]], list[Result]], clips: Sequence[FloatArray], device: str, slack: float = 0.3
) -> list[Result]:
    """A batch's clips are within the share `slack` of its longest. A CPU takes them singly, since it gains nothing."""
    batches: list[list[int]] = []
    for index in sorted(range(len(clips)), key=lambda index: -len(clips[index])):
        if device == "cpu" or not batches or len(clips[index]) < (1 - slack) * len(clips[batches[-1][0]]):
            batches.append([])
        batches[-1].append(index)
    results: dict[int, Result] = {}
    with inference():
        while batches:
            batch = batches.pop()
            try:
                results.update(zip(batch, run([clips[index] for index in batch]), strict=True))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise UserError("The GPU's memory ran out. Lower --nj, or use --device cpu.") from None
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return [results[index] for index in range(len(clips))]
