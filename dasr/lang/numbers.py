"""Numbers in English transcripts, as the words that are said."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from dasr.lang.text import bare

UNITS = {"$": "dollar", "£": "pound", "€": "euro"}
LONGEST_COUNT = 6  # digits without commas; more are read one by one, as in a telephone number

_DIGIT = re.compile(r"[0-9]")
_NUMBER = re.compile(
    r"([$£€]?)([0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,40})(?:([.:])([0-9]{1,40}))?(st|nd|rd|th|%)?", re.IGNORECASE
)


def has_digits(text: str | None) -> bool:
    return bool(text and _DIGIT.search(text))


def spell_numbers(text: str, knows: Callable[[str], bool] | None = None) -> str:
    """With a dictionary that `knows` words, a number stays if that has it, or lacks its English words."""
    if not has_digits(text):
        return text

    def spell(token: str) -> str:
        number = bare(token) + "%" * ("%" in token)
        words = _words(number)
        if not words or (knows and (knows(number) or not all(map(knows, words.split())))):
            return token
        return words.upper() if text.isupper() else words

    return " ".join(map(spell, text.split()))


@cache
def _engine() -> Any:
    import inflect  # takes seconds

    return inflect.engine()


@lru_cache(maxsize=100_000)
def _words(token: str) -> str | None:
    if not (match := _NUMBER.fullmatch(token)):
        return None
    currency, whole, point, fraction, suffix = match.groups()
    if point == ":":
        words = [_count(whole), "o'clock" if not int(fraction) else _pair(fraction)]
    elif currency and len(fraction or "00") == 2:
        words = [_count(whole), UNITS[currency] + "s" * (whole != "1"), _count(fraction) if int(fraction or 0) else ""]
    elif suffix and suffix != "%":
        words = [_engine().ordinal(_count(whole))]
    elif point or suffix or currency:
        words = [_count(whole), f"point {_digits(fraction)}" if point else "", "percent" if suffix else ""]
        words += [f"{UNITS[currency]}s"] if currency else []
    elif re.fullmatch(r"1[1-9]\d\d|20[1-9]\d", whole):  # a year
        words = [_count(whole[:2]), _pair(whole[2:]) if int(whole[2:]) else "hundred"]
    else:
        words = [_digits(whole) if whole.startswith("0") else _count(whole)]
    return " ".join(" ".join(words).split())


def _count(digits: str) -> str:
    if "," not in digits and len(digits) > LONGEST_COUNT:
        return _digits(digits)
    return re.sub("[-,]", " ", _engine().number_to_words(int(digits.replace(",", "")), andword=""))


def _digits(digits: str) -> str:
    return " ".join(map(_count, digits))


def _pair(digits: str) -> str:
    return "oh " * digits.startswith("0") + _count(digits)
