"""Whisper, as a judge of which token comes next. All the sentences that it is asked about form one tree."""

import copy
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
WINDOWS = 10, 15, 30  # seconds. It was trained on 30, but hears a short clip about as well in less, and sooner


def copy_whisper(name: str, folder: Path) -> None:
    with loading(name, OPTION) as hub:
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
        self.encoders = {seconds: _shortened(self.model.encoder, seconds * POSITIONS) for seconds in WINDOWS}

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def hear(self, samples: FloatArray, choices: Sequence[int]) -> "Hearing":
        seconds = next(seconds for seconds in WINDOWS if len(samples) <= seconds * RATE)
        inputs = self.front_end(samples, sampling_rate=RATE, max_length=seconds * RATE, return_tensors="pt")
        with inference():
            heard = self.encoders[seconds](inputs.input_features.to(self.model.device, self.model.dtype))
        return Hearing(self.model.decoder, heard.last_hidden_state, choices)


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


def _shortened(encoder: Any, positions: int) -> Any:
    """It shares its weights."""
    short = copy.copy(encoder)
    short.config, short._modules = copy.copy(encoder.config), encoder._modules.copy()
    short.config.max_source_positions = positions
    short.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:positions])
    return short
