"""Diagonal Gaussian mixtures, one for each pdf."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dasr.acoustic.transforms import weighted_scatter, with_ones
from dasr.core.arrays import FloatArray, IntArray, offsets_of, vector_kernel
from dasr.core.device import CPU, Array, Device
from dasr.core.files import Stored
from dasr.search.aligner import Mixtures

BLOCK = 192  # frames scored by one matrix product


@dataclass(frozen=True, eq=False)
class Gmms(Stored):
    offsets: IntArray  # by pdf, into the components
    weights: FloatArray
    means: FloatArray  # (components, features)
    variances: FloatArray

    @property
    def num_pdfs(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def owners(self) -> IntArray:
        """Each component's pdf."""
        return np.repeat(np.arange(self.num_pdfs), np.diff(self.offsets))

    @cached_property
    def mixtures(self) -> Mixtures:
        size = self.means.shape[1]
        planes = np.zeros((len(self.means), 2, -(-size // 8) * 8), np.float32)
        planes[:, 0, :size], planes[:, 1, :size] = (scaled := self.means / self.variances), -0.5 / self.variances
        constants = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + self.means * scaled).sum(axis=1)
        return Mixtures(self.offsets, planes.reshape(len(planes), -1), constants.astype(np.float32))

    @cached_property
    def own_statistics(self) -> tuple[FloatArray, FloatArray]:
        """The fMLLR statistics that one frame drawn from these mixtures would give, on average."""
        weights = self.weights[:, None] / self.num_pdfs / self.variances
        extended, diagonal = with_ones(self.means), np.arange(self.means.shape[1])
        scatter = weighted_scatter(extended, weights)
        scatter[:, diagonal, diagonal] += weights.T @ self.variances
        return scatter, (weights * self.means).T @ extended

    @cached_property
    def _layers(self) -> tuple[FloatArray, IntArray, IntArray]:
        """The matrix that scores [1, x, x * x], its layers' offsets, and each pdf's place within a layer.

        Layer k holds the kth component of every pdf that has one, largest mixtures first. Summing over components is
        then a sum of contiguous slices.
        """
        places = np.argsort(np.argsort(-np.diff(self.offsets), kind="stable"))
        layers = np.arange(len(self.weights)) - self.offsets[self.owners]
        order = np.lexsort((places[self.owners], layers))
        _, planes, constants = self.mixtures
        halves = planes.reshape(len(planes), 2, -1)[:, :, : self.means.shape[1]]
        matrix = np.column_stack([constants, halves[:, 0], halves[:, 1]])[order]
        return np.ascontiguousarray(matrix.T), offsets_of(np.bincount(layers)), places.astype(np.uint32)

    @cached_property
    def _matrices(self) -> dict[Device, Array]:
        """The matrix of `_layers`, on each device that has used it."""
        return {}

    def log_likelihoods(self, features: FloatArray, device: Device = CPU) -> FloatArray:
        """(frames, pdfs)"""
        matrix, layers, places = self._layers
        if device not in self._matrices:
            self._matrices[device] = device.put(matrix)
        expanded = device.put(np.column_stack([np.ones(len(features), np.float32), features, features * features]))
        result = np.empty((len(features), self.num_pdfs), np.float32)
        for start in range(0, len(features), BLOCK * device.batch):
            block = slice(start, start + BLOCK * device.batch)
            scores = expanded[block] @ self._matrices[device]
            if device is CPU:  # fused, this sum is quicker than the product; in array operations it is slower
                sums = np.empty_like(result[block])
                _sum_layers(scores, layers, places, result[block], sums)
                result[block] += np.log(sums, out=sums)
            else:
                total = scores[:, : self.num_pdfs]
                for first, stop in pairwise(layers[1:].tolist()):
                    total[:, : stop - first] = device.xp.logaddexp(total[:, : stop - first], scores[:, first:stop])
                result[block] = device.get(total[:, device.put(places.astype(np.int64))])
        return result


@vector_kernel
def _sum_layers(scores: FloatArray, layers: IntArray, places: IntArray, peaks: FloatArray, sums: FloatArray) -> None:
    """By frame and pdf: the best component's score, and the sum of exp(score - best)."""
    peak, total = np.empty(len(places), np.float32), np.empty(len(places), np.float32)
    for frame in range(len(peaks)):
        for i in range(len(places)):
            peak[i], total[i] = scores[frame, i], 0
        for k in range(1, len(layers) - 1):
            layer = scores[frame, layers[k] : layers[k + 1]]
            for i in range(len(layer)):
                peak[i] = max(peak[i], layer[i])
        for k in range(len(layers) - 1):
            layer = scores[frame, layers[k] : layers[k + 1]]
            for i in range(len(layer)):
                y = max(layer[i] - peak[i], np.float32(-16)) * np.float32(1 / 16)  # exp by squaring vectorises
                y = np.float32(1) + y * (np.float32(1) + y * (np.float32(1 / 2) + y * np.float32(1 / 6)))
                y *= y
                y *= y
                y *= y
                total[i] += y * y
        for pdf in range(len(places)):
            peaks[frame, pdf], sums[frame, pdf] = peak[places[pdf]], total[places[pdf]]
