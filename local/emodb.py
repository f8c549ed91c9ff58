"""The Berlin Database of Emotional Speech (Burkhardt and others, 2005): acted German, labelled by file name."""

import re
from pathlib import Path

from dasr.core.errors import UserError
from dasr.corpus.audio import Source
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Utterance

EMOTIONS = {"W": "anger", "L": "boredom", "E": "disgust", "A": "fear", "F": "happiness", "T": "sadness", "N": "neutral"}
NAME = re.compile(rf"(\d\d)[ab]\d\d([{''.join(EMOTIONS)}])[a-z]")


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    paths = sorted(path for pattern in ("", "wav/", "*/wav/") for path in folder.glob(f"{pattern}*.wav"))
    utterances = [
        Utterance(path.stem, path.stem, Source(str(path)), name[1], emotion=EMOTIONS[name[2]], origin=str(path))
        for path in paths
        if (name := NAME.fullmatch(path.stem))
    ]
    if not utterances:
        raise UserError(f"{folder} is not EmoDB: it has no files such as wav/03a01Fa.wav.")
    return Corpus(to_manifests({"train": utterances}), sorted({folder, *(path.parent for path in paths)}))
