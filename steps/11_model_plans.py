"""Train and cross-validate the shared-plan models."""

from pathlib import Path

from dasr.acts.options import ActOptions
from dasr.cli import run_step
from dasr.dialogue.options import PlanOptions
from dasr.pipeline.step import Figures, NotNeeded, stage
from dasr.pipeline.turns import TURN_DATA, corpus_turns
from dasr.pipeline.work import WorkDir


@stage(11, reads=TURN_DATA, writes=["export"], options=["plan", "acts", "lexicon.path", "corpus.acoustic_scale"])
def model_plans(
    work: WorkDir, options: PlanOptions, acts: ActOptions, lexicon: Path | None, acoustic_scale: float | None
) -> Figures:
    if not options.system:
        raise NotNeeded("plan.system names no role")
    from dasr.pipeline.plan_study import PlanStudy  # scikit-learn takes a second to import

    return {"plan": PlanStudy(work, corpus_turns(work, options.hypotheses, lexicon, acoustic_scale), options).run(acts)}


if __name__ == "__main__":
    run_step(__file__)
