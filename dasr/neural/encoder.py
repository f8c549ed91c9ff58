"""A pretrained CTC model, with its front end and its tokens."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.neural.alphabet import Alphabet, Cutter
from dasr.neural.hub import NO_CODE, library, loading

OPTION = "pretrained.model"
SHORTEST = 0.1  # seconds; a shorter clip is padded to this
PHONE_DEPTH = 2 / 3  # the layer that the phone head reads beside the last, which has kept little but letters


class Encoder(nn.Module):
    def __init__(self, model: Any, front_end: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model, self.front_end, self.tokenizer = model, front_end, tokenizer
        self.sample_rate, self.blank = int(front_end.sampling_rate), int(model.config.pad_token_id)

    @classmethod
    def open(cls, name: Path | str) -> Self:
        with loading(name, OPTION) as hub:
            model, report = hub.AutoModelForCTC.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **NO_CODE
            )
            if any("head" in key for key in report["missing_keys"]):
                raise UserError(f'{OPTION}: "{name}" has no CTC head. Choose a model that was trained to transcribe.')
            for key in report["missing_keys"]:  # the vector that masks frames in training
                nn.init.zeros_(model.get_parameter(key))
            parts = (hub.AutoFeatureExtractor, hub.AutoTokenizer)
            return cls(model, *(part.from_pretrained(name, trust_remote_code=False) for part in parts)).eval()

    def save(self, folder: Path) -> None:
        for part in (self.model, self.front_end, self.tokenizer):
            part.save_pretrained(folder)

    def for_training(self) -> Self:
        """The convolutions over samples stay as they are, as the models' authors advise."""
        getattr(self.model, "freeze_feature_encoder", list)()
        return self

    @property
    def alphabet(self) -> Alphabet:
        between = getattr(self.tokenizer, "word_delimiter_token", None)
        tokens = self.tokenizer.convert_ids_to_tokens(list(range(self.model.config.vocab_size)))
        delimiter = next((tokens.index(token) for token in (between, " ") if token and token in tokens), None)
        special = {*self.tokenizer.all_special_tokens, tokens[self.blank], between, None}
        written = ["" if token in special or token.isspace() else token for token in tokens]
        return Alphabet(written, self.blank, delimiter)

    def cut(self, word: str) -> list[int]:
        return _cut(self.tokenizer, word)

    @cached_property
    def frame_shift(self) -> float:
        with torch.inference_mode():
            short, long = (self._outputs([np.zeros(n * self.sample_rate, np.float32)]).logits.shape[1] for n in (1, 3))
        return round(2 / (long - short), 4)

    def forward(self, clips: Sequence[FloatArray]) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, what the phone head reads, and the clips' lengths in frames."""
        outputs, sizes = self._outputs(clips), np.array(list(map(len, clips)))
        layers, frames = outputs.hidden_states, outputs.logits.shape[1]
        read = [
            layer for layer in (layers[round(PHONE_DEPTH * (len(layers) - 1))], layers[-1]) if layer.shape[1] == frames
        ]
        hidden = torch.cat([nn.functional.layer_norm(layer, layer.shape[2:]) for layer in read or [outputs.logits]], 2)
        lengths = np.ceil(frames * sizes / max(sizes.max(), SHORTEST * self.sample_rate))
        return outputs.logits, hidden, torch.from_numpy(lengths).long()

    def _outputs(self, clips: Sequence[FloatArray]) -> Any:
        padded = [np.pad(clip, (0, max(round(SHORTEST * self.sample_rate) - len(clip), 0))) for clip in clips]
        # The mask keeps padding out of a clip's normalisation. Only models that were trained with one may read it.
        inputs = self.front_end(
            padded, sampling_rate=self.sample_rate, padding=True, return_attention_mask=True, return_tensors="pt"
        )
        if len(clips) == 1 or not getattr(self.front_end, "return_attention_mask", True):
            del inputs["attention_mask"]
        return self.model(**inputs.to(self.model.device, dtype=self.model.dtype), output_hidden_states=True)


def tokenizer_cutter(folder: Path) -> Cutter:
    return partial(_cut, library().AutoTokenizer.from_pretrained(folder, trust_remote_code=False))


def _cut(tokenizer: Any, word: str) -> list[int]:
    return tokenizer.encode(word, add_special_tokens=False)
