"""Options of corpus readers, and of the sets made from what they read."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from dasr.core.options import Options


class CorpusOptions(Options):
    reader: str
    name: str | None
    arguments: dict[str, Any]
    dir: Path | None
    url: str | None
    parts: list[str] | None
    known_roles: list[str]
    synthetic: bool
    acoustic_scale: float | None = Field(gt=0)
    allow_commands: bool
    noise: Path | None
    snrs: list[Annotated[int, Field(ge=-30, le=60)]]
    respell: dict[str, str]
    held_out: float = Field(gt=0, le=0.4)
    seed: int = Field(ge=0)


class SpeakOptions(Options):
    enabled: bool
    train_utterances: int | None = Field(ge=1)
    held_out_utterances: int | None = Field(ge=1)
    snr: tuple[float, float]
    conditions: list[Annotated[str, Field(pattern=r"^(noise|steps|babble|both)_-?\d{1,2}$")]]
