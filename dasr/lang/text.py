"""How transcripts, lexicons and hypotheses are brought to the same words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

BEGIN, END, EPSILON, UNKNOWN = "<s>", "</s>", "<eps>", "<unk>"

_TOKEN = re.compile(r"\[[^\[\]]*\]|\S+")
_MARK = re.compile(r"\[.*\]|<.*>|\{.*\}|\+\+.*\+\+|%[a-z]+|\w+-|!sil", re.IGNORECASE)
_HAN = re.compile("[\u3400-\u9fff]")


def has_han(text: str) -> bool:
    """Whether it holds a Chinese character."""
    return not text.isascii() and _HAN.search(text) is not None


def mostly_han(texts: Collection[str]) -> bool:
    return sum(map(has_han, texts)) > len(texts) / 2


def is_mark(word: str) -> bool:
    """Noises, hesitations, unknown and cut-off words: `[noise]`, `%hesitation`, `<unk>`, `wor-`. None is scored."""
    return _MARK.fullmatch(word) is not None


def tokens(text: str) -> list[str]:
    if "[" not in text and "<" not in text:
        return text.split()
    found = ("_".join(token.split()) for token in _TOKEN.findall(text))
    return [token for token in found if token.lower() not in (BEGIN, END, EPSILON)]


def bare(token: str) -> str:
    """Without the punctuation around it. Marks keep their brackets."""
    token = unicodedata.normalize("NFC", token).replace("\u2019", "'")
    if token.isalnum() or is_mark(token):
        return token
    unquoted = token.strip('.,;:!?"')
    if is_mark(unquoted):
        return unquoted
    return token.strip("".join(c for c in token if unicodedata.category(c).startswith("P")))


def fold(token: str) -> str:
    """What two spellings of one word have in common."""
    return bare(token).casefold()


def scored_words(words: Iterable[str]) -> list[str]:
    return [word for word in map(fold, words) if word and not is_mark(word)]


class Speller:
    """Finds a token among known words: as it stands, or else regardless of case and punctuation."""

    def __init__(self, words: Iterable[str]) -> None:
        self._exact = dict.fromkeys(words)
        self._folded: dict[str, str] = {}
        for word in sorted(self._exact, key=len):  # of "a." and "a", the bare one wins
            self._folded.setdefault(fold(word), word)
        self._folded.pop("", None)

    @classmethod
    def by_frequency(cls, words: Iterable[str]) -> "Speller":
        """Knows each word by its commonest bare spelling alone."""
        spellings: dict[str, str] = {}
        for word, _ in Counter(map(bare, words)).most_common():
            spellings.setdefault(word.casefold(), word)
        return cls(word for word in spellings.values() if word)

    def find(self, token: str) -> str | None:
        return token if token in self._exact else self._folded.get(fold(token))

    def knows(self, token: str) -> bool:
        return self.find(token) is not None

    def words(self, text: str) -> list[str]:
        """The words of a transcript; unknown ones are left bare."""
        return [word for token in tokens(text) if (word := self.find(token) or bare(token))]
