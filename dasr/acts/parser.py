"""The default parser: textblob's bundled English tagger and chunker, which need no download."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from dasr.acts.sentences import FILLER, Sentence, is_class

# Gives each token's (phrase, tag): the A and B of its rule A -> B -> token.
Parser = Callable[[Sentence], Sequence[tuple[str, str]]]


def parse_english(sentence: Sentence) -> Sequence[tuple[str, str]]:
    """Fillers and entity classes are proper nouns, as in the paper's table 2. Outside any chunk the phrase is O."""
    return _chunked(tuple(map(_tag, sentence)))


@cache
def _textblob() -> Any:
    from textblob.en import parser  # late, because it brings in all of nltk

    return parser


@lru_cache(maxsize=1 << 16)
def _tag(token: str) -> str:
    """The tagger looks at a word and its suffix alone, so tags can be cached by word."""
    if token == FILLER or is_class(token):
        return "NNP"
    return _textblob().find_tags(["I" if token == "i" else token])[0][1]


@lru_cache(maxsize=1 << 16)
def _chunked(tags: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """The chunker looks at tags alone, and far fewer tag sequences occur than sentences."""
    chunks = _textblob().find_chunks([["", tag] for tag in tags])
    return tuple((chunk.rpartition("-")[2], tag) for _, tag, chunk, *_ in chunks)
