"""A hybrid model: a network gives the likelihoods of a GMM model's states."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from dasr.acoustic.interface import Scores, SpeakerTransforms, Unit
from dasr.acoustic.model import AcousticModel
from dasr.core.arrays import IntArray
from dasr.core.device import Device
from dasr.core.stored import load_arrays
from dasr.features.speech import Speech
from dasr.lang.grammar_model import WordModel
from dasr.lang.lexicon import Lexicon
from dasr.neural.model import NeuralModel
from dasr.search.alignment import Alignments
from dasr.search.graph import Graph

GMMS, PRIORS = "gmms.npz", "priors.npz"


class HybridModel(NeuralModel):
    """The GMMs lend their tree, and make its forced alignments."""

    kind, sharpness = "hybrid", 2.0

    def __init__(self, folder: Path, device: str, sample_rate: int) -> None:
        super().__init__(folder, device, sample_rate)
        self.gmms = AcousticModel.load(folder / GMMS)
        self._priors = load_arrays(folder / PRIORS)["log_priors"].astype(np.float32)

    def scores(
        self, speech: Speech, units: Collection[Unit], transforms: SpeakerTransforms | None, device: Device
    ) -> list[Scores]:
        return [dict.fromkeys(units, own["pdfs"] - self._priors) for own in self.network(speech, ["pdfs"])]

    def graph(self, unit: Unit, lexicon: Lexicon, lm: WordModel, phone_silence: float) -> Graph:
        return self.gmms.graph(unit, lexicon, lm, phone_silence)

    def align_speech(
        self, speech: Speech, words: Sequence[IntArray], lexicon: Lexicon, transforms: SpeakerTransforms | None
    ) -> Alignments:
        return self.gmms.align_speech(speech, words, lexicon, None)
