"""What the neural acoustic models share: a folder, a device, and a network that is read when it is first needed."""

import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from dasr.acoustic.interface import Acoustic
from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.core.shared import Shared, Worker
from dasr.features.speech import Speech

GPU_FRAMES = 24_000  # of 10 ms, in the utterances that a GPU is given at once

Network = Callable[[Speech, Collection[str]], list[dict[str, FloatArray]]]  # to log posteriors, by head


class NeuralModel(Acoustic, Shared):
    def __init__(self, folder: Path, device: str, sample_rate: int) -> None:
        self.folder, self.device, self.sample_rate = folder, device, int(sample_rate)
        self.batch_frames = 1 if device == "cpu" else GPU_FRAMES
        self._network: Network | None = None
        self._opening = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_network": None, "_opening": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker reads the network for itself, onto its own device."""
        vars(self).update(state)
        NeuralModel.__init__(self, self.folder, Worker.device.name, self.sample_rate)

    @property
    def network(self) -> Network:
        with self._opening:
            try:
                self._network = self._network or self._open()
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise UserError(f"The network in {self.folder} could not be loaded: {error}") from error
        return self._network

    def _open(self) -> Network:
        from dasr.neural.listener import Listener

        return Listener(self.folder, self.sample_rate, self.device)
