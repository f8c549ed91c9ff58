"""The same layers of a wav2vec 2.0 model or its kin, computed faster on a CPU. For inference, one clip at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from dasr.core.arrays import FloatArray, IntArray, vector_kernel

QUANTISED = "q_proj", "k_proj", "v_proj", "out_proj", "intermediate_dense", "output_dense"
BLOCK = 50  # frames that go through all the convolutions together, so that they stay in cache


def speed_up(model: Any, dtype: torch.dtype) -> None:
    """From float32 to `dtype`."""
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):  # normalised again at every call
            parametrize.remove_parametrizations(module, "weight")
    base = model.base_model
    for module in list(getattr(getattr(base, "encoder", None), "layers", nn.Module()).modules()):
        for name in QUANTISED if torch.cpu._is_vnni_supported() else ():
            # WavLM's attention reads its layers' weights, and does not call them.
            if isinstance(layer := getattr(module, name, None), nn.Linear) and "WavLMAtt" not in type(module).__name__:
                setattr(module, name, ByteLinear(layer))
    model.to(dtype)
    layers = getattr(getattr(base, "feature_extractor", None), "conv_layers", None)
    if layers and all(type(layer).__name__.endswith("NormConvLayer") for layer in layers):
        base.feature_extractor = Convolutions(layers)


class ByteLinear(nn.Module):
    """Multiplies in 8 bits, with a scale for each frame and for each output."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.codes, self.scales = _quantised(layer.weight.detach())
        self.offsets = np.zeros_like(self.scales) if layer.bias is None else layer.bias.detach().numpy()

    def forward(self, x: Tensor) -> Tensor:
        codes, scales = _quantised(x.flatten(0, -2))
        sums = torch._int_mm(codes, self.codes.T).numpy()
        out = np.empty(sums.shape, np.float32)
        _rescale(sums, scales, self.scales, self.offsets, out)
        return torch.from_numpy(out).to(x.dtype).unflatten(0, x.shape[:-1])


def _quantised(rows: Tensor) -> tuple[Tensor, FloatArray]:
    codes, scales = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    _quantise(rows.float().contiguous().numpy().view(np.int32), codes, scales)
    return torch.from_numpy(codes), scales


@vector_kernel
def _quantise(bits: IntArray, codes: IntArray, scales: FloatArray) -> None:
    """Floats without their signs are ordered as their bits are, and a maximum of integers vectorises."""
    values, tops = bits.view(np.float32), scales.view(np.int32)
    for row in range(len(bits)):
        top = np.int32(1 << 24)
        for column in range(bits.shape[1]):
            top = max(top, np.int32(bits[row, column] & 0x7FFFFFFF))
        tops[row] = top
        gain = np.float32(127) / max(scales[row], np.float32(1e-20))
        scales[row] = 1 / gain
        for column in range(bits.shape[1]):
            codes[row, column] = np.int32(np.rint(values[row, column] * gain))


@vector_kernel
def _rescale(sums: IntArray, rows: FloatArray, columns: FloatArray, offsets: FloatArray, out: FloatArray) -> None:
    for row in range(len(sums)):
        for column in range(len(columns)):
            out[row, column] = np.float32(sums[row, column]) * rows[row] * columns[column] + offsets[column]


class Convolutions(nn.Module):
    """With time as the slow axis, a convolution is a matrix product on overlapping rows, and nothing is transposed."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        self.layers = layers
        self.weights = [layer.conv.weight.detach().transpose(1, 2).flatten(1).contiguous() for layer in layers]
        self.shift, self.span = 1, 1  # of a frame, in samples
        for layer in layers:
            self.span += (layer.conv.kernel_size[0] - 1) * self.shift
            self.shift *= layer.conv.stride[0]

    def forward(self, samples: Tensor) -> Tensor:
        (clip,) = samples
        first, length = self._first(clip), (BLOCK - 1) * self.shift + self.span
        blocks = []
        for start in range(0, len(clip) - self.span + 1, BLOCK * self.shift):
            x = clip[start : start + length, None]
            for number, layer in enumerate(self.layers):
                rows = x.flatten().unfold(0, layer.conv.kernel_size[0] * x.shape[1], layer.conv.stride[0] * x.shape[1])
                x = nn.functional.linear(rows, *((self.weights[number], layer.conv.bias) if number else first))
                norm = getattr(layer, "layer_norm", None)
                x = layer.activation(norm(x) if isinstance(norm, nn.LayerNorm) else x)
            blocks.append(x)
        return torch.cat(blocks).T[None]

    def _first(self, clip: Tensor) -> tuple[Tensor, Tensor | None]:
        """The first layer's weight and bias. A normalisation over time is folded in, from the samples' covariance."""
        layer, weight = self.layers[0], self.weights[0]
        if not isinstance(norm := getattr(layer, "layer_norm", None), nn.GroupNorm):
            return weight, layer.conv.bias
        rows, exact = clip.double().unfold(0, layer.conv.kernel_size[0], layer.conv.stride[0]), weight.double()
        gain = norm.weight / (((exact @ rows.T.cov(correction=0)) * exact).sum(1) + norm.eps).sqrt()
        return (exact * gain[:, None]).to(weight.dtype), (norm.bias - gain * (exact @ rows.mean(0))).to(weight.dtype)
