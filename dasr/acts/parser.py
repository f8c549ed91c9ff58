"""The default parser: textblob's English tagger and chunker, and jieba's Mandarin tags. Neither needs a download."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

from dasr.acts.sentences import FILLER, Sentence, is_class
from dasr.lang import mandarin
from dasr.lang.text import has_han

# Gives each token's (phrase, tag): the A and B of its rule A -> B -> token.
Parser = Callable[[Sentence], Sequence[tuple[str, str]]]

_LOADING = threading.Lock()

# By the first letter of jieba's tag.
MANDARIN_PHRASES = (
    dict.fromkeys("nrsfjbg", "NP")
    | dict.fromkeys("mq", "QP")
    | dict.fromkeys("az", "ADJP")
    | {"v": "VP", "d": "ADVP", "p": "PP", "t": "TP"}
)


def parse(sentence: Sentence) -> Sequence[tuple[str, str]]:
    mandarin_words = any(has_han(token) and not is_class(token) for token in sentence)
    return parse_mandarin(sentence) if mandarin_words else parse_english(sentence)


def parse_english(sentence: Sentence) -> Sequence[tuple[str, str]]:
    """Fillers and entity classes are proper nouns, as in the paper's table 2. Outside any chunk the phrase is O."""
    return _chunked(tuple(map(_tag, sentence)))


def parse_mandarin(sentence: Sentence) -> Sequence[tuple[str, str]]:
    """Modifiers join the noun phrase after them, adverbs their verb or adjective, and particles the phrase before."""
    tags = ["nz" if token == FILLER or is_class(token) else mandarin.tag(token) for token in sentence]
    phrases = [MANDARIN_PHRASES.get(tag[0], "O") for tag in tags]
    for i in range(len(tags) - 2, -1, -1):
        modifies_noun = phrases[i + 1] == "NP" and (phrases[i] in ("QP", "ADJP") or tags[i] == "uj")
        if modifies_noun or (phrases[i] == "ADVP" and phrases[i + 1] in ("VP", "ADJP")):
            phrases[i] = phrases[i + 1]
    for i in range(1, len(tags)):
        if tags[i][0] == "u" and phrases[i] == "O":
            phrases[i] = phrases[i - 1]
    return list(zip(phrases, tags, strict=True))


def _textblob() -> Any:
    with _LOADING:
        return _load_textblob()


@cache
def _load_textblob() -> Any:
    """Its English parser needs none of nltk, which takes over a second to import. So the package's own module,
    which would import that, is passed over; and it is then forgotten, so that anyone else gets it whole."""
    if "textblob" in sys.modules or not (spec := find_spec("textblob")):
        return import_module("textblob.en").parser
    sys.modules["textblob"] = module_from_spec(spec)
    try:
        return import_module("textblob.en").parser
    finally:
        for name in [name for name in sys.modules.copy() if name.partition(".")[0] == "textblob"]:
            del sys.modules[name]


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
