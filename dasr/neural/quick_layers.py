"""The same layers of a wav2vec 2.0 model or its kin, computed faster on a CPU. For inference, one clip at a time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

BLOCK = 50  # frames that go through all the convolutions together, so that they stay in cache


def speed_up(model: Any) -> None:
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):  # normalised again at every call
            parametrize.remove_parametrizations(module, "weight")
    base = model.base_model
    layers = getattr(getattr(base, "feature_extractor", None), "conv_layers", None)
    if layers and all(type(layer).__name__.endswith("NormConvLayer") for layer in layers):
        base.feature_extractor = Convolutions(layers)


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
