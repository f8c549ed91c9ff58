"""Emotions of audio files, from a finished model."""

from pathlib import Path

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.corpus.audio import Source, read_span
from dasr.emotion.model import DESCRIPTION, ENCODER, EmotionFeatures, EmotionModel, Feeling
from dasr.emotion.prosody import RATE
from dasr.pipeline.hardware import choose_device

FOLDER = "emotion"


class Emotions:
    """A model folder's emotion model."""

    def __init__(self, folder: Path | str, device: str = "cpu") -> None:
        self.folder = Path(folder, FOLDER)
        if not (self.folder / DESCRIPTION).is_file():
            inner = Path(folder, "model")
            hint = f"Did you mean {inner}?" if inner.is_dir() else "Stage 11 trains one where a corpus has emotions."
            raise UserError(f"{folder} has no emotion model. {hint}")
        self.model = EmotionModel.load(self.folder)
        self.features = EmotionFeatures(self.folder / ENCODER, choose_device(device, None, neural=True)[0].name)

    def of_file(self, path: Path | str) -> Feeling:
        with Source(str(path)).open() as file:
            return self.of_samples(read_span(file, RATE, 0, None, None))

    def of_samples(self, samples: FloatArray) -> Feeling:
        """At 16 kHz."""
        return self.model.feelings(self.features(samples)[None])[0]
