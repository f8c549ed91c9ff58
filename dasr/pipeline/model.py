"""The model folder: all that recognition needs, in JSON, text and arrays. Loading it runs no code."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.model import AcousticModel
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray, runs
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.core.files import read_json, write_json
from dasr.corpus.audio import AudioError, Source, read_span
from dasr.decode.recognizer import BATCH_FRAMES, Recognizer, RecognizerOptions, Unit
from dasr.features.cepstra import Cepstra
from dasr.features.mfcc import FRAME_SHIFT, FeatureOptions, Mfcc
from dasr.features.pauses import split_at_pauses
from dasr.lang.lexicon import Lexicon
from dasr.lang.ngram import NgramModel
from dasr.lattice.confidence import Calibration
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.lattice import Weights
from dasr.lattice.readout import Readout
from dasr.pipeline.hardware import choose_device
from dasr.search.graph import Graph

if TYPE_CHECKING:
    from dasr.acts.model import ActModel

FORMAT = 1
BATCH_FILES = 256


def save_model(
    folder: Path,
    name: str,
    features: FeatureOptions,
    recognizer: Recognizer,
    readouts: Mapping[Unit, Readout],
    nbest: int,
    dictionary: Path,
) -> None:
    recognizer.acoustic.save(folder / "acoustic.npz")
    recognizer.lexicon.save(folder / "lexicon.npz")
    shutil.copyfile(dictionary, folder / "dictionary.txt")
    for unit, readout in readouts.items():
        recognizer.graphs[unit].save(folder / f"{unit}_graph.npz")
        assert isinstance(readout.lm, NgramModel)
        readout.lm.save(folder / f"{unit}_lm.npz")
    options = {"features": features, "search": recognizer.options, "fmllr": recognizer.fmllr}
    description = {"format": FORMAT, "name": name, "nbest": nbest}
    description["weights"] = {unit: asdict(readout.weights) for unit, readout in readouts.items()}
    description["confidence"] = {unit: readout.calibration.coefficients for unit, readout in readouts.items()}
    write_json(folder / "model.json", description | {key: o.model_dump() for key, o in options.items()})


@dataclass(frozen=True)
class Recognition:
    """One file, or one segment of a long one. Times are seconds."""

    id: str
    start: float
    end: float
    text: str
    phones: str
    nbest: tuple[Hypothesis, ...]
    act: str | None = None  # None if the model has no detectors
    scores: dict[str, float] = field(default_factory=dict)
    slots: list[dict[str, str | None]] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"nbest": [hypothesis.to_json() for hypothesis in self.nbest]}


class Model:
    def __init__(self, folder: Path | str, nj: int | None = None, device: str = "cpu") -> None:
        self.folder = folder = Path(folder)
        if not (folder / "model.json").is_file():
            hint = (
                f"Did you mean {folder / 'model'}?" if (folder / "model").is_dir() else "Stage 9 writes one, as model/."
            )
            if (folder / "acts").is_dir():
                hint = "Its corpus had no audio, so it can only classify text: use dasr classify."
            raise UserError(f"{folder} is not a model folder: it has no model.json. {hint}")
        self.executor = Executor(nj, device=choose_device(device, nj)[0], gpu_allowed=device != "cpu")
        self.dictionary_path = folder / "dictionary.txt"
        description = read_json(folder / "model.json")
        try:
            if description["format"] != FORMAT:
                raise UserError(
                    f"{folder} has format {description['format']}, and this dasr reads {FORMAT}. Upgrade dasr."
                )
            self.name, self.nbest = str(description["name"]), int(description["nbest"])
            self.features = FeatureOptions(**description["features"])
            options = RecognizerOptions(**description["search"]), FmllrOptions(**description["fmllr"])
            weights = {unit: Weights(**values) for unit, values in description["weights"].items()}
            calibrations = {unit: Calibration(tuple(description["confidence"][unit])) for unit in weights}
        except (LookupError, TypeError, ValueError) as error:
            raise UserError(f"{folder / 'model.json'} is damaged: {error!r}") from error
        lexicon = Lexicon.load(folder / "lexicon.npz")
        graphs = {unit: Graph.load(folder / f"{unit}_graph.npz") for unit in weights}
        self.recognizer = Recognizer(AcousticModel.load(folder / "acoustic.npz"), lexicon, graphs, *options)
        self.readouts: dict[Unit, Readout] = {
            unit: Readout(
                lexicon.symbols(unit), NgramModel.load(folder / f"{unit}_lm.npz"), weights[unit], calibrations[unit]
            )
            for unit in weights
        }
        self.mfcc = Mfcc(self.features, self.executor.device)

    @cached_property
    def acts(self) -> "ActModel | None":
        if not (self.folder / "acts").exists():
            return None
        from dasr.acts.model import ActModel  # scikit-learn takes a second to import

        return ActModel.load(self.folder / "acts", self.executor.jobs, self.executor.device.name)

    def recognize(self, *files: Path | str, same_speaker: bool = False) -> list[Recognition]:
        """Each file is taken for a new speaker, unless `same_speaker`, which lets short files adapt together."""
        results = []
        for result in self.stream(files, same_speaker):
            if isinstance(result, AudioError):
                raise result
            results.append(result)
        return results

    def stream(self, files: Sequence[Path | str], same_speaker: bool = False) -> Iterator[Recognition | AudioError]:
        """As `recognize`, a batch at a time. An unreadable file gives its error, and the others go on."""
        for first in range(0, len(files), BATCH_FILES):
            paths = [Path(file) for file in files[first : first + BATCH_FILES]]
            heard = []
            for path, result in zip(paths, self.executor.map(self._listen, paths), strict=True):
                if isinstance(result, AudioError):
                    yield result
                else:
                    heard.append((path, *result))
            if heard:
                yield from self._recognize(heard, same_speaker)

    def _listen(self, path: Path) -> tuple[FloatArray, float] | AudioError:
        try:
            with Source(str(path)).open() as file:
                samples = read_span(file, self.features.sample_rate, 0, None, None)
        except AudioError as error:
            return error
        return self.mfcc(samples), len(samples) / self.features.sample_rate

    def _recognize(self, heard: list[tuple[Path, FloatArray, float]], same_speaker: bool) -> Iterable[Recognition]:
        spans, lengths, speakers = [], [], []
        for number, (path, frames, seconds) in enumerate(heard):
            for part in split_at_pauses(frames[:, 0]):
                end = seconds if part.stop == len(frames) else part.stop * FRAME_SHIFT
                spans.append((path.stem, round(part.start * FRAME_SHIFT, 2), round(end, 2)))
                lengths.append(part.stop - part.start)
                speakers.append("" if same_speaker else str(number))
        cepstra = Cepstra.of(np.concatenate([frames for _, frames, _ in heard]), lengths, speakers)
        transforms, acts = self.recognizer.adapt(cepstra, self.executor), self.acts

        def decode(batch: slice) -> list[Turn]:
            turns = []
            decoded = self.recognizer.decode(cepstra[batch], transforms, self.executor.device)
            for (key, *_), lattices in zip(spans[batch], decoded, strict=True):
                lists = {unit: tuple(self.readouts[unit].nbest(x, self.nbest)) for unit, x in lattices.items()}
                graphs = {unit: self.readouts[unit].graph(x) for unit, x in lattices.items() if acts}
                turn = Turn(key, lists["words"], lists.get("phones", (Hypothesis(()),)), alone=True)
                turns.append(replace(turn, word_graph=graphs.get("words"), phone_graph=graphs.get("phones")))
            return turns

        turns = [turn for batch in self.executor.map(decode, runs(cepstra.lengths, BATCH_FRAMES)) for turn in batch]
        results = [
            Recognition(*span, " ".join(turn.words[0].tokens), " ".join(turn.phones[0].tokens), turn.words)
            for span, turn in zip(spans, turns, strict=True)
        ]
        if not acts:
            return results
        pairs = zip(results, acts.predict(turns), strict=True)
        return [replace(result, act=d.act, scores=d.scores, slots=d.slots) for result, d in pairs]
