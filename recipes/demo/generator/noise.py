"""Place clean speech in synthetic background noise."""

import numpy as np
from speech import SAMPLE_RATE, Samples, rms

# The power spectrum of each kind falls as frequency ** -slope.
SLOPES = {"hiss": 0.0, "fan": 1.0, "traffic": 2.0, "hum": 1.0}
SNR_DB = (15.0, 30.0)
MARGIN_SECONDS = (0.1, 0.24)
CENTISECOND = SAMPLE_RATE // 100


def make_noise(kind: str, length: int, random: np.random.Generator) -> Samples:
    """Noise of one of the kinds in SLOPES, with an RMS of 1."""
    # Flat below 100 Hz, so that inaudible rumble does not take up the noise's power.
    frequencies = np.maximum(np.fft.rfftfreq(length, 1 / SAMPLE_RATE), 100)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(length)) * frequencies ** (-SLOPES[kind] / 2), length)
    phase = 2 * np.pi * (np.arange(length) / SAMPLE_RATE + random.uniform(0, 10))
    if kind == "traffic":
        noise *= 1 + 0.5 * np.sin(0.3 * phase)
    elif kind == "hum":
        noise += rms(noise) * sum(np.sin(120 * harmonic * phase) / harmonic for harmonic in range(1, 6))
    return noise / rms(noise)


def add_noise(speech: Samples, kind: str, random: np.random.Generator) -> Samples:
    """Add a margin at each end, then noise throughout. The result lasts a whole number of centiseconds."""
    before, after = (random.uniform(*MARGIN_SECONDS, size=2) * SAMPLE_RATE).astype(int)
    after += -(before + len(speech) + after) % CENTISECOND
    padded = np.pad(speech, (before, after))
    return padded + make_noise(kind, len(padded), random) * rms(speech) * 10 ** (-random.uniform(*SNR_DB) / 20)
