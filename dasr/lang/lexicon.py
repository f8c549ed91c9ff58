"""The words that a recogniser knows, with their pronunciations, in flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, gather, offsets_of
from dasr.core.stored import Stored
from dasr.lang.dictionary import NOISE, SILENCE, Dictionary
from dasr.lang.mandarin import FINALS, INITIALS, is_pinyin
from dasr.lang.text import EPSILON, Speller

SILENCE_PHONE, NOISE_PHONE, FIRST_SPEECH_PHONE = range(3)


def phone_set(dictionary: Dictionary) -> list[str]:
    used = {phone for variants in dictionary.values() for pronunciation in variants for phone in pronunciation}
    if is_pinyin(used):  # any word can be read, and may need any unit
        used = {*INITIALS, *FINALS}
    return [SILENCE, NOISE, *sorted(used - {SILENCE, NOISE})]


@dataclass(frozen=True, eq=False)
class Lexicon(Stored):
    """Word 0 is epsilon. An entry is one pronunciation of one word; a word's entries are adjacent."""

    words: list[str]
    phones: list[str]
    entry_offsets: IntArray  # by word
    phone_offsets: IntArray  # by entry
    entry_phones: IntArray
    probabilities: FloatArray  # by entry; 1 for a word's likeliest
    silence_after: FloatArray  # by entry: the probability that silence follows
    silence_first: float  # the probability that an utterance opens with silence

    @classmethod
    def build(cls, dictionary: Dictionary, phones: list[str], silence: float = 0.5) -> Self:
        """Words keep the dictionary's order."""
        ids = {phone: index for index, phone in enumerate(phones)}
        entries = [pronunciation for variants in dictionary.values() for pronunciation in variants]
        return cls(
            words=[EPSILON, *dictionary],
            phones=phones,
            entry_offsets=offsets_of([0, *map(len, dictionary.values())]),
            phone_offsets=offsets_of([len(entry) for entry in entries]),
            entry_phones=np.array([ids[phone] for entry in entries for phone in entry], np.int64),
            probabilities=np.ones(len(entries)),
            silence_after=np.full(len(entries), silence),
            silence_first=0.5,
        )

    @classmethod
    def of_noise(cls, word: str, phones: list[str]) -> Self:
        return cls.build({word: [(NOISE,)]}, phones)

    def followed_by(self, more: Self) -> Self:
        """`more` has other words, and the same phones."""
        return replace(
            self,
            words=self.words + more.words[1:],
            entry_offsets=offsets_of(np.append(np.diff(self.entry_offsets), np.diff(more.entry_offsets[1:]))),
            phone_offsets=offsets_of(np.append(np.diff(self.phone_offsets), np.diff(more.phone_offsets))),
            entry_phones=np.append(self.entry_phones, more.entry_phones),
            probabilities=np.append(self.probabilities, more.probabilities),
            silence_after=np.append(self.silence_after, more.silence_after),
        )

    def of_phones(self, silence: float) -> Self:
        """The lexicon whose words are this one's speech phones. Phone `p` is word `p - 1`."""
        return self.build({phone: [(phone,)] for phone in self.phones[FIRST_SPEECH_PHONE:]}, self.phones, silence)

    def symbols(self, unit: str) -> list[str]:
        """The labels of "words" or "phones" lattices."""
        return self.words if unit == "words" else [EPSILON, *self.phones[FIRST_SPEECH_PHONE:]]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.words[1:])

    @cached_property
    def entry_words(self) -> IntArray:
        return np.repeat(np.arange(len(self.words)), np.diff(self.entry_offsets))

    def encode(self, text: str) -> IntArray:
        """Every word must be in the lexicon."""
        return np.array([self.ids[word] for word in self.speller.words(text)], np.int64)

    def phones_of(self, entries: IntArray) -> IntArray:
        starts = self.phone_offsets[entries]
        return gather(self.entry_phones, starts, self.phone_offsets[entries + 1] - starts)

    def spell(self, words: IntArray) -> IntArray:
        """The first pronunciations of the words, as words of `of_phones`."""
        return phone_words(self.phones_of(self.entry_offsets[words]))


def phone_words(phones: IntArray) -> IntArray:
    """Speech phones as words of `Lexicon.of_phones`. Silence and noise go."""
    return phones[phones >= FIRST_SPEECH_PHONE] - 1
