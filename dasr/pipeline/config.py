"""Every group of options, and what follows from them."""

from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.ladder import LdaOptions, MonoOptions, SatOptions, TriOptions
from dasr.acts.options import ActOptions
from dasr.cluster.options import ClusterOptions
from dasr.core.errors import UserError
from dasr.core.options import Options
from dasr.corpus.options import CorpusOptions, SpeakOptions
from dasr.decode.adaptation import MllrOptions
from dasr.decode.commands import GrammarOptions
from dasr.decode.evaluation import GridOptions
from dasr.decode.k2_search import Backend
from dasr.decode.recognizer import RecognizerOptions, Unit
from dasr.dialogue.options import DialogueOptions, PlanOptions
from dasr.emotion.options import EmotionOptions
from dasr.features.mfcc import FeatureOptions
from dasr.neural.options import NeuralOptions, PretrainedOptions

Rung = Literal["mono", "tri1", "tri2", "tri3"]
ModelName = Literal[Rung, "mllr", "neural"]
LADDER: tuple[Rung, ...] = get_args(Rung)


class LexiconOptions(Options):
    path: Path | None
    guess_unknown: bool


class LmOptions(Options):
    arpa: Path | None
    order: int = Field(ge=1, le=6)
    phone_order: int = Field(ge=1, le=4)
    class_weight: float = Field(ge=0)
    unknown_probability: float = Field(ge=0, lt=1)


class LadderOptions(Options):
    last: Rung
    learn_pronunciations: bool


class DecodeOptions(Options):
    model: ModelName | None
    compare: list[ModelName]
    units: list[Unit]
    backend: Backend
    k2_python: Path | None
    phone_silence: float = Field(gt=0, lt=1)
    train_utterances: int = Field(ge=2)
    folds: int = Field(ge=2)


class ScoreOptions(Options):
    words: GridOptions
    phones: GridOptions


class ExportOptions(Options):
    nbest: int = Field(ge=1, le=10_000)


class ReportOptions(Options):
    utterances: int = Field(ge=0, le=5000)
    audio: bool


class Config(Options):
    corpus: CorpusOptions
    speak: SpeakOptions
    features: FeatureOptions
    lexicon: LexiconOptions
    lm: LmOptions
    train: LadderOptions
    mono: MonoOptions
    tri1: TriOptions
    tri2: LdaOptions
    tri3: SatOptions
    fmllr: FmllrOptions
    adapt: MllrOptions
    neural: NeuralOptions
    pretrained: PretrainedOptions
    grammar: GrammarOptions
    decode: DecodeOptions
    search: RecognizerOptions
    score: ScoreOptions
    export: ExportOptions
    acts: ActOptions
    emotion: EmotionOptions
    dialogue: DialogueOptions
    plan: PlanOptions
    report: ReportOptions
    cluster: ClusterOptions

    @property
    def is_pretrained(self) -> bool:
        return self.neural.kind == "pretrained"

    @property
    def gmms(self) -> tuple[str, ...]:
        if self.neural.kind in ("ctc", "pretrained"):
            return ()
        return ("mllr",) if self.adapt.model else LADDER[: LADDER.index(self.train.last) + 1]

    @property
    def trained(self) -> tuple[str, ...]:
        return (*self.gmms, "neural") if self.neural.kind else self.gmms

    @property
    def model(self) -> str:
        """The one that is exported."""
        return self.decode.model or self.trained[-1]

    @property
    def decoded(self) -> list[str]:
        return [name for name in self.trained if name == self.model or name in self.decode.compare]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.model not in self.trained:
            raise UserError(f'decode.model is "{self.model}", but this run trains only {", ".join(self.trained)}.')
        if self.grammar.path and not self.is_pretrained:
            raise UserError(f"The grammar {self.grammar.path} needs neural.kind=pretrained, not {self.neural.kind}.")
        if self.adapt.model and not self.gmms:
            raise UserError(f"adapt.model adapts GMMs, which neural.kind={self.neural.kind} does without.")
        if "words" not in self.decode.units:
            raise UserError("decode.units must be [words] or [words, phones].")
        if self.acts.folds == 1:
            raise UserError("acts.folds must be 0, for none, or at least 2.")
        return self
