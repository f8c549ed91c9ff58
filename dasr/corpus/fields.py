"""Values as every way in gives them: paths, commands, slots and sets' names. A bad one raises ValueError."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dasr.corpus.audio import Source
from dasr.corpus.utterance import Slot

_SLOTS = TypeAdapter(tuple[Slot, ...], config={"coerce_numbers_to_str": True})
SET_NAMES = {
    "train": {"train", "training", "trn"},
    "dev": {"dev", "devel", "development", "val", "valid", "validation"},
    "test": {"test", "testing", "tst", "eval", "evaluation"},
}


def source_of(path: str, bases: Sequence[Path]) -> Source:
    """A relative path is looked for under each of `bases`. Strings are joined, since a Path takes 10 times as long."""
    places = [path] if path.startswith("/") else [f"{base}/{path.removeprefix('./')}" for base in bases]
    return Source(places[0] if len(places) == 1 else next(filter(os.path.exists, places), places[0]))


def command_of(command: str, allowed: bool) -> Source:
    if not allowed:
        raise ValueError(
            "this is a shell command. If you trust the corpus, allow it with --set corpus.allow_commands=true."
        )
    return Source(command, is_command=True)


def parse_slots(slots: Any) -> tuple[Slot, ...]:
    """From JSON, or from what it holds."""
    try:
        return _SLOTS.validate_json(slots or "[]") if isinstance(slots, str) else _SLOTS.validate_python(slots)
    except ValidationError:
        raise ValueError('expected a JSON list such as [{"act": "inform", "slot": "food", "value": "thai"}].') from None


def set_name(name: str) -> str:
    """ "Validation" is dev. A name that stands for none of the usual three is kept, in lower case."""
    name = "_".join(name.lower().split()) or "train"
    return next((usual for usual, names in SET_NAMES.items() if name in names), name)


def named_sets(parts: Sequence[str]) -> dict[str, str]:
    """Each part's set. All training parts are joined, and the first of a kind is dev or test."""
    sets: dict[str, str] = {}
    for part in sorted(parts, key=lambda part: (set_name(part) not in SET_NAMES, part)):
        kind = next(
            (kind for word in re.split(r"[\W\d_]+", part) if word and (kind := set_name(word)) in SET_NAMES), None
        )
        taken = kind != "train" and kind in sets.values()
        sets[part] = kind if kind and not taken else re.sub(r"[^\w.-]", "_", part)
    if "train" not in sets.values() and len(parts) == 1 and sets[parts[0]] not in SET_NAMES:
        return {parts[0]: "train"}
    return sets
