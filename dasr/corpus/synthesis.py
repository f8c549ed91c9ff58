"""Synthetic speech from espeak-ng, and synthetic noise to place it in."""

import io
import subprocess
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float64]

SAMPLE_RATE = 16000
LEVEL = 0.06  # RMS, low enough that the peakiest voice does not clip
PITCH_JITTER = 6  # on espeak-ng's 0 to 99 scale
RATE_JITTER = 12  # words a minute
# The power spectrum of each kind falls as frequency ** -slope.
SLOPES = {"hiss": 0.0, "fan": 1.0, "traffic": 2.0, "hum": 1.0}
SNR_DB = (15.0, 30.0)
MARGIN_SECONDS = (0.1, 0.24)
CENTISECOND = SAMPLE_RATE // 100


@dataclass(frozen=True)
class Speaker:
    name: str
    voice: str
    pitch: int
    rate: int


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(samples**2)))


def speak(sentence: str, speaker: Speaker, random: np.random.Generator) -> Samples:
    """Clean speech at SAMPLE_RATE and LEVEL, with no silence at either end. No words give a short silence."""
    pitch = speaker.pitch + random.integers(-PITCH_JITTER, PITCH_JITTER, endpoint=True)
    rate = speaker.rate + random.integers(-RATE_JITTER, RATE_JITTER, endpoint=True)
    command = ["espeak-ng", "--stdin", "--stdout", "-v", speaker.voice, "-p", str(pitch), "-s", str(rate)]
    # Half of the usual amplitude keeps the loud variants clear of espeak-ng's own limiter.
    wave = subprocess.run([*command, "-a", "50"], input=f"{sentence}\n".encode(), capture_output=True, check=True)
    samples, sample_rate = soundfile.read(io.BytesIO(wave.stdout)) if wave.stdout else (np.empty(0), SAMPLE_RATE)
    if not samples.any():
        return np.zeros(SAMPLE_RATE // 5)
    audible = np.flatnonzero(np.abs(samples) > 0.003 * np.abs(samples).max())
    speech = soxr.resample(samples[audible[0] : audible[-1] + 1], sample_rate, SAMPLE_RATE)
    return speech * LEVEL / rms(speech)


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


def footsteps(length: int, random: np.random.Generator) -> Samples:
    """Dull thuds, about two a second, with an RMS of 1."""
    since = (np.arange(length) / SAMPLE_RATE + random.random()) % random.uniform(0.4, 0.6)
    noise = make_noise("fan", length, random) * np.exp(-since / 0.04)
    return noise / rms(noise)


def with_margins(speech: Samples, random: np.random.Generator) -> Samples:
    """Silence at each end. The result lasts a whole number of centiseconds."""
    before, after = (random.uniform(*MARGIN_SECONDS, size=2) * SAMPLE_RATE).astype(int)
    return np.pad(speech, (before, after + -(before + len(speech) + after) % CENTISECOND))


def add_noise(speech: Samples, kind: str, random: np.random.Generator, snr: tuple[float, float] = SNR_DB) -> Samples:
    """To speech at LEVEL, at a ratio drawn from the range `snr`."""
    return speech + make_noise(kind, len(speech), random) * LEVEL * 10 ** (-random.uniform(*snr) / 20)
