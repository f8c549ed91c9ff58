"""Spoken coffee orders from Picovoice's speech-to-intent benchmark. A fifth are dev, and none is trained on."""

import hashlib
from pathlib import Path

from dasr.core.errors import UserError
from dasr.core.files import read_json
from dasr.corpus.audio import Source
from dasr.corpus.download import fetch_archive
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Slot, Utterance

URL = "https://github.com/Picovoice/speech-to-intent-benchmark/archive/47b1ca6.tar.gz"
LABELS = "label/label.json"
DEV_SHARE = 0.2


def download(folder: Path, options: CorpusOptions) -> Path:
    return fetch_archive(options.url or URL, folder / "barista")


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    data = next(
        (place for place in (folder / "data", folder, *folder.glob("*/data")) if (place / LABELS).exists()), None
    )
    if not data:
        raise UserError(f"{folder} is not the barista corpus: it has no data/{LABELS}.")
    utterances = []
    try:
        for name, label in read_json(data / LABELS).items():
            key, act, audio = Path(name).stem, label["intent"], Source(str(data / "speech/clean" / name))
            slots = tuple(Slot(act, slot, " ".join(value.split())) for slot, value in label["slots"].items())
            utterances.append(
                Utterance(key, key, audio, key, act=act, slots=slots, origin=f'{data / LABELS}, "{name}"')
            )
    except (AttributeError, LookupError, TypeError) as error:
        raise UserError(f'{data / LABELS}: each clip needs an "intent" and its "slots": {error!r}.') from error
    utterances.sort(key=lambda u: hashlib.sha256(f"{options.seed} {u.id}".encode()).digest())
    count = max(round(DEV_SHARE * len(utterances)), 1)
    sets = to_manifests({"dev": utterances[:count], "test": utterances[count:]})
    return Corpus(sets, [data / LABELS], grammar=data / "rhino/coffee_maker.yaml", noise=data / "noise/kitchen.wav")
