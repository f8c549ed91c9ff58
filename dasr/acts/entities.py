"""Entity classes, and their mentions in a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dasr.lang.text import has_han


class Mention(NamedTuple):
    start: int
    end: int
    entity_class: str
    phrase: str  # as its class lists it


class Entities:
    """Finds listed phrases in any letter case, and Chinese ones however they are cut into words.

    A phrase listed in two classes belongs to the first.
    """

    def __init__(self, classes: Mapping[str, Sequence[str]]) -> None:
        listed = [(name, phrase) for name, phrases in classes.items() for phrase in phrases if phrase.strip()]
        self._gap = "" if any(has_han(phrase) for _, phrase in listed) else " "
        self._phrases = {self._gap.join(lower_case(phrase.split())): (name, phrase) for name, phrase in listed[::-1]}
        self._prefixes = {key[:end] for key in self._phrases for end in range(1, len(key) + 1)}

    def mentions(self, words: Sequence[str]) -> Iterator[Mention]:
        """Left to right, the longest phrase at each place, without overlaps."""
        words, free = lower_case(words), 0
        for start, text in enumerate(words):
            longest, end = None, start + 1
            while start >= free and text in self._prefixes:
                if text in self._phrases:
                    longest = Mention(start, end, *self._phrases[text])
                if end == len(words):
                    break
                text, end = text + self._gap + words[end], end + 1
            if longest:
                yield longest
                free = longest.end


def lower_case(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(str.lower, words))
