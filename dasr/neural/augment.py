"""Speed, noise and SpecAugment, drawn afresh for each example in each epoch."""

import numpy as np
import soxr
import torch
from lhotse.dataset import SpecAugment

from dasr.core.arrays import FloatArray, IntArray, kernel
from dasr.corpus.synthesis import SLOPES, make_noise, rms
from dasr.features.log_mel import normalised
from dasr.neural.options import AugmentOptions

MASKED_BINS = 12  # at most, in each of two bands
MASKED_FRAMES, MASK_SPACING = 16, 100  # at most, in one mask; and the frames that there is one mask for
MEL_KNEE = 0.27  # 700 Hz, where the mel scale turns from linear to logarithmic, as a share of its range at 16 kHz


def vary_spectrum(
    energies: FloatArray, other: FloatArray, options: AugmentOptions, random: np.random.Generator
) -> tuple[FloatArray, IntArray]:
    """From log mel energies to a network's input, and the old frame that each new one stands for.

    Speed changes tempo and pitch apart. The noise is steady and coloured, or else the `other` utterance backwards.
    """
    tempo, pitch = np.exp(random.uniform(-1, 1, 2) * options.speed)
    sources = np.arange(random.random(), len(energies) - 1, tempo) if len(energies) > 2 else np.zeros(1)
    bins = energies.shape[1]
    hertz = np.expm1(np.arange(1, bins + 1) / (bins + 1) * np.log(2) / MEL_KNEE)
    energies = _resampled(energies, sources, np.interp(hertz * pitch, hertz, np.arange(bins)))
    if random.random() < options.noise:
        power = np.exp(energies)
        if random.random() < 0.5:
            noise = np.exp(other[::-1].take(np.arange(len(power)), 0, mode="wrap"))
        else:
            colour = np.exp(np.cumsum(random.normal(0, 0.3, bins)) + np.linspace(0, random.uniform(-4, 3), bins))
            noise = random.standard_exponential(power.shape, np.float32) * colour.astype(np.float32)
        energies = np.log(
            power + noise * float(power.mean() / noise.mean() / 10 ** (random.uniform(*options.snr) / 10))
        )
    inputs = normalised(energies)
    masks = round(options.masks * len(inputs) / MASK_SPACING)
    if masks:
        bands = max(round(options.masks * MASKED_BINS), 1)
        masking = SpecAugment(None, 2, bands, masks, MASKED_FRAMES, max_frames_mask_fraction=1.0, p=0.9)
        inputs = masking(torch.from_numpy(inputs)[None])[0].numpy()
    return inputs, sources.round().astype(int)


def vary_samples(samples: FloatArray, options: AugmentOptions, random: np.random.Generator) -> FloatArray:
    samples = soxr.resample(samples, float(np.exp(random.uniform(-1, 1) * options.speed)), 1.0, "QQ")
    if random.random() >= options.noise:
        return samples
    level = rms(samples.astype(float)) / 10 ** (random.uniform(*options.snr) / 20)
    return (samples + level * make_noise(str(random.choice(list(SLOPES))), len(samples), random)).astype(np.float32)


@kernel
def _resampled(matrix: FloatArray, rows: FloatArray, columns: FloatArray) -> FloatArray:
    """Its values at fractional rows and columns, by linear interpolation."""
    result, mixed = np.empty((len(rows), len(columns)), np.float32), np.empty(matrix.shape[1] + 1, np.float32)
    lefts, one = columns.astype(np.int64), np.float32(1)
    across = (columns - lefts).astype(np.float32)
    for i, row in enumerate(rows):
        upper, lower, down = matrix[int(row)], matrix[min(int(row) + 1, len(matrix) - 1)], np.float32(row - int(row))
        for j in range(len(upper)):
            mixed[j] = upper[j] * (one - down) + lower[j] * down
        mixed[-1] = mixed[-2]
        for j, left in enumerate(lefts):
            result[i, j] = mixed[left] * (one - across[j]) + mixed[left + 1] * across[j]
    return result
