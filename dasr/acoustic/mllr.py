"""MLLR: moving a model's means toward new speech, with one affine map for each class of similar Gaussians."""

from dataclasses import replace

import numpy as np

from dasr.acoustic.gmm import Gmms
from dasr.acoustic.transforms import invert, weighted_scatter, with_ones
from dasr.core.arrays import BoolArray, FloatArray, IntArray

K_MEANS_ITERATIONS = 8


def adapt_means(gmms: Gmms, moments: FloatArray, classes: int, least_frames: float) -> tuple[Gmms, int]:
    """Also returns the number of classes made. `moments` are the new speech's, by component.

    Classes come from halving the Gaussians, the class with most frames first, while both halves keep `least_frames`.
    """
    size = gmms.means.shape[1]
    counts, sums = moments[:, 0], moments[:, 1 : 1 + size]
    if counts.sum() < least_frames:
        return gmms, 0
    points = gmms.means / np.sqrt(gmms.variances.mean(axis=0))
    growing: list[IntArray] = [np.arange(len(counts))]
    grown: list[IntArray] = []
    while growing and len(growing) + len(grown) < classes:
        members = growing.pop(int(np.argmax([counts[members].sum() for members in growing])))
        side = _halve(points[members])
        if min(counts[members[side]].sum(), counts[members[~side]].sum()) < least_frames:
            grown.append(members)
        else:
            growing += [members[side], members[~side]]

    means = gmms.means.copy()
    for members in growing + grown:
        extended, precisions = with_ones(gmms.means[members]), 1 / gmms.variances[members]
        scatter = weighted_scatter(extended, counts[members, None] * precisions)
        # Solved for the change in the means, so that directions without data stay as they were.
        residuals = (sums[members] - counts[members, None] * gmms.means[members]) * precisions
        change = np.einsum("ijk,ik->ij", invert(scatter + _damping(extended, precisions)), residuals.T @ extended)
        means[members] += extended @ change.T
    return replace(gmms, means=means), len(growing + grown)


def _damping(extended: FloatArray, precisions: FloatArray, frames: float = 50) -> FloatArray:
    """As if this many frames, spread over the class, had shown no change."""
    return weighted_scatter(extended, precisions * frames / len(extended))


def _halve(points: FloatArray) -> BoolArray:
    """Two-means, started along the principal axis."""
    centred = points - points.mean(axis=0)
    side = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1] > 0
    for _ in range(K_MEANS_ITERATIONS):
        if side.all() or not side.any():
            break
        one, other = centred[side].mean(axis=0), centred[~side].mean(axis=0)
        side = (centred - (one + other) / 2) @ (one - other) > 0
    return side
