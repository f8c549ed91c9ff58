"""Options of stage 7."""

from typing import Literal

from pydantic import Field

from dasr.core.options import Options

Kind = Literal["hybrid", "ctc", "pretrained"]


class AugmentOptions(Options):
    speed: float = Field(ge=0, le=0.3)
    noise: float = Field(ge=0, le=1)
    snr: tuple[float, float]
    masks: float = Field(ge=0, le=2)


class NeuralOptions(Options):
    kind: Kind | None
    pieces: int = Field(ge=0, le=5000)
    width: int | None = Field(ge=16, le=2048, multiple_of=16)
    layers: int | None = Field(ge=1, le=48)
    dropout: float = Field(ge=0, lt=1)
    epochs: int | None = Field(ge=1)
    batch_seconds: float | None = Field(gt=0)
    learning_rate: float = Field(gt=0)
    mixed_precision: bool
    processes: int | None = Field(ge=1, le=64)
    augment: AugmentOptions


class PretrainedOptions(Options):
    model: str
    phone_hours: float = Field(gt=0)
    fine_tune_epochs: int = Field(ge=0)
    fine_tune_rate: float = Field(gt=0)
