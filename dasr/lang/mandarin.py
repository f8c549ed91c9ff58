"""Mandarin text: words and tags from jieba, and initials and finals from pypinyin. Both load on first use."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from dasr.lang.dictionary import NOISE, SILENCE, Dictionary
from dasr.lang.text import bare, has_han

INITIALS = "b p m f d t n l g k h j q x zh ch sh r z c s".split()  # noqa: SIM905
# Without tones. "v" is the umlauted u; "ii" and "iii" are the vowels of zi and zhi.
FINALS = (  # noqa: SIM905
    "a o e ai ei ao ou an en ang eng ong er i ia ie iao iou ian in iang ing iong ii iii "
    "u ua uo uai uei uan uen uang ueng v ve van vn"
).split()
DIGITS, POWERS = "零一二三四五六七八九", ("", "十", "百", "千", "万")
_NUMBER = re.compile(r"([0-9]+)(?:\.([0-9]+))?")


@cache
def _jieba() -> Any:
    import jieba

    # Its own start-up would share a cache in the system's temporary folder with other users.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


@cache
def _tags() -> dict[str, str]:
    import jieba

    with jieba.get_dict_file() as file:
        return {word: tag for word, _, tag in map(str.split, file.read().decode().splitlines())}


def segmented(text: str) -> str:
    """Chinese text with spaces between its words, and no punctuation. Other text stays as it is."""
    if not has_han(text):
        return text
    return " ".join(word for token in _jieba().cut(text) if (word := bare(token.strip())))


def tag(word: str) -> str:
    """Its commonest part of speech. An unknown word is a number or a noun."""
    return _tags().get(word) or ("m" if _NUMBER.match(word) else "n")


def syllables(word: str) -> list[str]:
    """Pinyin with tone numbers. Numbers are read out; other characters that are not Chinese are passed over."""
    from pypinyin import Style, lazy_pinyin

    return lazy_pinyin(_NUMBER.sub(_read_number, word), Style.TONE3, errors="ignore", neutral_tone_with_five=True)


def _read_number(match: re.Match[str]) -> str:
    whole, digits = match[1], str.maketrans("0123456789", DIGITS)
    if len(whole) > len(POWERS) or whole.startswith("0"):
        spoken = whole.translate(digits)
    else:
        places = zip(whole.translate(digits), POWERS[len(whole) - 1 :: -1], strict=True)
        spoken = "".join(digit if digit == DIGITS[0] else digit + power for digit, power in places)
        spoken = re.sub("^一十", "十", re.sub("零+", "零", spoken).rstrip("零"))
    return spoken + (f"点{match[2].translate(digits)}" if match[2] else "")


@lru_cache(maxsize=4096)
def _units(syllable: str) -> tuple[str, ...]:
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    initial, final = to_initials(syllable), to_finals(syllable)
    if final == "i":
        final = "ii" if initial in ("z", "c", "s") else "iii" if initial in ("zh", "ch", "sh", "r") else final
    return (*([initial] if initial else []), final) if final in FINALS else ("en",)  # a hum has no final


def pinyin_dictionary(words: Iterable[str]) -> Dictionary:
    """Initials and finals, for the words that can be read."""
    spelled = {word: tuple(unit for syllable in syllables(word) for unit in _units(syllable)) for word in words}
    return {word: [units] for word, units in spelled.items() if units}


def is_pinyin(phones: Iterable[str]) -> bool:
    """Whether these are units of `pinyin_dictionary`, silence and noise aside, and not just letters."""
    units = set(phones) - {SILENCE, NOISE}
    return units <= {*INITIALS, *FINALS} and any(len(unit) > 1 for unit in units)
