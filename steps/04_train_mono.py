"""Train monophones from a flat start."""

from dasr.acoustic.ladder import MonoOptions, train_monophones
from dasr.cli import run_step
from dasr.features.front_end import FrontEnd
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import TRAINING_DATA, keep, training_set
from dasr.pipeline.work import WorkDir


@stage(
    4,
    reads=TRAINING_DATA,
    writes=["exp/mono/model"],
    options=["mono", "features.mean_prior_frames", "train.learn_pronunciations"],
    trains="mono",
    resumes=True,
)
def train_mono(work: WorkDir, options: MonoOptions, prior_frames: float, learn_pronunciations: bool) -> Figures:
    data = training_set(work)
    front_end = FrontEnd.with_deltas(data.cepstra, prior_frames)
    return keep(work, data, train_monophones(data, front_end, options, work.checkpoint), learn_pronunciations)


if __name__ == "__main__":
    run_step(__file__)
