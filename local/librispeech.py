"""LibriSpeech (Panayotov and others, 2015), or any of its parts."""

from collections import defaultdict
from pathlib import Path

from dasr.core.errors import UserError, suggest
from dasr.core.files import keyed_lines
from dasr.corpus.audio import Source
from dasr.corpus.download import fetch_archive
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Utterance

URL = "https://www.openslr.org/resources"
FULL = ("train-clean-100", "train-clean-360", "train-other-500", "dev-clean", "dev-other", "test-clean", "test-other")
RESOURCES = dict.fromkeys(FULL, 12) | dict.fromkeys(("train-clean-5", "dev-clean-2"), 31)
USUAL_PARTS = ["train-clean-100", "dev-clean", "test-clean"]


def download(folder: Path, options: CorpusOptions) -> Path:
    for part in options.parts or USUAL_PARTS:
        if part not in RESOURCES:
            raise UserError(f'corpus.parts: LibriSpeech has no part "{part}". {suggest(part, RESOURCES)}')
        fetch_archive(f"{options.url or URL}/{RESOURCES[part]}/{part}.tar.gz", folder / part)
    return folder


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    """The train parts are joined. With none, the first part is trained on, and what is missing is carved from it."""
    places = (folder.parent, folder, folder / "LibriSpeech", *folder.glob("*/LibriSpeech"))
    paths = (place / part for place in places for part in RESOURCES if place != folder.parent or part == folder.name)
    found = {path.name: path for path in paths if any(path.glob("*/*/*.trans.txt"))}
    parts = options.parts or [part for part in RESOURCES if part in found]
    if absent := [part for part in parts if part not in found] or ([] if parts else ["part"]):
        raise UserError(f"{folder} has no LibriSpeech {absent[0]}. Found: {', '.join(found) or 'none'}.")

    training = [part for part in parts if part.startswith("train")] or parts[:1]
    sets, files = defaultdict(list), [folder, *(place for place in places[1:] if place.exists())]
    for part in parts:
        kind = part.partition("-")[0]
        name = "train" if part in training else part if kind in sets else kind
        for table in sorted(found[part].glob("*/*/*.trans.txt")):
            files.append(table)
            for key, (number, text) in keyed_lines(table).items():
                audio, origin = Source(str(table.parent / f"{key}.flac")), f"{table}, line {number}"
                sets[name].append(Utterance(key, key, audio, key.partition("-")[0], text, origin=origin))
    return Corpus(to_manifests(sets), files)
