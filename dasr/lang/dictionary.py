"""Pronouncing dictionaries, as text files."""

import re
from importlib.util import find_spec
from pathlib import Path

from dasr.core.errors import UserError, line_error
from dasr.core.files import numbered_lines, write_lines

SILENCE, NOISE = "SIL", "SPN"
_RESERVED = {"sil": SILENCE, "spn": NOISE, "nsn": NOISE}
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|\d+e-\d+")

Pronunciation = tuple[str, ...]
Dictionary = dict[str, list[Pronunciation]]


def read_dictionary(path: Path) -> Dictionary:
    """Lines of `WORD PHONE...`. Variant numbers such as `WORD(2)` and columns of probabilities are dropped."""
    dictionary: Dictionary = {}
    for number, line in numbered_lines(path):
        if line.startswith((";;;", "##")):
            continue
        word, *phones = line.partition(" # ")[0].split()
        while phones and phones[0][0] in "0123456789." and _PROBABILITY.fullmatch(phones[0]):
            del phones[0]
        if not phones:
            raise line_error(path, number, f'"{word}" has no phones. Write the word, a space, then its phones.')
        named = [_RESERVED.get(phone.lower(), phone) if len(phone) == 3 else phone for phone in phones]
        pronunciation = tuple(phone for phone in named if phone != SILENCE) or (SILENCE,)
        variants = dictionary.setdefault(_VARIANT.sub("", word) if word[-1] == ")" else word, [])
        if pronunciation not in variants:
            variants.append(pronunciation)
    if not dictionary:
        raise UserError(f"{path} holds no pronunciations.")
    return dictionary


def write_dictionary(path: Path, dictionary: Dictionary) -> None:
    write_lines(path, (f"{word} {' '.join(phones)}" for word, variants in dictionary.items() for phones in variants))


def cmudict_path() -> Path:
    """The copy in pocketsphinx's wheel, found without loading that package's own code."""
    spec = find_spec("pocketsphinx")
    if spec is None or spec.origin is None:
        raise UserError("CMUdict comes with the pocketsphinx package, which is not installed.")
    return Path(spec.origin).parent / "model/en-us/cmudict-en-us.dict"
