"""Estimating Gaussian mixtures from moments: rows of [count, sum of x, sum of x * x]."""

import numpy as np

from dasr.acoustic.gmm import Gmms
from dasr.core.arrays import FloatArray, IntArray, offsets_of, vector_kernel
from dasr.search.aligner import Posteriors

LEAST_COUNT = 3  # frames; a component with fewer is dropped
VARIANCE_FLOOR = 0.005  # of the variance of all the data
OCCUPANCY_POWER = 0.25  # a pdf's share of the components grows with its frames to this power
SPLIT_DISTANCE = 0.2  # standard deviations, along each axis


def accumulate(features: FloatArray, posteriors: Posteriors, rows: int) -> FloatArray:
    """Moments by component, in float32: add up many such blocks in float64."""
    moments = np.zeros((rows, 1 + 2 * features.shape[1]), np.float32)
    _accumulate(features, posteriors.frames, posteriors.components, posteriors.weights, moments)
    return moments


def accumulate_by(features: FloatArray, groups: IntArray, rows: int) -> FloatArray:
    """Moments by group, where each frame belongs to one group, or to none if its group is negative."""
    frames = np.flatnonzero(groups >= 0).astype(np.int32)
    return accumulate(
        features, Posteriors(frames, groups[frames].astype(np.int32), np.ones(len(frames), np.float32), 0), rows
    )


@vector_kernel
def _accumulate(
    features: FloatArray, frames: IntArray, rows: IntArray, weights: FloatArray, moments: FloatArray
) -> None:
    size = features.shape[1]
    for i in range(len(frames)):
        frame, row, weight = np.uint32(frames[i]), np.uint32(rows[i]), weights[i]
        moments[row, 0] += weight
        for d in range(size):
            moments[row, np.uint32(1 + d)] += weight * features[frame, d]
        for d in range(size):
            moments[row, np.uint32(1 + size + d)] += weight * features[frame, d] * features[frame, d]


def mean_and_variance(moments: FloatArray) -> tuple[FloatArray, FloatArray]:
    size = moments.shape[-1] // 2
    averages = moments[..., 1:] / np.maximum(moments[..., :1], 1e-10)
    return averages[..., :size], averages[..., size:] - averages[..., :size] ** 2


def variance_floor(moments: FloatArray) -> FloatArray:
    return VARIANCE_FLOOR * mean_and_variance(moments.sum(axis=0))[1] + 1e-8


def estimate(moments: FloatArray, offsets: IntArray, smoothing: float) -> tuple[Gmms, FloatArray]:
    """The mixtures, and each pdf's frames. `offsets` groups the rows of `moments` by pdf.

    Each variance is drawn toward the average within its pdf, as if by `smoothing` more frames.
    """
    everything, occupancy = moments.sum(axis=0), np.add.reduceat(moments[:, 0], offsets[:-1])
    kept = moments[:, 0] >= LEAST_COUNT
    starved = offsets[:-1][~np.logical_or.reduceat(kept, offsets[:-1])]
    if len(starved):  # such a pdf stands for all the data
        moments = moments.copy()
        kept[starved], moments[starved] = True, everything * (LEAST_COUNT / everything[0])
    rows, offsets = np.flatnonzero(kept), offsets_of(kept)[offsets]
    weights, (means, variances) = np.empty(len(rows)), np.empty((2, len(rows), moments.shape[1] // 2))
    _estimate(moments, rows, offsets, float(smoothing), variance_floor(everything[None]), weights, means, variances)
    return Gmms(offsets, weights, means, variances), occupancy


@vector_kernel
def _estimate(
    moments: FloatArray,
    rows: IntArray,
    offsets: IntArray,
    smoothing: float,
    floor: FloatArray,
    weights: FloatArray,
    means: FloatArray,
    variances: FloatArray,
) -> None:
    """Component `k` comes from `moments[rows[k]]`. Until the last loop, `variances` holds sums of squares."""
    size = len(floor)
    counts, scatter = np.zeros(len(offsets) - 1), np.zeros((len(offsets) - 1, size))
    frames, overall = 0.0, np.zeros(size)
    for pdf in range(len(counts)):
        for k in range(offsets[pdf], offsets[pdf + 1]):
            count, sums, squares = moments[rows[k], 0], moments[rows[k], 1:], moments[rows[k], 1 + size :]
            counts[pdf] += count
            frames += count
            for d in range(size):
                means[k, d] = sums[d] / count
                variances[k, d] = squares[d] - sums[d] * means[k, d]
                scatter[pdf, d] += variances[k, d]
                overall[d] += variances[k, d]
    for pdf in range(len(counts)):
        for k in range(offsets[pdf], offsets[pdf + 1]):
            count = moments[rows[k], 0]
            weights[k] = count / counts[pdf]
            for d in range(size):
                within = (scatter[pdf, d] + smoothing * overall[d] / frames) / (counts[pdf] + smoothing)
                variances[k, d] = max((variances[k, d] + smoothing * within) / (count + smoothing), floor[d])


def grow(gmms: Gmms, occupancy: FloatArray, total: int, frames_each: float, rng: np.random.Generator) -> Gmms:
    """Splits the heaviest components, each at most once, toward `total` in all and `frames_each` for every one."""
    sizes = np.diff(gmms.offsets)
    room = np.clip(occupancy // frames_each - sizes, 0, sizes).astype(int)
    rank = np.arange(len(gmms.weights)) - gmms.offsets[gmms.owners]
    candidates = np.lexsort((-gmms.weights, gmms.owners))[rank < room[gmms.owners]]
    owners = gmms.owners[candidates]
    claim = occupancy[owners] ** OCCUPANCY_POWER / (sizes[owners] + rank[rank < room[gmms.owners]])
    chosen = candidates[np.argsort(-claim, kind="stable")[: max(total - len(gmms.weights), 0)]]

    copies = np.ones(len(gmms.weights), int)
    copies[chosen] = 2
    means, variances = np.repeat(gmms.means, copies, axis=0), np.repeat(gmms.variances, copies, axis=0)
    firsts = offsets_of(copies)[chosen]
    step = SPLIT_DISTANCE * np.sqrt(variances[firsts]) * rng.standard_normal((len(firsts), means.shape[1]))
    means[firsts] += step
    means[firsts + 1] -= step
    return Gmms(offsets_of(copies)[gmms.offsets], np.repeat(gmms.weights / copies, copies), means, variances)
