"""A model folder's recogniser, in JSON, text, arrays and safetensors. Loading it runs no code."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from dasr.acoustic.fmllr import FmllrOptions
from dasr.core.errors import not_a_model
from dasr.core.files import reading_description, write_json
from dasr.core.options import Options
from dasr.decode.commands import Commands, GrammarOptions
from dasr.decode.recognizer import Recognizer, RecognizerOptions, Unit
from dasr.features.mfcc import FeatureOptions
from dasr.lang.grammar_file import GRAMMAR, read_grammar
from dasr.lang.grammar_model import GrammarModel, WordModel
from dasr.lang.lexicon import Lexicon
from dasr.lang.ngram import NgramModel
from dasr.lattice.confidence import Calibration
from dasr.lattice.lattice import Weights
from dasr.lattice.readout import Readout
from dasr.neural.manifest import is_neural, load_acoustic
from dasr.search.graph import Graph

GMM_FORMAT, NEURAL_FORMAT = 1, 2


class Saved(NamedTuple):
    name: str
    features: FeatureOptions
    recognizer: Recognizer
    readouts: dict[Unit, Readout]
    nbest: int


def save_model(folder: Path, saved: Saved, files: Sequence[Path]) -> None:
    """Completes a folder that holds the acoustic model. `files` are the dictionary, and any grammar."""
    name, features, recognizer, readouts, nbest = saved
    recognizer.lexicon.save(folder / "lexicon.npz")
    for path in files:
        shutil.copyfile(path, folder / path.name)
    for unit, readout in readouts.items():
        recognizer.graphs[unit].save(folder / f"{unit}_graph.npz")
        if isinstance(readout.lm, NgramModel):
            readout.lm.save(folder / f"{unit}_lm.npz")
    options: dict[str, Options] = {"features": features, "search": recognizer.options, "fmllr": recognizer.fmllr}
    if recognizer.commands:  # without the places that its files came from
        grammar = recognizer.commands.options
        whisper = grammar.whisper.model_copy(update={"model": None})
        options["grammar"] = grammar.model_copy(update={"path": None, "whisper": whisper})
    description = {"format": NEURAL_FORMAT if is_neural(folder) else GMM_FORMAT, "name": name, "nbest": nbest}
    description["weights"] = {unit: asdict(readout.weights) for unit, readout in readouts.items()}
    description["confidence"] = {unit: readout.calibration.coefficients for unit, readout in readouts.items()}
    write_json(folder / "model.json", description | {key: o.model_dump() for key, o in options.items()})


def load_model(folder: Path, device: str) -> Saved:
    if not (folder / "model.json").is_file():
        advice = "Stage 9 writes one, as model/."
        if (folder / "acts").is_dir():
            advice = "Its corpus had no audio, so it can only classify text: use dasr classify."
        raise not_a_model(folder, "is not a model folder: it has no model.json", advice)
    with reading_description(folder / "model.json", NEURAL_FORMAT) as description:
        name, nbest = str(description["name"]), int(description["nbest"])
        features = FeatureOptions(**description["features"])
        options = RecognizerOptions(**description["search"]), FmllrOptions(**description["fmllr"])
        grammar = GrammarOptions(**description["grammar"]) if "grammar" in description else None
        weights = {unit: Weights(**values) for unit, values in description["weights"].items()}
        calibrations = {unit: Calibration(tuple(description["confidence"][unit])) for unit in weights}
    lexicon = Lexicon.load(folder / "lexicon.npz")
    graphs = {unit: Graph.load(folder / f"{unit}_graph.npz") for unit in weights}
    acoustic, lms = load_acoustic(folder, device), dict[Unit, WordModel]()
    for unit in weights:
        if grammar and unit == "words":
            lms[unit] = GrammarModel(read_grammar(folder / GRAMMAR), lexicon)
        else:
            lms[unit] = NgramModel.load(folder / f"{unit}_lm.npz")
    readouts = {unit: Readout(lexicon.symbols(unit), lms[unit], weights[unit], calibrations[unit]) for unit in lms}
    commands = Commands.of(acoustic, lms["words"], grammar) if grammar else None
    recognizer = Recognizer(acoustic, lexicon, graphs, *options, commands)
    return Saved(name, features, recognizer, readouts, nbest)
