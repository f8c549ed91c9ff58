"""What each kind of network learns from: how its examples are varied, and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from dasr.core.arrays import FloatArray, IntArray
from dasr.core.options import Options
from dasr.neural.augment import vary_samples, vary_spectrum
from dasr.neural.examples import Examples
from dasr.neural.options import AugmentOptions
from dasr.neural.tdnn import Shape, Tdnn

SMOOTHING = 0.1  # of a frame's label

Example = tuple[FloatArray, dict[str, IntArray]]


class Job(Options):
    """A whole training run, as job.json gives it to each process."""

    lesson: Literal["frames", "sequences", "encoded", "fine_tuning"]
    shape: Shape | None = None  # of a new network
    start: Path | None = None  # or else a pretrained model's folder
    epochs: int
    batch_seconds: float
    learning_rate: float
    mixed_precision: bool
    augment: AugmentOptions
    device: str


class Lesson(ABC):
    def __init__(self, job: Job, examples: Examples) -> None:
        self.job, self.examples = job, examples
        self.network: Any = self._network()

    def _network(self) -> nn.Module:
        assert self.job.shape
        return Tdnn(self.job.shape)

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    def example(self, index: int, random: np.random.Generator) -> Example:
        """Draws on torch's and Python's generators too."""
        return self.examples.frames(index), {head: self.examples.targets(head, index) for head in self.examples.heads}

    @abstractmethod
    def loss(self, batch: Sequence[Example], device: torch.device) -> Tensor:
        """Summed over the batch's targets."""

    def _hidden(self, batch: Sequence[Example], device: torch.device) -> tuple[Tensor, Tensor]:
        inputs = pad_sequence([torch.from_numpy(frames) for frames, _ in batch], batch_first=True)
        return self.network(inputs.to(device), torch.tensor([len(frames) for frames, _ in batch]))

    def _varied(self, index: int, random: np.random.Generator) -> tuple[FloatArray, IntArray]:
        other = self.examples.frames(int(random.integers(len(self.examples.seconds))))
        own = self.examples.frames(index)
        return vary_spectrum(own, other if len(other) else own, self.job.augment, random)


class Frames(Lesson):
    """Cross-entropy on aligned pdfs. One frame of each step is drawn, since the softmax costs more than the rest."""

    def example(self, index: int, random: np.random.Generator) -> Example:
        inputs, sources = self._varied(index, random)
        stride = self.network.shape.stride
        starts = np.arange(0, len(inputs), stride)
        drawn = np.minimum(starts + random.integers(stride, size=len(starts)), len(inputs) - 1)
        return inputs, {"pdfs": np.column_stack([drawn, self.examples.targets("pdfs", index)[sources[drawn]]])}

    def loss(self, batch: Sequence[Example], device: torch.device) -> Tensor:
        hidden, _ = self._hidden(batch, device)
        rows = np.concatenate([own["pdfs"] + [row * hidden.shape[1], 0] for row, (_, own) in enumerate(batch)])
        frames, pdfs = torch.from_numpy(rows).to(device).unbind(1)
        logits = self.network.heads["pdfs"](hidden.flatten(0, 1).index_select(0, frames))
        return functional.cross_entropy(logits, pdfs, reduction="sum", label_smoothing=SMOOTHING)


class Encoded(Lesson):
    """CTC on a frozen encoder's outputs."""

    def loss(self, batch: Sequence[Example], device: torch.device) -> Tensor:
        hidden, lengths = self._hidden(batch, device)
        heads = self.network.heads.items()
        return torch.stack([_ctc(head(hidden), lengths, [own[name] for _, own in batch]) for name, head in heads]).sum()


class Sequences(Encoded):
    """CTC on spectra."""

    def example(self, index: int, random: np.random.Generator) -> Example:
        return self._varied(index, random)[0], super().example(index, random)[1]


class FineTuning(Lesson):
    """CTC on samples, through a whole pretrained model."""

    def _network(self) -> nn.Module:
        from dasr.neural.encoder import Encoder

        assert self.job.start
        return Encoder.open(self.job.start).for_training()

    def example(self, index: int, random: np.random.Generator) -> Example:
        samples, targets = super().example(index, random)
        return vary_samples(samples[:, 0], self.job.augment, random), targets

    def loss(self, batch: Sequence[Example], device: torch.device) -> Tensor:
        logits, _, lengths = self.network([samples for samples, _ in batch])
        return _ctc(logits, lengths, [own["words"] for _, own in batch], self.network.blank)


def _ctc(logits: Tensor, lengths: Tensor, targets: Sequence[IntArray], blank: int = 0) -> Tensor:
    """On the CPU, since torch's gradient of it on a GPU differs from run to run. A transcript too long adds nothing."""
    scores = logits.float().log_softmax(2).transpose(0, 1).cpu()
    joined, sizes = torch.from_numpy(np.concatenate(targets)).long(), torch.tensor(list(map(len, targets)))
    return functional.ctc_loss(scores, joined, lengths, sizes, blank, "sum", zero_infinity=True)


LESSONS: dict[str, type[Lesson]] = {
    "frames": Frames,
    "sequences": Sequences,
    "encoded": Encoded,
    "fine_tuning": FineTuning,
}
