"""Entity classes, and their mentions in a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple


class Mention(NamedTuple):
    start: int
    end: int
    entity_class: str
    phrase: str  # as its class lists it


class Entities:
    """Finds listed phrases in any letter case. A phrase listed in two classes belongs to the first."""

    def __init__(self, classes: Mapping[str, Sequence[str]]) -> None:
        self._phrases: dict[tuple[str, ...], tuple[str, str]] = {}
        for name, phrases in classes.items():
            for phrase in phrases:
                self._phrases.setdefault(lower_case(phrase.split()), (name, phrase))
        self._longest: dict[str, int] = {}  # words in the longest phrase that starts with a word
        for words in sorted(filter(None, self._phrases), key=len):
            self._longest[words[0]] = len(words)

    def mentions(self, words: Sequence[str]) -> Iterator[Mention]:
        """Left to right, the longest phrase at each place, without overlaps."""
        words = lower_case(words)
        free = 0
        for start, word in enumerate(words):
            if start < free:
                continue
            for end in range(min(start + self._longest.get(word, 0), len(words)), start, -1):
                if found := self._phrases.get(words[start:end]):
                    yield Mention(start, end, *found)
                    free = end
                    break


def lower_case(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word.lower() for word in words)
