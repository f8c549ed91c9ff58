"""Forced alignments: the phones of each utterance, and how long each of their states lasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of, ranges
from dasr.core.stored import Stored
from dasr.lang.lexicon import FIRST_SPEECH_PHONE, SILENCE_PHONE, Lexicon
from dasr.search.hmm import ALONE, PHONE, Hmms, topology
from dasr.search.transcript_graph import NO_ENTRY, positions_in_words

UNALIGNED = -1


@dataclass(frozen=True, eq=False)
class Alignments(Stored):
    """An utterance that could not be aligned has no phones."""

    counts: IntArray  # by utterance: its phones
    scores: FloatArray  # by utterance: its path's score
    contexts: IntArray  # (phones, 4)
    entries: IntArray  # by phone: its lexicon entry, or NO_ENTRY for optional silence
    durations: IntArray  # (phones, states), in frames; 0 where a phone lacks the state

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].arrays()})

    @cached_property
    def offsets(self) -> IntArray:
        return offsets_of(self.counts)

    def __getitem__(self, chosen: slice | IntArray) -> Self:
        rows = ranges(self.offsets[:-1][chosen], self.counts[chosen])
        by_phone = self.contexts[rows], self.entries[rows], self.durations[rows]
        return type(self)(self.counts[chosen], self.scores[chosen], *by_phone)

    def phones(self) -> list[IntArray]:
        return np.split(self.contexts[:, PHONE], self.offsets[1:-1])

    def by_frame(self, values: IntArray, lengths: IntArray) -> IntArray:
        """Spreads (phones, states) values over the frames of utterances of these lengths, or else UNALIGNED."""
        frames = np.full(lengths.sum(), UNALIGNED, np.int32)
        frames[np.repeat(self.counts > 0, lengths)] = np.repeat(values.ravel(), self.durations.ravel())
        return frames

    def frame_pdfs(self, hmms: Hmms, lengths: IntArray) -> IntArray:
        return self.by_frame(hmms.pdfs(self.contexts), lengths)

    def speech_pdfs(self, hmms: Hmms, lengths: IntArray) -> IntArray:
        """As `frame_pdfs`, with silence and noise UNALIGNED."""
        speech = self.contexts[:, [PHONE]] >= FIRST_SPEECH_PHONE
        return self.by_frame(np.where(speech, hmms.pdfs(self.contexts), UNALIGNED), lengths)


def align_equally(transcripts: Sequence[IntArray], lengths: IntArray, lexicon: Lexicon) -> Alignments:
    """The flat start: first pronunciations between two silences, with every state as long as the next."""
    parts, states = [], topology(lexicon.phones)
    for words, frames in zip(transcripts, lengths, strict=True):
        entries = lexicon.entry_offsets[words]
        sizes = lexicon.phone_offsets[entries + 1] - lexicon.phone_offsets[entries]
        phones = np.pad(lexicon.phones_of(entries), 2, constant_values=SILENCE_PHONE)
        positions = np.pad(positions_in_words(sizes), 1, constant_values=ALONE)
        contexts = np.column_stack([phones[1:-1], positions, phones[:-2], phones[2:]]).astype(np.int32)
        present = states[contexts[:, PHONE]]
        durations = np.zeros(present.shape, np.int32)
        durations[present] = np.diff(np.linspace(0, frames, present.sum() + 1).round())
        count = len(contexts) if durations[present].all() else 0
        owners = np.pad(np.repeat(entries, sizes), 1, constant_values=NO_ENTRY).astype(np.int32)
        parts.append(Alignments(np.array([count]), np.zeros(1), contexts[:count], owners[:count], durations[:count]))
    return Alignments.join(parts)
