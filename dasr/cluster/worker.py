"""What runs in a worker: fetching what the run has left on the shared file system, and doing tasks with it."""

import os
import pickle
import threading
import uuid
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dasr.core.device import CPU, Device, TorchDevice, gpu_absence
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.core.memory import reuse
from dasr.core.shared import Worker

_fetched: dict[Path, Any] = {}
_fetching = threading.RLock()


class Call(NamedTuple):
    """What all the tasks of one pass have in common."""

    path: Path  # of the pickled function, which takes a task's number
    device: str  # "cuda", "cpu", or "auto" for a GPU if there is one
    ranks: dict[str, int]  # each worker's number among those on its machine


def run_task(call: Call, number: int) -> Path:
    """Returns the file that holds its result, so that the scheduler need not carry that."""
    from distributed import get_worker

    with _fetching:
        if call.path not in _fetched:
            forget()
            Worker.device = _prepared(call.device, call.ranks.get(get_worker().address, os.getpid()))
        function: Callable[[int], Any] = fetch(call.path)
    result, path = function(number), call.path.with_suffix(f".{uuid.uuid4().hex}")
    with path.open("wb") as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    return path


def fetch(path: Path) -> Any:
    with _fetching:
        if path not in _fetched:
            with path.open("rb") as file:
                _fetched[path] = pickle.load(file)
        return _fetched[path]


def forget() -> None:
    """The run deletes an object's file when it has no more use for it."""
    with _fetching:
        for path in [path for path in _fetched if not path.exists()]:
            del _fetched[path]


def mapped(path: str, dtype: str, shape: tuple[int, ...], offset: int) -> Any:
    return np.asarray(np.memmap(path, dtype, "c", offset, shape))


def owned(content: bytes, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
    """In NumPy's own memory. Pickle's lacks huge pages, and searching a graph there is slower."""
    return np.frombuffer(content, dtype).reshape(shape).copy()


def own_device() -> Device:
    return Worker.device


def own_executor() -> Executor:
    return Executor(1, device=Worker.device)


def take_gpu(rank: int, count: Callable[[], int]) -> None:
    """Hides all GPUs but one. That must come before CUDA starts, and does nothing once only one is left."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if gpus := list(map(str, range(count()))) if listed is None else listed.split(","):
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[rank % len(gpus)]


@cache
def _prepared(name: str, rank: int) -> Device:
    """Sets this process up, and returns its device."""
    reuse()
    import_module("scipy.linalg")  # its BLAS, too
    threadpool_limits(1, "blas")  # it rounds differently with each number of threads
    if name == "cpu":
        return CPU
    import torch

    take_gpu(rank, torch.cuda.device_count)
    if (absence := gpu_absence()) and name == "cuda":
        raise UserError(f"--device cuda needs a GPU for each worker, but on {os.uname().nodename} {absence}.")
    return CPU if absence else TorchDevice("cuda")
