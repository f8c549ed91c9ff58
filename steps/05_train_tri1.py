"""Train cross-word triphones, tied by a decision tree."""

from dasr.acoustic.ladder import TriOptions, train_triphones
from dasr.cli import run_step
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import TRAINING_DATA, keep, trained, training_set
from dasr.pipeline.work import WorkDir


@stage(
    5,
    reads=[*TRAINING_DATA, "exp/mono/model"],
    writes=["exp/tri1/model"],
    options=["tri1", "train.learn_pronunciations"],
    trains="tri1",
    resumes=True,
)
def train_tri1(work: WorkDir, options: TriOptions, learn_pronunciations: bool) -> Figures:
    data = training_set(work, "mono")
    return keep(
        work, data, train_triphones(data, trained(work, "mono"), options, work.checkpoint), learn_pronunciations
    )


if __name__ == "__main__":
    run_step(__file__)
