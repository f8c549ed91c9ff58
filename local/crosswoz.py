"""CrossWOZ (Zhu and others, 2020): written Mandarin dialogues with a tourist-information system."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError
from dasr.corpus.download import fetch_archive
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import NO_AUDIO, Slot, Utterance
from dasr.lang.mandarin import segmented

URL = "https://github.com/thu-coai/CrossWOZ/archive/df82c9f.tar.gz"


def download(folder: Path, options: CorpusOptions) -> Path:
    return fetch_archive(options.url or URL, folder / "crosswoz")


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    """With no train file, val is trained on."""
    patterns = (f"{place}*.json*" for place in ("*/data/crosswoz/", "data/crosswoz/", ""))
    found = {path.name.partition(".")[0]: path for pattern in patterns for path in sorted(folder.glob(pattern))}
    names = {"train": "train", "val": "dev" if "train" in found else "train", "test": "test"}
    files = {names[part]: found[part] for part in names if part in found}
    if "train" not in files:
        raise UserError(f"{folder} is not CrossWOZ: it has no data/crosswoz/train.json.zip or val.json.zip.")
    sets = {}
    for name, path in files.items():
        try:
            content = (zipfile.Path(path, path.stem) if path.suffix == ".zip" else path).read_bytes()
            sets[name] = [turn for key, own in json.loads(content).items() for turn in _user_turns(key, own, path)]
        except (zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged: {error!r}") from error
    return Corpus(to_manifests(sets), list(files.values()))


def _user_turns(key: str, dialogue: dict[str, Any], path: Path) -> Iterator[Utterance]:
    prompt: list[list[str]] = []
    for number, message in enumerate(dialogue["messages"]):
        if message["role"] == "sys":
            prompt = message["dialog_act"]
            continue
        yield Utterance(
            f"{key}_{number}",
            key,
            NO_AUDIO,
            key,
            segmented(message["content"]),
            act=_act(message["dialog_act"]),
            context=_act(prompt) if number else None,
            dialogue=key,
            turn=number,
            origin=f"{path}, dialogue {key}",
            slots=_slots(message["dialog_act"]),
            context_slots=_slots(prompt),
        )


def _act(acts: list[list[str]]) -> str:
    return "+".join(sorted({f"{intent}-{domain}" for intent, domain, *_ in acts})) or "null"


def _slots(acts: list[list[str]]) -> tuple[Slot, ...]:
    return tuple(
        Slot(f"{intent}-{domain}", *(None if part in ("", "none") else part for part in pair))
        for intent, domain, *pair in acts
    )
