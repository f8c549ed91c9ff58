"""Log mel energies, which the networks that are trained from scratch read."""

import numpy as np

from dasr.core.arrays import FloatArray
from dasr.features.mfcc import FeatureOptions, Mfcc

BINS = 64
SPREAD = 3.0  # about the deviation of speech's log energies


class LogMel(Mfcc):
    def __init__(self, sample_rate: int) -> None:
        options = FeatureOptions(sample_rate=sample_rate, cepstra=2, mel_bins=BINS, dither=1, mean_prior_frames=0)
        super().__init__(options)
        self._cosines = np.eye(BINS, dtype=np.float32)


def normalised(energies: FloatArray) -> FloatArray:
    """Less each bin's mean over the utterance, which takes out loudness and channel."""
    return (energies - energies.mean(axis=0)) / np.float32(SPREAD) if len(energies) else energies
