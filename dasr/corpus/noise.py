"""Mixing recorded noise into speech, as Picovoice's speech-to-intent benchmark does."""

import zlib

import numpy as np

from dasr.core.arrays import FloatArray

FRAME = 2048  # samples
PEAK = 0.5  # of a mixture, so that it cannot clip


def loudest_frame(samples: FloatArray) -> float:
    """Its energy. Only whole frames count, unless there is none."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME) if len(samples) >= FRAME else samples[None]
    return float(np.square(frames, dtype=np.float64).sum(axis=1).max())


def with_noise(speech: FloatArray, noise: FloatArray, snr: float, key: str) -> FloatArray:
    """The ratio, in dB, is that of each signal's loudest frame. `key` and `snr` choose the stretch of noise."""
    start = np.random.default_rng(zlib.crc32(f"{key} {snr:g}".encode())).integers(max(len(noise) - len(speech), 1))
    stretch = noise.take(np.arange(start, start + len(speech)), mode="wrap")
    mixed = speech + stretch * (loudest_frame(speech) / max(loudest_frame(stretch), 1e-12) / 10 ** (snr / 10)) ** 0.5
    return mixed * (PEAK / max(np.abs(mixed).max(initial=0), 1e-12))
