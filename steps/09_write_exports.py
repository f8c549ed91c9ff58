"""Export the lattices and the model."""

from dasr.acoustic.fmllr import FmllrOptions
from dasr.cli import run_step
from dasr.decode.commands import GrammarOptions
from dasr.decode.export import Exporter
from dasr.decode.recognizer import RecognizerOptions
from dasr.features.mfcc import FeatureOptions
from dasr.lang.grammar_file import GRAMMAR
from dasr.neural.manifest import copy_acoustic, fingerprint
from dasr.pipeline.model_folder import Saved, save_model
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(
    9,
    reads=[
        "data/manifests",
        "data/lang/dictionary.txt",
        "data/lm",
        *(f"exp/{{model}}/{part}" for part in ("model", "graphs", "decode", "scores")),
    ],
    writes=["export", "model"],
    options=["export.nbest", "features", "search", "fmllr", "grammar"],
)
def write_exports(
    work: WorkDir,
    nbest: int,
    features: FeatureOptions,
    search: RecognizerOptions,
    fmllr: FmllrOptions,
    grammar: GrammarOptions,
) -> Figures:
    recognizer, trained = work.recognizer(search, fmllr, grammar), work.input("exp/{model}/model")
    readouts = {unit: work.readout(unit) for unit in recognizer.graphs}
    identity = work.model, fingerprint(trained)
    for unit, readout in readouts.items():
        exporter = Exporter(unit, recognizer, readout, nbest, *identity)
        for name in work.held_out_sets:
            decoded = work.input(f"exp/{{model}}/decode/{name}")
            exporter.write(decoded, work.utterances(name), work.output(f"export/{name}/{unit}"), work.executor)
    copy_acoustic(trained, work.output("model"))
    files = [work.input("data/lang/dictionary.txt"), *work.input("data/lm").glob(GRAMMAR)]
    save_model(work.output("model"), Saved(work.model, features, recognizer, readouts, nbest), files)
    return {"model": work.model, "units": list(readouts)}


if __name__ == "__main__":
    run_step(__file__)
