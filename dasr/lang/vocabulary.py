"""Choosing a recogniser's words, and finding a pronunciation for each."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

from dasr.lang.dictionary import NOISE, SILENCE, Dictionary, Pronunciation
from dasr.lang.g2p import Guesser
from dasr.lang.lexicon import Lexicon, phone_set
from dasr.lang.mandarin import is_pinyin, pinyin_dictionary
from dasr.lang.text import Speller, has_han, is_mark

SILENT_MARKS = {"!sil", "<sil>", "[silence]", "[sil]"}


class Pronouncer:
    """Looks words up regardless of case and punctuation, and guesses the rest."""

    def __init__(self, dictionary: Dictionary, guess: bool = True) -> None:
        self.dictionary, self.guess = dictionary, guess
        self.speller = Speller(dictionary)
        self._spelled: dict[str, Pronunciation] = {}

    @cached_property
    def _reads_pinyin(self) -> bool:
        return any(map(has_han, self.dictionary)) and is_pinyin(phone_set(self.dictionary))

    @cached_property
    def _guesser(self) -> Guesser:
        return Guesser({word: variants for word, variants in self.dictionary.items() if not is_mark(word)})

    def lacks(self, word: str) -> bool:
        return self._look_up(word) is None

    def _look_up(self, word: str) -> list[Pronunciation] | None:
        if found := self.speller.find(word):
            return self.dictionary[found]
        if is_mark(word):
            return [(SILENCE if word.lower() in SILENT_MARKS else NOISE,)]
        parts = [self.speller.find(part) for part in word.split("-")]
        if self._reads_pinyin and (read := pinyin_dictionary([word])):
            return read[word]
        if all(parts):
            return [
                tuple(phone for part in parts if part for phone in self.dictionary[part][0] if phone != SILENCE)
                or (SILENCE,)
            ]
        return None

    def pronounce(self, words: Iterable[str]) -> Dictionary:
        """A word that cannot be guessed is noise."""
        found = {word: self._look_up(word) for word in words}
        unknown = [word for word, variants in found.items() if variants is None]
        guesses = dict(zip(unknown, self._guesser.guess(unknown), strict=True)) if unknown and self.guess else {}
        return {word: variants or [guesses.get(word) or (NOISE,)] for word, variants in found.items()}

    def spell(self, sentences: Sequence[Sequence[str]]) -> list[Pronunciation]:
        """Each sentence's phones, by its words' first pronunciations, without silence or noise."""
        new = sorted({word for words in sentences for word in words} - self._spelled.keys())
        for word, variants in self.pronounce(new).items():
            self._spelled[word] = tuple(phone for phone in variants[0] if phone not in (SILENCE, NOISE))
        return [tuple(chain.from_iterable(map(self._spelled.__getitem__, words))) for words in sentences]

    def lacking(self, lexicon: Lexicon, texts: Iterable[str]) -> Lexicon:
        """The words of `texts` that `lexicon` lacks."""
        spoken = {word for text in texts for word in lexicon.speller.words(text)}
        return Lexicon.build(self.pronounce(sorted(spoken - lexicon.ids.keys())), lexicon.phones)

    def extend(self, lexicon: Lexicon, texts: Sequence[str]) -> Lexicon:
        return lexicon.followed_by(self.lacking(lexicon, texts))


def letter_dictionary(words: Iterable[str]) -> Dictionary:
    """Spelling as pronunciation, for a language with no dictionary."""
    spelled = {word: tuple(letter for letter in word.casefold() if letter.isalnum()) for word in words}
    return {word: [letters] for word, letters in spelled.items() if letters and not is_mark(word)}
