"""What the decoder asks of an acoustic model, be it GMMs, a hybrid network or a CTC model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray
from dasr.core.device import Device
from dasr.core.stored import Stored
from dasr.features.mfcc import FRAME_SHIFT
from dasr.features.speech import Speech
from dasr.lang.grammar_model import WordModel
from dasr.lang.lexicon import Lexicon
from dasr.search.alignment import Alignments
from dasr.search.graph import Graph
from dasr.search.hmm import STATES

Unit = Literal["words", "phones"]
UNITS: tuple[Unit, ...] = get_args(Unit)
Scores = dict[Unit, FloatArray]  # one utterance's log-likelihoods, as (frames, pdfs)


@dataclass(frozen=True, eq=False)
class SpeakerTransforms(Stored):
    """An affine map of each speaker's features, as [A b]. A speaker with too little speech keeps the identity."""

    matrices: FloatArray
    adapted: BoolArray

    @classmethod
    def of(cls, matrices: Sequence[FloatArray | None], size: int) -> "SpeakerTransforms":
        filled = [np.eye(size, size + 1) if matrix is None else matrix for matrix in matrices]
        adapted = np.array([matrix is not None for matrix in matrices], bool)
        return cls(np.array(filled, np.float32).reshape(-1, size, size + 1), adapted)

    def of_speaker(self, speaker: int) -> FloatArray | None:
        return self.matrices[speaker] if self.adapted[speaker] else None


class Acoustic(ABC):
    kind = "gmm"
    frame_shift = FRAME_SHIFT
    states = STATES  # of a phone, in the transition ids
    units = UNITS  # that it can decode
    sharpness = 1.0  # multiplies the acoustic scales of the options, which suit GMMs
    batch_frames = 1  # that it would rather score at once

    @abstractmethod
    def scores(
        self, speech: Speech, units: Collection[Unit], transforms: SpeakerTransforms | None, device: Device
    ) -> list[Scores]: ...

    @abstractmethod
    def graph(self, unit: Unit, lexicon: Lexicon, lm: WordModel, phone_silence: float) -> Graph: ...

    @abstractmethod
    def align_speech(
        self, speech: Speech, words: Sequence[IntArray], lexicon: Lexicon, transforms: SpeakerTransforms | None
    ) -> Alignments:
        """Of one speaker's utterances. Durations are in frames of the cepstra."""

    def id_names(self, unit: Unit, lexicon: Lexicon) -> Sequence[str]:
        """The phones that the transition ids of this unit's lattices count."""
        return lexicon.phones
