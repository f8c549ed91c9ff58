"""A network that was trained from scratch, from samples to log posteriors."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from dasr.core.arrays import FloatArray
from dasr.features.log_mel import LogMel, normalised
from dasr.features.speech import Speech
from dasr.neural.batching import in_batches
from dasr.neural.tdnn import Tdnn


class Listener:
    def __init__(self, folder: Path, sample_rate: int, device: str) -> None:
        self.network, self.log_mel, self.device = Tdnn.load(folder).to(device), LogMel(sample_rate), device
        self.sample_rate = sample_rate

    def __call__(self, speech: Speech, heads: Collection[str]) -> list[dict[str, FloatArray]]:
        def run(batch: Sequence[FloatArray]) -> list[dict[str, FloatArray]]:
            if not len(batch[0]):
                return [{head: np.empty((0, self.network.shape.heads[head]), np.float32) for head in heads}] * len(
                    batch
                )
            inputs = pad_sequence([torch.from_numpy(frames) for frames in batch], batch_first=True).to(self.device)
            hidden, lengths = self.network(inputs, torch.tensor(list(map(len, batch))))
            scores = {head: self.network.heads[head](hidden).log_softmax(2).cpu().numpy() for head in heads}
            return [{head: scores[head][row, :length] for head in heads} for row, length in enumerate(lengths.tolist())]

        clips = [normalised(self.log_mel(speech.samples(index, self.sample_rate))) for index in range(len(speech))]
        return in_batches(run, clips, self.device)
