"""Train a neural model, or take a pretrained one."""

from pathlib import Path

from dasr.cli import run_step
from dasr.decode.commands import WHISPER
from dasr.decode.recognizer import Unit
from dasr.neural.options import NeuralOptions, PretrainedOptions
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import TRAINING_DATA
from dasr.pipeline.work import HAS_GRAMMAR, WorkDir


@stage(
    7,
    reads=[*TRAINING_DATA, "data/manifests", HAS_GRAMMAR, "exp/{gmm}/model"],
    writes=["exp/neural/model"],
    options=["neural", "pretrained", "grammar.whisper.model", "features.sample_rate", "decode.units", "gmms"],
    trains="neural",
    resumes=True,
)
def train_neural(
    work: WorkDir,
    options: NeuralOptions,
    pretrained: PretrainedOptions,
    whisper: str | None,
    sample_rate: int,
    units: list[Unit],
    gmms: tuple[str, ...],
) -> Figures:
    from dasr.neural.whisper import copy_whisper  # torch takes seconds to import
    from dasr.pipeline.neural_training import NeuralTraining

    training = NeuralTraining(work, options)
    work.watch(file for name in (pretrained.model, whisper) if name for file in Path(name).absolute().glob("*"))
    if whisper and work.has_grammar:
        copy_whisper(whisper, training.folder / WHISPER)
    if options.kind == "hybrid":
        figures = training.hybrid(work.input(f"exp/{gmms[-1]}/model"), sample_rate)
    elif options.kind == "ctc":
        figures = training.ctc(sample_rate)
    else:
        figures = training.pretrained(pretrained, "phones" in units)
    return {"models": {work.model: {"kind": options.kind} | figures}}


if __name__ == "__main__":
    run_step(__file__)
