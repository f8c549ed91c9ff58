"""Speak a sentence in one of the corpus's espeak-ng voices."""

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


@dataclass(frozen=True)
class Speaker:
    name: str
    voice: str
    pitch: int
    rate: int


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(samples**2)))


def speak(sentence: str, speaker: Speaker, random: np.random.Generator) -> Samples:
    """Clean speech at SAMPLE_RATE and LEVEL, with no silence at either end."""
    pitch = speaker.pitch + random.integers(-PITCH_JITTER, PITCH_JITTER, endpoint=True)
    rate = speaker.rate + random.integers(-RATE_JITTER, RATE_JITTER, endpoint=True)
    command = ["espeak-ng", "--stdin", "--stdout", "-v", speaker.voice, "-p", str(pitch), "-s", str(rate)]
    # Half of the usual amplitude keeps the loud variants clear of espeak-ng's own limiter.
    wave = subprocess.run([*command, "-a", "50"], input=f"{sentence}\n".encode(), capture_output=True, check=True)
    samples, sample_rate = soundfile.read(io.BytesIO(wave.stdout))
    audible = np.flatnonzero(np.abs(samples) > 0.003 * np.abs(samples).max())
    speech = soxr.resample(samples[audible[0] : audible[-1] + 1], sample_rate, SAMPLE_RATE)
    return speech * LEVEL / rms(speech)
