"""Where dense maths runs. NumPy and torch spell it alike, so one piece of code serves both."""

import ctypes
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dasr.core.arrays import FloatArray, IntArray

Array = Any  # NumPy's or torch's


class Device:
    """The CPU, through NumPy. `xp` is the module of array functions."""

    name = "cpu"
    xp: Any = np
    batch = 1  # multiplies the sizes of blocks that were chosen to fit a CPU's cache

    def put(self, array: FloatArray | IntArray) -> Array:
        return array

    def get(self, array: Array) -> FloatArray:
        return array

    def host_array(self, shape: tuple[int, ...]) -> FloatArray:
        """Empty float32 memory of the kind that this device writes to fastest."""
        return np.empty(shape, np.float32)

    def windows(self, signal: Array, length: int, shift: int) -> Array:
        return sliding_window_view(signal, length)[::shift]

    def spectrum(self, frames: Array) -> Array:
        """Each row's real FFT, with real and imaginary parts side by side."""
        from scipy.fft import rfft  # faster than NumPy's in float32, but slow to import

        return rfft(frames).view(np.float32)


class TorchDevice(Device):
    batch = 32

    def __init__(self, name: str) -> None:
        import torch

        self.name, self.xp = name, torch

    def put(self, array: FloatArray | IntArray) -> Array:
        return self.xp.as_tensor(np.ascontiguousarray(array), device=self.name)

    def get(self, array: Array) -> FloatArray:
        return array.cpu().numpy()

    def host_array(self, shape: tuple[int, ...]) -> FloatArray:
        return self.xp.empty(shape, dtype=self.xp.float32, pin_memory=self.name == "cuda").numpy()

    def windows(self, signal: Array, length: int, shift: int) -> Array:
        return signal.unfold(0, length, shift)

    def spectrum(self, frames: Array) -> Array:
        return self.xp.view_as_real(self.xp.fft.rfft(frames)).flatten(1)


CPU = Device()


def gpu_absence() -> str | None:
    try:
        ctypes.CDLL("libcuda.so.1")  # saves importing torch where there is no driver
    except OSError:
        return "there is no CUDA driver"
    import torch

    return None if torch.cuda.is_available() else "torch sees no CUDA device"
