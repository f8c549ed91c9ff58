"""Train the emotion models, and classify every utterance."""

from pathlib import Path

from dasr.cli import run_step
from dasr.emotion.options import EmotionOptions
from dasr.pipeline.step import Figures, NotNeeded, stage
from dasr.pipeline.work import WorkDir, has_audio


@stage(11, reads=["data/manifests"], writes=["export", "model/emotion"], options=["emotion"])
def detect_emotions(work: WorkDir, options: EmotionOptions) -> Figures:
    if not (has_audio(work.root) and work.corpus["sets"]["train"].get("emotions")):
        raise NotNeeded("the corpus has no speech with emotions")
    from dasr.pipeline.emotion_study import study_emotions  # librosa and torch take seconds to import

    work.watch(Path(options.encoder).absolute().glob("*") if options.encoder else ())
    return {"emotion": study_emotions(work, options)}


if __name__ == "__main__":
    run_step(__file__)
