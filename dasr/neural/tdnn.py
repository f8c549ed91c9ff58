"""A residual time-delay network. All but its first two layers are matrix products, which a CPU does best."""

from pathlib import Path
from typing import Self

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from dasr.core.files import read_json, write_json
from dasr.core.options import Options
from dasr.neural.runtime import load_tensors, save_tensors

CHANNELS = 16, 48  # of the two convolutions over time and frequency
DILATIONS = 1, 1, 2, 3  # in turn
POOLING = 3  # every so many layers also read the utterance's mean, which stands for its speaker
FRAME_WIDTH = 128  # of the vector that each input frame gets, where `upsamples`


class Shape(Options):
    inputs: int = Field(ge=1, le=16384)
    width: int = Field(ge=1, le=4096)
    layers: int = Field(ge=1, le=64)
    stride: int = Field(ge=1, le=8)  # input frames to a step; above 1, inputs are a spectrum
    upsamples: bool  # an output for each input frame, and not for each step
    heads: dict[str, int]  # their sizes
    dropout: float = 0.0


class Layer(nn.Module):
    def __init__(self, width: int, dilation: int, pools: bool, dropout: float) -> None:
        super().__init__()
        self.dilation, self.dropout = dilation, dropout
        self.norm, self.into, self.out = nn.LayerNorm(width), nn.Linear(3 * width, width), nn.Linear(width, width)
        self.pooled = nn.Linear(width, width, bias=False) if pools else None

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        h, d = self.norm(x).to(mask.dtype) * mask, self.dilation
        padded = functional.pad(h, (0, 0, d, d))
        y = self.into(torch.cat([padded[:, : -2 * d], h, padded[:, 2 * d :]], 2))
        if self.pooled:
            y = y + self.pooled(h.sum(1, True) / mask.sum(1, True, dtype=torch.float32).to(h.dtype))
        y = functional.silu(y)
        if self.training:  # one mask for all of an utterance's frames, as in Kaldi
            y = y * functional.dropout(torch.ones_like(y[:, :1]), self.dropout)
        return x + self.out(y)


class Tdnn(nn.Module):
    """Padding does not reach an utterance's outputs, so they are the same in any batch."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width, size = shape, shape.width, shape.inputs
        self.front = None
        if shape.stride > 1:
            self.front = nn.Sequential(
                nn.Conv2d(1, CHANNELS[0], (shape.stride + 2, 5), (shape.stride, 2), (0, 2)),
                nn.SiLU(),
                nn.Conv2d(*CHANNELS, (3, 5), (1, 2), (0, 2)),
                nn.SiLU(),
            )
            for kernels in (weight for weight in self.front.parameters() if weight.ndim > 1):
                kernels.data = kernels.data.to(memory_format=torch.channels_last)
            size = CHANNELS[1] * -(-shape.inputs // 4)
        self.into = nn.Linear(size, width)
        self.layers = nn.ModuleList(
            Layer(width, DILATIONS[i % len(DILATIONS)], i % POOLING == 1, shape.dropout) for i in range(shape.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.frames = nn.Linear(width, shape.stride * FRAME_WIDTH) if shape.upsamples else None
        size = FRAME_WIDTH if shape.upsamples else width
        self.heads = nn.ModuleDict({name: nn.Linear(size, count) for name, count in shape.heads.items()})

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, frames, inputs), padded with zeros, to what the heads read, and its lengths."""
        stride, count = self.shape.stride, x.shape[1]
        steps = (lengths + stride - 1) // stride
        if self.front:
            x = functional.pad(x, (0, 0, stride + 1, stride + 1 + -count % stride))
            x = self.front(x[:, None].contiguous(memory_format=torch.channels_last)).permute(0, 2, 3, 1).flatten(2)
        x = self.into(x)
        mask = (torch.arange(x.shape[1], device=x.device) < steps.to(x.device)[:, None])[..., None].to(x.dtype)
        for layer in self.layers:
            x = layer(x, mask)
        x = self.norm(x)
        return (self.frames(x).view(len(x), -1, FRAME_WIDTH)[:, :count], lengths) if self.frames else (x, steps)

    def save(self, folder: Path) -> None:
        write_json(folder / "network.json", self.shape.model_dump())
        save_tensors(folder / "network.safetensors", self.state_dict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        network = cls(Shape(**read_json(folder / "network.json")))
        network.load_state_dict(load_tensors(folder / "network.safetensors"))
        return network.eval()
