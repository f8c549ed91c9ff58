"""Sending functions, and the data that they hold, through a folder that the workers can read.

The scheduler then carries only small messages. The files are pickles, in a folder that only their owner can write.
"""

import itertools
import pickle
import weakref
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np

from dasr.cluster import worker
from dasr.core.device import Device
from dasr.core.executor import Executor
from dasr.core.shared import Shared

LARGE_BYTES = 1 << 20


class Outbox:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers, self._paths = folder, itertools.count(), dict[int, Path]()

    def send(self, content: Any) -> Path:
        path = self._folder / f"{next(self._numbers)}.pickle"
        with path.open("wb") as file:
            _Pickler(file, self, content).dump(content)
        return path

    def share(self, content: Shared) -> Path:
        """Once, for as long as the object lives."""
        if id(content) not in self._paths:
            self._paths[id(content)] = self.send(content)
            weakref.finalize(content, self._withdraw, id(content))
        return self._paths[id(content)]

    def receive(self, path: Path) -> Any:
        with path.open("rb") as file:
            path.unlink()
            return pickle.load(file)

    def _withdraw(self, key: int) -> None:
        self._paths.pop(key).unlink(missing_ok=True)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: IO[bytes], outbox: Outbox, content: Any) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._outbox, self._content = outbox, content

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Shared) and value is not self._content:
            return worker.fetch, (self._outbox.share(value),)
        if isinstance(value, Device | Executor):
            return worker.own_device if isinstance(value, Device) else worker.own_executor, ()
        if isinstance(value, np.ndarray) and value.size and value.flags.c_contiguous:
            base = value
            while isinstance(base.base, np.ndarray):
                base = base.base
            if isinstance(base, np.memmap):
                offset = base.offset + value.ctypes.data - base.ctypes.data
                return worker.mapped, (str(base.filename), value.dtype.str, value.shape, offset)
            if value.nbytes >= LARGE_BYTES and not value.dtype.hasobject:
                return worker.owned, (pickle.PickleBuffer(value.data), value.dtype, value.shape)
        return super().reducer_override(value)
