"""The typed configuration: conf/defaults.yaml, then a recipe's recipe.yaml, then --set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

import yaml
from pydantic import Field, ValidationError, model_validator

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.ladder import LdaOptions, MonoOptions, SatOptions, TriOptions
from dasr.acts.options import ActOptions
from dasr.cluster.options import ClusterOptions
from dasr.core.errors import UserError, listing, suggest
from dasr.core.files import TextLoader, line_of, read_yaml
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
from dasr.pipeline.recipe import Recipe, resource

Rung = Literal["mono", "tri1", "tri2", "tri3"]
ModelName = Literal[Rung, "mllr", "neural"]
LADDER: tuple[Rung, ...] = get_args(Rung)
PATH_KEYS = [("corpus", "dir"), ("lexicon", "path"), ("lm", "arpa"), ("adapt", "model"), ("decode", "k2_python")]
PATH_KEYS += [("corpus", "noise"), ("grammar", "path"), ("dialogue", "domain"), ("dialogue", "emotion_model")]
HUB_KEYS = [
    ("pretrained", "model"),
    ("grammar", "whisper", "model"),
    ("emotion", "encoder"),
]  # a folder, or else a name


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


def load_config(recipe: Recipe, settings: Sequence[str] = (), corpus_dir: Path | None = None) -> Config:
    """Relative paths start from the recipe's folder in its file, and from the current folder in `settings`."""
    values = read_yaml(resource("conf") / "defaults.yaml")
    origins: dict[tuple[str, ...], str] = {}
    path = recipe.folder / "recipe.yaml"
    changes = read_yaml(path)
    for key, value in _leaves(changes, values):
        origins[key] = f"{path}, line {line_of(key, path)}"
        _assign(values, key, value, origins[key], recipe.folder)
    for setting in settings:
        name, equals, text = setting.partition("=")
        try:
            changes = {name.strip(): yaml.load(text, TextLoader)}
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise UserError(
                f'--set {setting}: expected KEY=VALUE, such as lm.order=2 or "decode.compare=[mono, tri1]".'
            )
        for key, value in _leaves(changes, values):
            origins[key] = f"--set {setting}"
            _assign(values, key, value, origins[key], Path.cwd())
    if corpus_dir:
        values["corpus"]["dir"] = corpus_dir.resolve()
    _imply(values)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problems = []
        for item in error.errors():
            origin = next(
                (text for key, text in origins.items() if item["loc"][: len(key)] == key), "conf/defaults.yaml"
            )
            problems.append(f"{origin}: {'.'.join(map(str, item['loc']))} is {item['input']!r}. {item['msg']}.")
        raise UserError(f"The configuration is wrong:\n{listing(problems)}") from None


def _imply(values: dict[str, Any]) -> None:
    """A corpus's grammar is used, by a pretrained model; and the neural model to decode with is a hybrid."""
    corpus, grammar, neural = values["corpus"]["dir"], values["grammar"], values["neural"]
    if corpus and not grammar["path"] and neural["kind"] in (None, "pretrained"):
        grammar["path"] = next(Path(corpus).glob("grammar.yaml"), None)
    if not neural["kind"]:
        neural["kind"] = (
            "pretrained" if grammar["path"] else "hybrid" if values["decode"]["model"] == "neural" else None
        )


def _leaves(changes: dict[str, Any], known: Any, prefix: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], Any]]:
    """Each option that `changes` sets. Its keys may be nested or dotted, with dashes or underscores."""
    leaves = []
    for name, value in changes.items():
        key, inner = tuple(str(name).replace("-", "_").split(".")), known
        for part in key:
            inner = inner.get(part) if isinstance(inner, dict) else None
        is_group = isinstance(inner, dict) and key[-1] not in ("respell", "names", "arguments")
        leaves += (
            _leaves(value or {}, inner, prefix + key)
            if is_group and isinstance(value, dict | None)
            else [(prefix + key, value)]
        )
    return leaves


def _assign(values: dict[str, Any], key: tuple[str, ...], value: Any, origin: str, base: Path) -> None:
    known = [name for name, _ in _leaves(values, values)]
    if key not in known:
        name, names = ".".join(key), [".".join(name) for name in known]
        within = [other for other in names if other.startswith(f"{name}.") or other.endswith(f".{name}")]
        raise UserError(f'{origin}: there is no option "{name}". {suggest(name, within or names)}')
    group = values
    for part in key[:-1]:
        group = group[part]
    if key in PATH_KEYS and value:
        path = base / Path(str(value)).expanduser()
        # An environment's Python is a link, and means something else once it is followed.
        value = path.absolute() if key == ("decode", "k2_python") else path.resolve()
    if key in HUB_KEYS and value and (folder := base / Path(str(value)).expanduser()).is_dir():
        value = str(folder.resolve())
    group[key[-1]] = value
