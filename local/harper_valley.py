"""HarperValleyBank (Gridspace and Stanford): calls to a bank at 8 kHz, with a file for each side."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from dasr.core.errors import UserError
from dasr.core.files import read_json
from dasr.corpus.audio import Source
from dasr.corpus.download import fetch_archive
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.roles import with_contexts
from dasr.corpus.utterance import Utterance

URL = "https://github.com/cricketclub/gridspace-stanford-harper-valley/archive/290e8df.tar.gz"
CHANNELS = {"caller": "1", "agent": "2"}  # as its transcripts number them


def download(folder: Path, options: CorpusOptions) -> Path:
    return fetch_archive(options.url or URL, folder / "harper_valley")


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    """Whole calls are held out, since every speaker talks to many others. So the sets share speakers."""
    data = next((p for p in (folder / "data", folder, *folder.glob("*/data")) if (p / "transcript").is_dir()), None)
    if not data:
        raise UserError(f"{folder} is not HarperValleyBank: it has no data/transcript/.")
    calls = sorted(data.glob("transcript/*.json"), key=lambda path: crc32(f"{options.seed} {path.stem}".encode()))
    held = max(round(options.held_out * len(calls)), 1)
    sets, problems = defaultdict[str, list[Utterance]](list), []
    for number, path in enumerate(calls):
        name = "test" if number < held else "dev" if number < 2 * held else "train"
        try:
            sets[name] += filter(None, with_contexts(list(_segments(data, path)), options.known_roles, spoken=True))
        except (UserError, OSError, LookupError, TypeError, ValueError) as error:
            problems.append(f"{path}: this call or its metadata is damaged: {error!r}")
    return Corpus(to_manifests(sets, problems), [data / "transcript", *calls, *data.glob("metadata/*.json")])


def _segments(data: Path, path: Path) -> Iterator[Utterance]:
    """Times are `offset_ms`, which its README defines as the place in the recording."""
    call, people = path.stem, read_json(data / "metadata" / path.name)
    for segment in read_json(path):
        role, start, emotions = segment["speaker_role"], segment["offset_ms"] / 1000, segment["emotion"]
        if segment["duration_ms"] > 0:
            yield Utterance(
                f"{call}-{segment['index']:03}",
                f"{call}-{role}",
                Source(str(data / "audio" / role / f"{call}.wav")),
                str(people[role]["speaker_id"]),
                segment["human_transcript"],
                start,
                start + segment["duration_ms"] / 1000,
                act="+".join(sorted({act.removeprefix("gridspace_") for act in segment["dialog_acts"]})) or None,
                emotion=max(emotions, key=emotions.get) if emotions else None,
                role=role,
                dialogue=call,
                turn=segment["index"],
                ctm=f"{call} {CHANNELS[role]}",
                origin=f"{path}, index {segment['index']}",
            )
