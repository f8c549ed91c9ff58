"""Adapt another run's model to this corpus, by MLLR."""

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.model import AcousticModel
from dasr.cli import run_step
from dasr.core.errors import UserError
from dasr.decode.adaptation import MllrOptions, adapt_to_corpus
from dasr.decode.recognizer import Recognizer, Unit
from dasr.features.mfcc import FeatureOptions
from dasr.pipeline.model import Model
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import TRAINING_DATA, keep, training_set
from dasr.pipeline.work import WorkDir
from dasr.search.graph import Graph


@stage(
    6,
    reads=[*TRAINING_DATA, "data/manifests", "data/lm"],
    writes=["exp/mllr/model"],
    options=["adapt", "features", "fmllr", "train.learn_pronunciations"],
    trains="mllr",
)
def adapt_mllr(
    work: WorkDir, options: MllrOptions, features: FeatureOptions, fmllr: FmllrOptions, learn_pronunciations: bool
) -> Figures:
    assert options.model
    source = Model(options.model)
    work.watch(options.model.iterdir())
    if settings := [
        f"--set features.{name}={value}" for name, value in source.features if value != getattr(features, name)
    ]:
        raise UserError(f"{options.model} was trained on other features. Add: {' '.join(settings)}")
    data, acoustic = training_set(work), source.recognizer.acoustic
    if not isinstance(acoustic, AcousticModel):
        raise UserError(f"{options.model} is a neural model, and MLLR adapts GMMs.")
    lexicon = work.with_more_words(data.lexicon)
    graphs: dict[Unit, Graph] = {}
    if not options.supervised:
        graphs["words"] = acoustic.graph("words", lexicon, work.lm("words"), 0)
    recognizer = Recognizer(acoustic, lexicon, graphs, source.recognizer.options, fmllr)
    state = adapt_to_corpus(recognizer, data, work.speech("train"), options)
    return keep(work, data, state, learn_pronunciations and options.supervised)


if __name__ == "__main__":
    run_step(__file__)
