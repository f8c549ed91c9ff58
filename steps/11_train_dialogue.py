"""Train the dialogue manager on a simulated user."""

import shutil
from pathlib import Path

from dasr.acts.options import ActOptions
from dasr.cli import run_step
from dasr.core.errors import UserError
from dasr.core.files import read_json
from dasr.dialogue.options import DialogueOptions
from dasr.pipeline.step import Figures, NotNeeded, stage
from dasr.pipeline.turns import TURN_DATA, corpus_turns
from dasr.pipeline.work import WorkDir

EMOTION = "emotion/emotion.json"


@stage(
    11,
    reads=[*TURN_DATA, "model/model.json", "model/acts", "model/emotion"],
    writes=["model/dialogue"],
    options=["dialogue", "acts", "lexicon.path", "corpus.acoustic_scale"],
)
def train_dialogue(
    work: WorkDir, options: DialogueOptions, acts: ActOptions, lexicon: Path | None, acoustic_scale: float | None
) -> Figures:
    if not options.domain:
        raise NotNeeded("the recipe has no domain")
    if not work.input("model/acts/acts.json").exists():
        raise NotNeeded("there are no trained detectors")
    from dasr.pipeline.dialogue_study import DialogueStudy  # scikit-learn takes a second to import

    model, folder = work.input("model/acts").parent, work.output("model/dialogue")
    work.watch([options.domain])
    if other := options.emotion_model:
        if not (other / EMOTION).exists():
            raise UserError(f"dialogue.emotion_model: {other} is not a model folder with an emotion model.")
        work.watch([other / EMOTION])
        shutil.copytree(other / "emotion", folder / "emotion")
    described = (other or model) / EMOTION
    measured = read_json(described)["confusions"] if described.exists() else None
    corpus = corpus_turns(work, acts.hypotheses, lexicon, acoustic_scale)
    study = DialogueStudy(model, corpus, options, measured or options.emotion_confusions, work.executor.jobs)
    return {"dialogue": study.run(folder, acts)}


if __name__ == "__main__":
    run_step(__file__)
