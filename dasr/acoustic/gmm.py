"""Diagonal Gaussian mixtures, one for each pdf."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dasr.acoustic.transforms import weighted_scatter, with_ones
from dasr.core.arrays import FloatArray, IntArray, offsets_of, vector_kernel
from dasr.core.device import CPU, Array, Device
from dasr.core.stored import Stored
from dasr.search.aligner import Mixtures

BLOCK = 192  # frames scored by one matrix product
_PLACING = threading.Lock()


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
        planes = np.zeros((len(self.means), 2, -(-self.means.shape[1] // 8) * 8), np.float32)
        constants = np.log(self.weights).astype(np.float32)
        means, variances = (np.ascontiguousarray(x, np.float64) for x in (self.means, self.variances))
        _fill_planes(means, variances, planes, constants)
        return Mixtures(self.offsets, planes.reshape(len(planes), -1), constants)

    @cached_property
    def own_statistics(self) -> tuple[FloatArray, FloatArray]:
        """The fMLLR statistics that one frame drawn from these mixtures would give, on average."""
        weights = self.weights[:, None] / self.num_pdfs / self.variances
        extended, diagonal = with_ones(self.means), np.arange(self.means.shape[1])
        scatter = weighted_scatter(extended, weights)
        scatter[:, diagonal, diagonal] += weights.T @ self.variances
        return scatter, (weights * self.means).T @ extended

    @cached_property
    def _placed(self) -> dict[Device, tuple[Array, Array, Array]]:
        return {}

    def _layout(self, device: Device) -> tuple[Array, Array, Array]:
        """The matrix that scores [1, x, x * x], the offsets of the groups of components to sum, and an index.

        For a GPU, a group is a pdf, and the index is each component's pdf. For the CPU, group k holds the kth component
        of every pdf that has one, largest mixtures first, so that sums are of contiguous slices; the index is each
        pdf's place within a group.
        """
        _, planes, constants = self.mixtures
        halves = planes.reshape(len(planes), 2, -1)[:, :, : self.means.shape[1]]
        matrix = np.column_stack([constants, halves[:, 0], halves[:, 1]])
        if device is not CPU:
            return device.put(matrix), device.put(self.offsets), device.put(self.owners)
        places = np.argsort(np.argsort(-np.diff(self.offsets), kind="stable"))
        layers = np.arange(len(self.weights)) - self.offsets[self.owners]
        matrix = matrix[np.lexsort((places[self.owners], layers))]
        return np.ascontiguousarray(matrix.T), offsets_of(np.bincount(layers)), places.astype(np.uint32)

    def log_likelihoods(self, features: FloatArray, device: Device = CPU) -> FloatArray:
        """(frames, pdfs)"""
        with _PLACING:  # or every thread would make its own
            if device not in self._placed:
                self._placed[device] = self._layout(device)
        matrix, groups, index = self._placed[device]
        expanded = np.column_stack([np.ones(len(features), np.float32), features, features * features])
        result = device.host_array((len(features), self.num_pdfs))
        for start in range(0, len(features), BLOCK * device.batch):
            block = slice(start, start + BLOCK * device.batch)
            if device is CPU:  # fused, this sum is quicker than the product; in array operations it is slower
                sums = np.empty_like(result[block])
                _sum_layers(expanded[block] @ matrix, groups, index, result[block], sums)
                result[block] += np.log(sums, out=sums)
            else:
                scores = matrix @ device.put(expanded[block]).T
                peaks = device.xp.segment_reduce(scores, "max", offsets=groups, unsafe=True)
                masses = device.xp.segment_reduce(scores.sub_(peaks[index]).exp_(), "sum", offsets=groups, unsafe=True)
                device.xp.from_numpy(result[block]).copy_(masses.log_().add_(peaks).T)
        return result


@vector_kernel
def _fill_planes(means: FloatArray, variances: FloatArray, planes: FloatArray, constants: FloatArray) -> None:
    """Adds each Gaussian's own part to `constants`."""
    size = means.shape[1]
    for k in range(len(means)):
        total = size * np.log(2 * np.pi)
        for d in range(size):
            planes[k, 0, d], planes[k, 1, d] = means[k, d] / variances[k, d], -0.5 / variances[k, d]
            total += means[k, d] * means[k, d] / variances[k, d]
        for start in range(0, size, 20):  # a logarithm is slow, and twenty variances cannot overflow
            product = 1.0
            for d in range(start, min(start + 20, size)):
                product *= variances[k, d]
            total += np.log(product)
        constants[k] -= total / 2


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
