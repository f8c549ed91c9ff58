"""A pretrained model and its phone head, from samples to log posteriors."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from dasr.core.arrays import FloatArray
from dasr.features.mfcc import FRAME_SHIFT
from dasr.features.pauses import split_at_pauses
from dasr.features.speech import Speech
from dasr.neural.batching import in_batches
from dasr.neural.encoder import Encoder
from dasr.neural.quick_layers import speed_up
from dasr.neural.runtime import fast_dtype
from dasr.neural.tdnn import Tdnn

HIDDEN = "hidden"  # as a head: what the phone head reads
PADDING = 0.1  # the most in a batch, since some models hear it


class EncoderListener:
    def __init__(self, encoder: Path, phone_head: Path | None, device: str) -> None:
        self.encoder, self.device = Encoder.open(encoder), device
        self.frame_shift = self.encoder.frame_shift
        self.hop = self.frame_shift * self.encoder.sample_rate
        if device == "cpu":
            speed_up(self.encoder.model, fast_dtype(device))
        else:
            self.encoder.to(device, fast_dtype(device))
        self.head = Tdnn.load(phone_head).to(device, fast_dtype(device)) if phone_head else None

    def __call__(self, speech: Speech, heads: Collection[str]) -> list[dict[str, FloatArray]]:
        """Attention grows with the square of a clip's length, so a long one is heard in parts, cut at pauses."""

        def run(clips: Sequence[FloatArray]) -> list[dict[str, FloatArray]]:
            logits, hidden, lengths = self.encoder(clips)
            outputs = {"words": logits.float().log_softmax(2), HIDDEN: hidden}
            if self.head and "phones" in heads:
                outputs["phones"] = self.head.heads["phones"](self.head(hidden, lengths)[0]).float().log_softmax(2)
            arrays = {head: outputs[head].float().cpu().numpy() for head in heads}
            return [{head: arrays[head][row, :length] for head in heads} for row, length in enumerate(lengths.tolist())]

        parts = [self._parts(speech, index) for index in range(len(speech))]
        heard = iter(in_batches(run, [clip for own in parts for clip in own], self.device, PADDING))
        return [self._joined(own, [next(heard) for _ in own]) for own in parts]

    def _parts(self, speech: Speech, index: int) -> list[FloatArray]:
        rate = self.encoder.sample_rate
        starts = [part.start * FRAME_SHIFT * rate for part in split_at_pauses(speech.energy(index))[1:]]
        return np.split(speech.samples(index, rate), [round(round(start / self.hop) * self.hop) for start in starts])

    def _joined(self, clips: list[FloatArray], heard: list[dict[str, FloatArray]]) -> dict[str, FloatArray]:
        """A model drops a frame at each part's end. Its last is repeated, so that later times stay right."""
        rows = [np.arange(round(len(clip) / self.hop)) for clip in clips[:-1]]
        return {
            head: np.concatenate(
                [*(own[head].take(r, 0, mode="clip") for own, r in zip(heard, rows, strict=False)), last]
            )
            for head, last in heard[-1].items()
        }
