"""Emotions of audio files, from a finished model."""

from pathlib import Path

from dasr.core.arrays import FloatArray
from dasr.core.errors import not_a_model
from dasr.corpus.audio import Source
from dasr.emotion.model import DESCRIPTION, ENCODER, LONGEST_SECONDS, EmotionFeatures, EmotionModel, Feeling
from dasr.emotion.prosody import RATE
from dasr.pipeline.hardware import choose_device

FOLDER = "emotion"


class Emotions:
    """A model folder's emotion model."""

    def __init__(self, folder: Path | str, device: str = "cpu") -> None:
        self.folder = Path(folder, FOLDER)
        if not (self.folder / DESCRIPTION).is_file():
            raise not_a_model(folder, "has no emotion model", "Stage 11 trains one where a corpus has emotions.")
        self.model = EmotionModel.load(self.folder)
        self.features = EmotionFeatures(self.folder / ENCODER, choose_device(device, None, neural=True)[0].name)

    def of_file(self, path: Path | str) -> Feeling:
        return self.of_samples(Source(str(path)).read(RATE, end=LONGEST_SECONDS))

    def of_samples(self, samples: FloatArray) -> Feeling:
        """At 16 kHz."""
        return self.model.feelings(self.features(samples)[None])[0]
