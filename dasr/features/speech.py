"""Utterances as any acoustic model may want them: their cepstra, and a way to their samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dasr.core.arrays import FloatArray, IntArray
from dasr.core.shared import Shared
from dasr.corpus.utterance import Utterance
from dasr.features.cepstra import Cepstra

Clip = Callable[[int], FloatArray]  # from a rate to samples


@dataclass(frozen=True, eq=False)
class Speech(Cepstra, Shared):
    clips: NDArray[np.object_]

    @classmethod
    def join(cls, cepstra: Cepstra, clips: Sequence[Clip]) -> Self:
        return cls(*(getattr(cepstra, field.name) for field in fields(Cepstra)), np.array(clips, object))  # type: ignore[call-arg]

    @classmethod
    def read(cls, cepstra: Cepstra, utterances: Sequence[Utterance]) -> Self:
        return cls.join(cepstra, [partial(read_samples, utterance) for utterance in utterances])

    def __getitem__(self, chosen: slice | IntArray) -> Self:
        return replace(super().__getitem__(chosen), clips=self.clips[chosen])

    def samples(self, index: int, rate: int) -> FloatArray:
        """Empty for an utterance without frames, whose audio may be unreadable."""
        return self.clips[index](rate) if self.lengths[index] else np.empty(0, np.float32)

    def energy(self, index: int) -> FloatArray:
        return self.frames[self.starts[index] : self.starts[index] + self.lengths[index], 0]


def read_samples(utterance: Utterance, rate: int) -> FloatArray:
    return utterance.audio.read(rate, utterance.start, utterance.end, utterance.channel)
