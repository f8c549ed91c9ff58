"""The detectors' options. Their defaults are in the configuration files."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from dasr.core.options import Options

Fraction = Annotated[float, Field(ge=0, le=1)]


class DrdaOptions(Options):
    keywords: tuple[str, ...] | None
    keyword_threshold: Fraction
    filler_z: float = Field(le=0)
    max_enumerated: int = Field(ge=0, le=10)
    rule_smoothings: tuple[NonNegativeFloat, ...] = Field(min_length=1)
    entity_smoothing: float = Field(gt=0)
    history_weight: float = Field(ge=0, lt=1)
    use_context: bool
    train_hypotheses: int = Field(ge=1)
    test_hypotheses: int = Field(ge=1)


class PhoneSvmOptions(Options):
    max_length: int = Field(ge=1, le=8)
    decay: Fraction
    softness: Fraction
    mark_ends: bool
    length_weight: Fraction
    cost: float = Field(gt=0)
    context_weights: tuple[Fraction, ...] = Field(min_length=1)
    acoustic_scale: float = Field(ge=0)
    train_hypotheses: int = Field(ge=1)
    test_hypotheses: int = Field(ge=1)
    max_strings: int = Field(ge=2, le=10_000)


class ActOptions(Options):
    drda: DrdaOptions
    phone_svm: PhoneSvmOptions
