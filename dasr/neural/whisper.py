"""Whisper, as a judge of which token comes next. All the sentences that it is asked about form one tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dasr.core.arrays import FloatArray
from dasr.neural.hub import NO_CODE, library, loading
from dasr.neural.runtime import fast_dtype, inference

OPTION = "grammar.whisper.model"
RATE, POSITIONS = 16000, 50  # a second
SHORTEST_FOR_WORDS = 10
WINDOWS = 5, 10, 15, 30  # seconds. It was trained on 30, but hears a short clip about as well in less, and sooner


def copy_whisper(name: str, folder: Path, option: str = OPTION) -> None:
    with loading(name, option) as hub:
        if hub.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type != "whisper":
            raise ValueError("It is not a Whisper model.")
        model = hub.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float16, **NO_CODE)
        for part in (model, hub.WhisperProcessor.from_pretrained(name, trust_remote_code=False)):
            part.save_pretrained(folder)


class Whisper:
    sample_rate = RATE

    def __init__(self, folder: Path | str, language: str, device: str) -> None:
        with loading(folder, OPTION) as hub:
            whole = hub.WhisperForConditionalGeneration.from_pretrained(folder, dtype=fast_dtype(device), **NO_CODE)
            processor = hub.WhisperProcessor.from_pretrained(folder, trust_remote_code=False)
            self.front_end, self.tokenizer = processor.feature_extractor, processor.tokenizer
            if getattr(whole.generation_config, "is_multilingual", False):
                self.tokenizer.set_prefix_tokens(language, "transcribe")
            self.opening: list[int] = self.tokenizer.prefix_tokens
        self.model, self.end = whole.model.to(device).eval(), int(self.tokenizer.eos_token_id)

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def hear(self, samples: FloatArray, choices: Sequence[int]) -> "Hearing":
        return Hearing(self.model.decoder, self._layers(samples, SHORTEST_FOR_WORDS)[-1], choices)

    def statistics(self, samples: FloatArray) -> FloatArray:
        """The mean and the deviation over time of each layer of the encoder."""
        layers = torch.cat(self._layers(samples, 0), 2)[0, : max(len(samples) * POSITIONS // RATE, 2)].float()
        return torch.cat([layers.mean(0), layers.std(0)]).cpu().numpy()

    def _layers(self, samples: FloatArray, least_seconds: int) -> list[torch.Tensor]:
        seconds = next(seconds for seconds in WINDOWS if max(len(samples) / RATE, least_seconds) <= seconds)
        inputs = self.front_end(samples, sampling_rate=RATE, max_length=seconds * RATE, return_tensors="pt")
        features = inputs.input_features.to(self.model.device, self.model.dtype)
        encoder, gelu = self.model.encoder, torch.nn.functional.gelu
        with inference():  # the library's own pass insists on 30 s
            x = gelu(encoder.conv2(gelu(encoder.conv1(features)))).transpose(1, 2)
            layers = [x + encoder.embed_positions.weight[: x.shape[1]]]
            for layer in encoder.layers:
                layers.append(layer(layers[-1], None))
            return [*layers[:-1], encoder.layer_norm(layers[-1])]


class Hearing:
    """One clip's tree. Each node attends to its ancestors alone, so branches share one pass and one cache."""

    def __init__(self, decoder: Any, heard: torch.Tensor, choices: Sequence[int]) -> None:
        hub, self.decoder, self.heard = library(), decoder, heard
        self.cache = hub.EncoderDecoderCache(hub.DynamicCache(), hub.DynamicCache())
        self.outputs = decoder.embed_tokens.weight[list(choices)].detach().float()
        self.lineages: list[list[int]] = []

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> FloatArray:
        """Adds nodes, numbered on from the last; the root's parent is -1. Returns each one's logits of the choices."""
        first = len(self.lineages)
        mask = np.full((len(tokens), first + len(tokens)), -np.inf, np.float32)
        for row, parent in enumerate(parents):
            self.lineages.append([*(self.lineages[parent] if parent >= 0 else ()), first + row])
            mask[row, self.lineages[-1]] = 0
        ids = torch.tensor([tokens, [len(own) - 1 for own in self.lineages[first:]]], device=self.heard.device)
        with inference():
            inputs = ids[:1], torch.from_numpy(mask).to(self.heard)[None, None], self.heard, self.cache
            result = self.decoder(*inputs, position_ids=ids[1:], use_cache=True)
            return (result.last_hidden_state[0].float() @ self.outputs.T).cpu().numpy()
