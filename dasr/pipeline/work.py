"""The work folder, as one step sees it: its declared inputs, and a place for its outputs."""

import textwrap
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.interface import UNITS, Acoustic, SpeakerTransforms, Unit
from dasr.core.executor import Executor
from dasr.core.files import read_json
from dasr.corpus.utterance import Utterance, read_utterances
from dasr.decode.commands import Commands, GrammarOptions
from dasr.decode.recognizer import Recognizer, RecognizerOptions
from dasr.features.cepstra import Cepstra
from dasr.features.speech import Speech
from dasr.lang.grammar_file import GRAMMAR, read_grammar
from dasr.lang.grammar_model import GrammarModel, WordModel
from dasr.lang.lexicon import Lexicon
from dasr.lang.ngram import NgramModel
from dasr.lattice.confidence import Calibration
from dasr.lattice.lattice import Weights
from dasr.lattice.readout import Readout
from dasr.neural.manifest import load_acoustic
from dasr.pipeline.ledger import is_within
from dasr.pipeline.recipe import Recipe, load_script
from dasr.pipeline.step import Step
from dasr.search.graph import Graph

MORE_WORDS = "more_words.npz"
HAS_GRAMMAR = "data/lm/has_grammar"


def has_audio(root: Path) -> bool:
    """Whether the corpus in a work folder has any."""
    return _corpus_fact(root, "audio", True)


def is_untranscribed(root: Path) -> bool:
    """Whether it leaves a recogniser nothing to learn from."""
    return _corpus_fact(root, "untranscribed", False)


def _corpus_fact(root: Path, name: str, usual: bool) -> bool:
    path = root / "data/manifests/corpus.json"
    return read_json(path).get(name, usual) if path.exists() else usual


class WorkDir:
    def __init__(self, root: Path, partial: Path, step: Step, recipe: Recipe, executor: Executor) -> None:
        self.root, self.executor, self.model = root, executor, step.model
        self.staging, self.checkpoint = partial / "output", partial / "checkpoint.npz"
        self.scratch = partial / "scratch"  # kept after a kill if the step resumes, and deleted when it finishes
        self.watched: dict[str, None] = {}
        self._step, self._recipe = step, recipe

    def input(self, path: str) -> Path:
        return self.root / self._declared(path, self._step.reads, "reads")

    def output(self, path: str) -> Path:
        """It moves to `path` under the work folder when the step has finished."""
        return self.staging / self._declared(path, self._step.writes, "writes")

    def _declared(self, path: str, declared: Iterable[str], verb: str) -> str:
        path = path.replace("{model}", self.model)
        if not any(is_within(path, folder) for folder in declared):
            raise LookupError(f"{self._step.script} {verb} {path} without declaring it in @stage.")
        return path

    def watch(self, paths: Iterable[Path | str]) -> None:
        """Files outside the work folder, present or not, whose change makes the step stale."""
        self.watched |= dict.fromkeys(map(str, paths))

    def say(self, text: str) -> None:
        """Shows it under the step's title."""
        if self.executor.console:
            self.executor.console.print(textwrap.indent(text, " " * 5))

    def reader(self, name: str) -> ModuleType:
        path = self._recipe.reader_file(name)
        self.watch([path])
        return load_script(path)

    @cached_property
    def corpus(self) -> dict[str, Any]:
        """The sets' summaries, and the corpus's own lexicon, language model and classes."""
        return read_json(self.input("data/manifests/corpus.json"))

    def corpus_file(self, kind: str, instead: Path | None = None) -> Path | None:
        """The corpus's "lexicon", "lm", "classes" or "grammar", unless an option names another.

        It is watched, unless stage 1 wrote it.
        """
        path = instead or self.corpus.get(kind)
        self.watch([self.root / path] if path and Path(path).is_absolute() else [])
        return self.root / path if path else None

    @property
    def held_out_sets(self) -> list[str]:
        return [name for name in self.corpus["sets"] if name != "train"]

    def utterances(self, name: str) -> list[Utterance]:
        return read_utterances(self.input("data/manifests"), name)

    def cepstra(self, name: str) -> Cepstra:
        return Cepstra.load(self.input(f"data/features/{name}"))

    def speech(self, name: str) -> Speech:
        return Speech.read(self.cepstra(name), self.utterances(name))

    def acoustic_model(self) -> Acoustic:
        return load_acoustic(self.input("exp/{model}/model"), self.executor.device.name)

    def lexicon(self) -> Lexicon:
        """With the probabilities that the model learned."""
        return self.with_more_words(Lexicon.load(self.input("exp/{model}/model/lexicon.npz")))

    def with_more_words(self, lexicon: Lexicon) -> Lexicon:
        """Those of classes and grammars. They are kept apart, so that a new one leaves the acoustic models current."""
        path = self.input(f"data/lm/{MORE_WORDS}")
        return lexicon.followed_by(Lexicon.load(path)) if path.exists() else lexicon

    def recognizer(self, options: RecognizerOptions, fmllr: FmllrOptions, grammar: GrammarOptions) -> Recognizer:
        acoustic = self.acoustic_model()
        commands = Commands.of(acoustic, self.lm("words"), grammar) if self.has_grammar else None
        return Recognizer(acoustic, self.lexicon(), self.graphs(), options, fmllr, commands)

    def graphs(self) -> dict[Unit, Graph]:
        paths = {unit: self.input(f"exp/{{model}}/graphs/{unit}.npz") for unit in UNITS}
        return {unit: Graph.load(path) for unit, path in paths.items() if path.exists()}

    def transforms(self, folder: str) -> SpeakerTransforms | None:
        path = self.input(f"{folder}/transforms.npz")
        return SpeakerTransforms.load(path) if path.exists() else None

    @property
    def has_grammar(self) -> bool:
        """A step that reads only this marker stays current when the grammar changes."""
        return self.input(HAS_GRAMMAR).exists()

    def lm(self, unit: Unit) -> WordModel:
        if unit == "words" and self.has_grammar:
            return GrammarModel(read_grammar(self.input(f"data/lm/{GRAMMAR}")), self.lexicon())
        return NgramModel.load(self.input(f"data/lm/{unit}.npz"))

    def decoded_units(self) -> list[Unit]:
        return list(read_json(self.input("exp/{model}/scores/weights.json")))

    def readout(self, unit: Unit) -> Readout:
        """At the weights and confidences that were tuned on dev."""
        calibration = Calibration(tuple(read_json(self.input("exp/{model}/scores/confidence.json"))[unit]))
        weights = read_json(self.input("exp/{model}/scores/weights.json"))[unit]
        return Readout(self.lexicon().symbols(unit), self.lm(unit), Weights(**weights), calibration)
