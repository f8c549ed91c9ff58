"""The work folder, as one step sees it: its declared inputs, and a place for its outputs."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from dasr.acoustic.model import AcousticModel, SpeakerTransforms
from dasr.core.executor import Executor
from dasr.core.files import read_json
from dasr.corpus.utterance import Utterance, read_utterances
from dasr.decode.recognizer import Unit
from dasr.features.cepstra import Cepstra
from dasr.lang.lexicon import Lexicon
from dasr.lang.ngram import NgramModel
from dasr.lattice.confidence import Calibration
from dasr.lattice.lattice import Weights
from dasr.lattice.readout import Readout
from dasr.pipeline.ledger import is_within
from dasr.pipeline.recipe import Recipe, load_script
from dasr.pipeline.step import Step
from dasr.search.graph import Graph


def has_audio(root: Path) -> bool:
    """Whether the corpus in a work folder has any."""
    path = root / "data/manifests/corpus.json"
    return not path.exists() or read_json(path).get("audio", True)


class WorkDir:
    def __init__(self, root: Path, partial: Path, step: Step, recipe: Recipe, executor: Executor) -> None:
        self.root, self.executor, self.model = root, executor, step.model
        self.staging, self.checkpoint = partial / "output", partial / "checkpoint.npz"
        self.watched: list[str] = []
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
        self.watched += map(str, paths)

    def reader(self, name: str) -> ModuleType:
        path = self._recipe.reader_file(name)
        self.watch([path])
        return load_script(path)

    @cached_property
    def corpus(self) -> dict[str, Any]:
        """The sets' summaries, and the corpus's own lexicon, language model and classes."""
        return read_json(self.input("data/manifests/corpus.json"))

    def corpus_file(self, kind: str, instead: Path | None = None) -> Path | None:
        """The corpus's "lexicon", "lm" or "classes", unless an option names another.

        It is watched, unless stage 1 wrote it.
        """
        path = instead or self.corpus[kind]
        self.watch([self.root / path] if path and Path(path).is_absolute() else [])
        return self.root / path if path else None

    @property
    def held_out_sets(self) -> list[str]:
        return [name for name in self.corpus["sets"] if name != "train"]

    def utterances(self, name: str) -> list[Utterance]:
        return read_utterances(self.input("data/manifests"), name)

    def cepstra(self, name: str) -> Cepstra:
        return Cepstra.load(self.input(f"data/features/{name}"))

    def acoustic_model(self) -> AcousticModel:
        return AcousticModel.load(self.input("exp/{model}/model/acoustic.npz"))

    def lexicon(self) -> Lexicon:
        """With the probabilities that the model learned."""
        return Lexicon.load(self.input("exp/{model}/model/lexicon.npz"))

    def graphs(self) -> dict[Unit, Graph]:
        paths = {unit: self.input(f"exp/{{model}}/graphs/{unit}.npz") for unit in get_args(Unit)}
        return {unit: Graph.load(path) for unit, path in paths.items() if path.exists()}

    def transforms(self, folder: str) -> SpeakerTransforms | None:
        path = self.input(f"{folder}/transforms.npz")
        return SpeakerTransforms.load(path) if path.exists() else None

    def lm(self, unit: Unit) -> NgramModel:
        return NgramModel.load(self.input(f"data/lm/{unit}.npz"))

    def readout(self, unit: Unit) -> Readout:
        """At the weights and confidences that were tuned on dev."""
        calibration = Calibration(tuple(read_json(self.input("exp/{model}/scores/confidence.json"))[unit]))
        weights = read_json(self.input("exp/{model}/scores/weights.json"))[unit]
        return Readout(self.lexicon().symbols(unit), self.lm(unit), Weights(**weights), calibration)
