"""Train speaker-adaptively, with fMLLR."""

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.ladder import SatOptions, train_sat
from dasr.cli import run_step
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import TRAINING_DATA, keep, trained, training_set
from dasr.pipeline.work import WorkDir


@stage(
    6,
    reads=[*TRAINING_DATA, "exp/tri2/model"],
    writes=["exp/tri3/model"],
    options=["tri3", "fmllr", "train.learn_pronunciations"],
    trains="tri3",
    resumes=True,
)
def train_tri3(work: WorkDir, options: SatOptions, fmllr: FmllrOptions, learn_pronunciations: bool) -> Figures:
    data = training_set(work, "tri2")
    return keep(
        work, data, train_sat(data, trained(work, "tri2"), options, fmllr, work.checkpoint), learn_pronunciations
    )


if __name__ == "__main__":
    run_step(__file__)
