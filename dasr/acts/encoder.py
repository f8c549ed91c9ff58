"""A pretrained text encoder, fine-tuned on each turn's best hypotheses and what came before it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from dasr.acts.detector import Arrays, Detector
from dasr.acts.estimator import estimator
from dasr.acts.tuning import fit_weights
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.neural.hub import NO_CODE, library, loading
from dasr.neural.runtime import threads

BATCH = 32
SORTED_BATCHES = 20  # this many are cut from examples of like length, to save padding


@estimator
class Encoder(Detector):
    """model: a Hugging Face model's name or folder. It must have safetensors weights, and none of its code is run.

    hypotheses, window: how many of a turn's best hypotheses, and of the turns before it, are read.
    most_tokens: the input is cut to this length.
    """

    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    hypotheses: int = 4
    window: int = 3
    most_tokens: int = 96
    epochs: int = 4
    learning_rate: float = 1e-4
    device: str = "cpu"
    n_jobs: int = 1

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        torch.manual_seed(0)
        with loading(self.model, "acts.encoder.model") as hub:
            tokenizer = hub.AutoTokenizer.from_pretrained(self.model, trust_remote_code=False)
            self.network_ = hub.AutoModelForSequenceClassification.from_pretrained(
                self.model,
                num_labels=len(self.classes_),
                ignore_mismatched_sizes=True,
                use_safetensors=True,
                **NO_CODE,
            ).to(self.device)
        self._set_tokenizer(tokenizer.backend_tokenizer.to_str())
        with threads(self.n_jobs):
            self._train(self._encoded(turns), np.array(labels))
            logits = self._logits(dev.asked_turns)
        self.weights_ = fit_weights(lambda weights: weights["sharpness"] * logits, {"sharpness": 1.0}, dev_labels)
        return self.weights_["sharpness"] * logits

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        return self.weights_["sharpness"] * self._logits(dialogues.asked_turns)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        config = _plain(self.network_.config.to_dict())
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.network_.state_dict().items()}
        return {"config": config, "tokenizer": self.tokenizer_.to_str()}, arrays

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        hub = library()
        config = hub.CONFIG_MAPPING[values["config"]["model_type"]].from_dict(_plain(values["config"]))
        self.network_ = hub.AutoModelForSequenceClassification.from_config(config, **NO_CODE)
        self.network_.load_state_dict({name: torch.as_tensor(array) for name, array in arrays.items()})
        self.network_.to(self.device).eval()
        self._set_tokenizer(values["tokenizer"])

    def _set_tokenizer(self, description: str) -> None:
        from tokenizers import Tokenizer

        self.tokenizer_ = Tokenizer.from_str(description)
        self.tokenizer_.no_padding()
        self.tokenizer_.enable_truncation(self.most_tokens)

    def _texts(self, turn: Turn) -> tuple[str, str]:
        """The turn, and its past with the latest first."""
        said = " | ".join(" ".join(hypothesis.tokens) for hypothesis in turn.word_list(self.hypotheses))
        past = [" ".join(filter(None, slot)) for slot in turn.context_slots] or [turn.context or ""]
        for link in turn.past(self.window):
            past.append(f"{'me' if link.speaker == turn.speaker else 'you'}: {' '.join(link.word_list(1)[0].tokens)}")
        return f"{turn.role}: {said}" if turn.role else said, " ; ".join(filter(None, past))

    def _encoded(self, turns: Sequence[Turn]) -> list[Any]:
        return self.tokenizer_.encode_batch(list(map(self._texts, turns)))

    def _forward(self, batch: Sequence[Any]) -> torch.Tensor:
        ids, mask, types = np.zeros((3, len(batch), max(map(len, batch))), np.int64)
        ids += self.network_.config.pad_token_id or 0
        for row, one in enumerate(batch):
            ids[row, : len(one)], mask[row, : len(one)], types[row, : len(one)] = one.ids, 1, one.type_ids
        inputs = {"input_ids": ids, "attention_mask": mask}
        if getattr(self.network_.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = types
        with torch.autocast("cuda", torch.bfloat16, enabled=self.device == "cuda"):
            return self.network_(**{name: torch.from_numpy(x).to(self.device) for name, x in inputs.items()}).logits

    def _train(self, encoded: list[Any], labels: IntArray) -> None:
        rng, lengths, batches = np.random.default_rng(0), np.array(list(map(len, encoded))), []
        for _ in range(self.epochs):
            order = rng.permutation(len(encoded))
            order = order[np.lexsort((lengths[order], np.arange(len(order)) // (BATCH * SORTED_BATCHES)))]
            batches += [order[first : first + BATCH] for first in rng.permutation(range(0, len(order), BATCH))]
        optimiser = torch.optim.AdamW(self.network_.train().parameters(), fused=True)
        for step, rows in enumerate(batches):
            done = (step + 0.5) / len(batches)
            optimiser.param_groups[0]["lr"] = self.learning_rate * min(10 * done, (1 - done) / 0.9)
            logits = self._forward([encoded[row] for row in rows]).float()
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels[rows]).to(self.device)).backward()
            torch.nn.utils.clip_grad_norm_(self.network_.parameters(), 1)
            optimiser.step()
        self.network_.eval()

    def _logits(self, turns: Sequence[Turn]) -> FloatArray:
        encoded, logits = self._encoded(turns), np.zeros((len(turns), len(self.classes_)))
        order = np.argsort(list(map(len, encoded)), kind="stable")
        with torch.inference_mode():
            for first in range(0, len(order), 4 * BATCH):
                rows = order[first : first + 4 * BATCH]
                logits[rows] = self._forward([encoded[row] for row in rows]).float().cpu().numpy()
        return logits


def _plain(config: Mapping[str, Any]) -> dict[str, Any]:
    """Without paths, and without the settings that name code."""
    return {key: value for key, value in config.items() if not re.search("^_|auto_map|implementation", key)}
