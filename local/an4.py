"""CMU's census database, in the layout of github.com/cmusphinx/an4."""

import re
from pathlib import Path

from dasr.core.errors import UserError, line_error
from dasr.core.files import numbered_lines
from dasr.corpus.audio import Source
from dasr.corpus.download import fetch_archive
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Utterance

URL = "https://github.com/cmusphinx/an4/archive/b567d13.tar.gz"
TRANSCRIPT = re.compile(r"(.*)\((\S+)\)")
ACT = re.compile(r"cen\d|an")  # a census question's number, or a command or random string


def download(folder: Path, options: CorpusOptions) -> Path:
    return fetch_archive(options.url or URL, folder / "an4")


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    etc = next((path.parent for pattern in ("", "*/") for path in folder.glob(f"{pattern}etc/an4.dic")), None)
    if etc is None:
        raise UserError(f"{folder} is not the AN4 corpus: it has no etc/an4.dic.")
    sets = {name: _read_set(etc, name) for name in ("train", "test")}
    return Corpus(to_manifests(sets), sorted(etc.glob("an4_*")), lexicon=etc / "an4.dic", lm=etc / "an4.lm")


def _read_set(etc: Path, name: str) -> list[Utterance]:
    transcripts, texts = etc / f"an4_{name}.transcription", {}
    for number, line in numbered_lines(transcripts):
        if not (match := TRANSCRIPT.fullmatch(line)):
            raise line_error(transcripts, number, 'expected "WORDS (ID)".')
        texts[match[2]] = re.sub(r"</?s>", "", match[1])
    files, utterances = etc / f"an4_{name}.fileids", []
    for number, line in numbered_lines(files):
        audio = etc.parent / "wav" / f"{line}.wav"
        key, act = audio.stem, ACT.match(audio.stem)
        if key not in texts or not act:
            raise line_error(files, number, f'"{key}" is not an utterance of {transcripts.name}.')
        origin = f"{files}, line {number}"
        utterances.append(
            Utterance(key, key, Source(str(audio)), audio.parent.name, texts[key], act=act[0], origin=origin)
        )
    return utterances
