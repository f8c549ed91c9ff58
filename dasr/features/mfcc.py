"""MFCCs as Kaldi defines them, with C0 in place of energy."""

from functools import cached_property

import numpy as np
from pydantic import Field

from dasr.core.arrays import FloatArray
from dasr.core.device import CPU, Device
from dasr.core.options import Options

FRAME_SHIFT = 0.01  # seconds
FRAME_LENGTH = 0.025
PREEMPHASIS = 0.97
LOWEST_FREQUENCY = 20.0
LIFTER = 22
LEAST_ENERGY = float(np.finfo(np.float32).eps)
CHUNK = 512  # frames at a time: fewer would keep threads waiting for the GIL, and more would leave the cache


class FeatureOptions(Options):
    sample_rate: int = Field(ge=4000, le=48000, multiple_of=100)
    cepstra: int = Field(ge=2, le=20)
    mel_bins: int = Field(ge=20, le=80)
    dither: float = Field(ge=0)
    mean_prior_frames: float = Field(ge=0)


class Mfcc:
    def __init__(self, options: FeatureOptions, device: Device = CPU) -> None:
        self.options, self._device = options, device
        self._shift = round(options.sample_rate * FRAME_SHIFT)
        self._length = int(options.sample_rate * FRAME_LENGTH)
        self._fft_size = 1 << (self._length - 1).bit_length()
        window = np.pad(np.hanning(self._length) ** 0.85, (0, self._fft_size - self._length))
        self._window = device.put(window.astype(np.float32))
        self._filters = device.put(_mel_filters(options, self._fft_size))
        self._cosines = device.put(_liftered_dct(options))

    @cached_property
    def _dither(self) -> FloatArray:
        """The same noise for every utterance, so that features depend on its samples alone."""
        return self.options.dither * np.random.default_rng(0).standard_normal(1 << 16, dtype=np.float32)

    def __call__(self, samples: FloatArray) -> FloatArray:
        """(frames, cepstra) from samples in [-1, 1]. Only whole frames count."""
        device, xp = self._device, self._device.xp
        count = max(0, (len(samples) - self._length) // self._shift + 1)
        cepstra = np.empty((count, self._cosines.shape[1]), np.float32)
        if not count:
            return cepstra
        signal = samples.astype(np.float32, copy=False) * 32768
        for start in range(0, len(signal), len(self._dither)):
            signal[start : start + len(self._dither)] += self._dither[: len(signal) - start]
        # The window is zero at a frame's first sample, so pre-emphasis can run over the whole signal.
        emphasised = np.zeros(len(signal) + self._fft_size, np.float32)
        emphasised[1 : len(signal)] = signal[1:] - PREEMPHASIS * signal[:-1]
        plain = device.windows(device.put(signal), self._length, self._shift)
        frames = device.windows(device.put(emphasised), self._fft_size, self._shift)[:count]
        for start in range(0, count, CHUNK * device.batch):
            chunk = slice(start, start + CHUNK * device.batch)
            offset = xp.einsum("ij->i", plain[chunk])[:, None] * ((1 - PREEMPHASIS) / self._length)
            centred = frames[chunk] - offset
            centred *= self._window
            spectrum = device.spectrum(centred)
            energies = xp.square(spectrum, out=spectrum) @ self._filters
            cepstra[chunk] = device.get(xp.log(energies.clip(min=LEAST_ENERGY)) @ self._cosines)
        return cepstra


def _mel_filters(options: FeatureOptions, fft_size: int) -> FloatArray:
    """Triangles on the mel scale. Each FFT bin has two rows: its real and its imaginary part."""
    mel = np.log1p(np.fft.rfftfreq(fft_size, 1 / options.sample_rate) / 700)
    edges, width = np.linspace(np.log1p(LOWEST_FREQUENCY / 700), mel[-1], options.mel_bins + 2, retstep=True)
    triangles = np.maximum(0, 1 - np.abs(mel[:, None] - edges[1:-1]) / width)
    return np.repeat(triangles, 2, axis=0).astype(np.float32)


def _liftered_dct(options: FeatureOptions) -> FloatArray:
    bins, order = np.arange(options.mel_bins)[:, None], np.arange(options.cepstra)
    dct = np.cos(np.pi / options.mel_bins * (bins + 0.5) * order) * np.sqrt(np.where(order, 2, 1) / options.mel_bins)
    return (dct * (1 + LIFTER / 2 * np.sin(np.pi * order / LIFTER))).astype(np.float32)
