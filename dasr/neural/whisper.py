"""Whisper's log probability of given sentences."""

from pathlib import Path

from dasr.neural.hub import NO_CODE, loading

OPTION = "whisper.model"


def copy_whisper(name: str, folder: Path) -> None:
    import torch

    with loading(name, OPTION) as hub:
        if hub.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type != "whisper":
            raise ValueError("It is not a Whisper model.")
        hub.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float16, **NO_CODE).save_pretrained(
            folder
        )
        hub.WhisperProcessor.from_pretrained(name, trust_remote_code=False).save_pretrained(folder)
