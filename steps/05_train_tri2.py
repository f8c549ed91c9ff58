"""Train triphones on LDA+MLLT features."""

from dasr.acoustic.ladder import LdaOptions, train_lda_mllt
from dasr.cli import run_step
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import TRAINING_DATA, keep, trained, training_set
from dasr.pipeline.work import WorkDir


@stage(
    5,
    reads=[*TRAINING_DATA, "exp/tri1/model"],
    writes=["exp/tri2/model"],
    options=["tri2", "train.learn_pronunciations"],
    trains="tri2",
    resumes=True,
)
def train_tri2(work: WorkDir, options: LdaOptions, learn_pronunciations: bool) -> Figures:
    data = training_set(work, "tri1")
    return keep(work, data, train_lda_mllt(data, trained(work, "tri1"), options, work.checkpoint), learn_pronunciations)


if __name__ == "__main__":
    run_step(__file__)
