"""Export the lattices and the model."""

from dasr.acoustic.fmllr import FmllrOptions
from dasr.cli import run_step
from dasr.core.files import sha256
from dasr.decode.batch import shard_paths
from dasr.decode.export import Exporter
from dasr.decode.recognizer import Recognizer, RecognizerOptions
from dasr.features.mfcc import FeatureOptions
from dasr.pipeline.model import save_model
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
    options=["export.nbest", "features", "search", "fmllr"],
)
def write_exports(
    work: WorkDir, nbest: int, features: FeatureOptions, search: RecognizerOptions, fmllr: FmllrOptions
) -> Figures:
    recognizer = Recognizer(work.acoustic_model(), work.lexicon(), work.graphs(), search, fmllr)
    readouts = {unit: work.readout(unit) for unit in recognizer.graphs}
    fingerprint = sha256(work.input("exp/{model}/model/acoustic.npz"))
    for unit, readout in readouts.items():
        exporter = Exporter(unit, recognizer.lexicon, readout, nbest, work.model, fingerprint)
        for name in work.held_out_sets:
            shards = shard_paths(work.input(f"exp/{{model}}/decode/{name}"), unit)
            exporter.write(shards, work.utterances(name), work.output(f"export/{name}/{unit}"), work.executor)
    dictionary = work.input("data/lang/dictionary.txt")
    save_model(work.output("model"), work.model, features, recognizer, readouts, nbest, dictionary)
    return {"model": work.model, "units": list(readouts)}


if __name__ == "__main__":
    run_step(__file__)
