"""Tune the weights and the confidences on dev, and score."""

from dataclasses import asdict

from dasr.cli import run_step
from dasr.core.files import write_json, write_lines
from dasr.decode.batch import listed_words, shard_paths
from dasr.decode.evaluation import Scorer
from dasr.decode.recognizer import RecognizerOptions, Unit
from dasr.decode.references import references
from dasr.lang.dictionary import read_dictionary
from dasr.lang.vocabulary import Pronouncer
from dasr.lattice.confidence import Calibration
from dasr.lattice.lattice import Weights
from dasr.pipeline.config import ScoreOptions
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(
    9,
    reads=[
        "data/manifests",
        "data/features",
        "data/lang/dictionary.txt",
        "data/lm",
        "exp/{model}/model",
        "exp/{model}/decode",
    ],
    writes=["exp/{model}/scores"],
    options=["score", "search", "decode.units"],
    each_model=True,
)
def score(work: WorkDir, options: ScoreOptions, search: RecognizerOptions, units: list[Unit]) -> Figures:
    acoustic, lexicon = work.acoustic_model(), work.lexicon()
    units = [unit for unit in units if unit in acoustic.units]
    pronouncer = Pronouncer(read_dictionary(work.input("data/lang/dictionary.txt"))) if "phones" in units else None
    weights = {unit: Weights(getattr(search, unit).acoustic_scale * acoustic.sharpness) for unit in units}
    calibrations = dict.fromkeys(units, Calibration())
    scores: Figures = {}
    for name in sorted(work.held_out_sets, key=lambda name: name != "dev"):
        utterances, decoded = work.utterances(name), f"exp/{{model}}/decode/{name}"
        texts = {index: utterance.text for index, utterance in enumerate(utterances) if utterance.text is not None}
        truth = references(
            texts, work.speech(name), acoustic, lexicon, pronouncer, work.transforms(decoded), work.executor
        )
        for unit in units:
            lines = (" ".join([utterances[index].id, *tokens]) for index, tokens in truth[unit].items())
            write_lines(work.output(f"exp/{{model}}/scores/{name}/{unit}.ref.txt"), sorted(lines))
            scorer = Scorer(
                [*lexicon.symbols(unit), *listed_words(work.input(decoded), unit)], truth[unit], work.executor
            )
            shards = shard_paths(work.input(decoded), unit)
            if name == "dev":
                weights[unit] = scorer.tune(shards, getattr(options, unit), weights[unit], acoustic.sharpness)
                calibrations[unit] = scorer.calibrate(shards, weights[unit])
            scores.setdefault(name, {})[unit] = scorer.figures(shards, weights[unit], calibrations[unit])
    tuned = {unit: asdict(values) for unit, values in weights.items()}
    write_json(work.output("exp/{model}/scores/weights.json"), tuned)
    write_json(work.output("exp/{model}/scores/confidence.json"), {u: c.coefficients for u, c in calibrations.items()})
    return {"models": {work.model: {"weights": tuned, "scores": scores}}}


if __name__ == "__main__":
    run_step(__file__)
