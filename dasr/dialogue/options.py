"""Options of the dialogue manager and its simulation."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from dasr.core.options import Options

Share = Annotated[float, Field(ge=0, le=1)]
Percent = Annotated[float, Field(ge=0, le=100)]


class DialogueOptions(Options):
    domain: Path | None
    speak: int = Field(ge=0)
    snr: tuple[float, float]
    least_ways: int = Field(ge=1)
    word_error: Percent
    emotion_model: Path | None
    emotion_confusions: tuple[Share, Share]
    reward: Literal["centred", "published"]
    training_dialogues: int = Field(ge=1)
    test_dialogues: int = Field(ge=10)
    compare: bool
    sweep: list[Percent]


class PlanOptions(Options):
    system: str | None
    opening: list[str]
    preparing: list[str]
    detectors: bool
    folds: int = Field(ge=2)
    hypotheses: int = Field(ge=2, le=1000)
    order: int = Field(ge=1, le=6)
