"""Making a corpus's training, dev and test sets, and saving their manifests."""

import gzip
import hashlib
import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from lhotse import Recording, RecordingSet, SupervisionSegment, SupervisionSet

from dasr.core.errors import UserError
from dasr.corpus.manifests import Manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import manifest_path, tolerate

log = logging.getLogger(__name__)

MOST_HELD_OUT = 7200  # seconds in a carved set
TEXT_SECONDS = 3  # what an utterance without audio counts for
LEAST_GROUPS = 5  # speakers or dialogues, to carve by them

Segments = list[SupervisionSegment]


def split_sets(
    given: dict[str, Manifests], options: CorpusOptions, recognised: bool = False, pretrained: bool = False
) -> dict[str, Manifests]:
    """With dev and test, and without the training utterances that cannot be used.

    Those need a transcript, unless they are already `recognised`. A `pretrained` model can do without training
    data: then that set is empty, and nothing is carved.
    """
    if "train" not in given:
        if not pretrained:
            raise UserError(
                f"The corpus has no training set, only: {', '.join(given) or 'nothing'}. "
                "To decode it with a pretrained model, add --set neural.kind=pretrained."
            )
        for name, manifests in given.items():
            _usable(name, manifests, options, recognised)
        return given | {"train": Manifests(RecordingSet.from_recordings([]), SupervisionSet.from_segments([]))}
    spoken = len(given["train"].recordings) > 0
    recognised = recognised or only_emotions(given["train"])
    sets = {name: _usable(name, manifests, options, recognised) for name, manifests in given.items()}
    for name in ("test", "dev"):
        if name not in sets:
            sets["train"], sets[name] = _carve(sets["train"], name, options, spoken)
    for name in sorted(sets.keys() - {"train"}) if spoken else ():
        if shared := {segment.speaker for segment in sets["train"]} & {segment.speaker for segment in sets[name]}:
            log.warning('%d speaker(s) of "%s" are also in training, such as %s.', len(shared), name, min(shared))
    return {
        name: Manifests(given.get(name, given["train"]).recordings, SupervisionSet.from_segments(segments))
        for name, segments in sets.items()
    }


def only_emotions(manifests: Manifests) -> bool:
    """Whether it has emotions, and no transcripts."""
    segments = manifests.supervisions
    return any(_label(s, "emotion") for s in segments) and all(s.text is None for s in segments)


def save_sets(sets: dict[str, Manifests], folder: Path) -> dict[str, dict[str, Any]]:
    """Returns a summary of each set. A speaker's utterances are adjacent in the manifests."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, manifests in sets.items():
        segments = sorted(manifests.supervisions, key=lambda s: (s.speaker, s.recording_id, s.start, s.id))
        recordings = {recording.id: recording for recording in manifests.recordings}
        used = {s.recording_id: recordings[s.recording_id] for s in segments if recordings}
        _save(manifest_path(folder, "recordings", name), used.values())
        _save(manifest_path(folder, "supervisions", name), segments)
    return {name: _summary(list(sets[name].supervisions)) for name in sorted(sets)}


def _usable(name: str, manifests: Manifests, options: CorpusOptions, recognised: bool) -> Segments:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UserError(f'"{name}" cannot name a set, since it names a folder too. Use letters, digits and dashes.')
    segments = list(manifests.supervisions)
    if not segments:
        raise UserError(f'The set "{name}" has no utterances.')
    problems = {}
    for segment in segments:
        segment.speaker = segment.speaker or segment.id
        if problem := _label(segment, "problem"):
            problems[segment.id] = problem
        elif segment.text is not None:
            segment.text = " ".join(options.respell.get(word, word) for word in segment.text.split())
        elif name == "train" and not recognised and (manifests.recordings or _label(segment, "role") != "system"):
            problems[segment.id] = f'"{segment.id}" has no transcript.'
    tolerate(name, list(problems.values()), len(segments))
    return [segment for segment in segments if name != "train" or segment.id not in problems]


def _carve(segments: Segments, name: str, options: CorpusOptions, spoken: bool) -> tuple[Segments, Segments]:
    """Holds out whole speakers if there are enough, or else whole dialogues, or else utterances.

    Without audio, no dialogue is split between its speakers.
    """
    keys: dict[str, Callable[[SupervisionSegment], str]] = {
        "speaker": lambda segment: segment.speaker,
        "dialogue": lambda segment: _label(segment, "dialogue") or segment.id,
        "utterance": lambda segment: segment.id,
    }
    pairs = {(keys["dialogue"](segment), segment.speaker) for segment in segments}
    if not spoken and len(pairs) > len(dict(pairs)):
        del keys["speaker"]
    kind = next((kind for kind, key in keys.items() if len(set(map(key, segments))) >= LEAST_GROUPS), None)
    if kind is None:
        raise UserError(f'{len(segments)} training utterances are too few to carve a "{name}" set from.')
    seconds: dict[str, float] = defaultdict(float)
    for segment in segments:
        seconds[keys[kind](segment)] += segment.duration if spoken else TEXT_SECONDS
    wanted, held = min(options.held_out * sum(seconds.values()), MOST_HELD_OUT), set[str]()
    for group in sorted(seconds, key=lambda group: hashlib.sha256(f"{options.seed} {group}".encode()).digest())[:-1]:
        if held and wanted < seconds[group] / 2:
            break
        held.add(group)
        wanted -= seconds[group]
    log.info('Carved "%s" from training by %s: %s', name, kind, " ".join(sorted(held)))
    return [s for s in segments if keys[kind](s) not in held], [s for s in segments if keys[kind](s) in held]


def _label(segment: SupervisionSegment, name: str) -> Any:
    return (segment.custom or {}).get(name)


def _save(path: Path, items: Iterable[Recording | SupervisionSegment]) -> None:
    """As lhotse does, but with no time stamp, so that the same corpus gives the same bytes."""
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        file.writelines(f"{json.dumps(item.to_dict(), ensure_ascii=False)}\n".encode() for item in items)


def _summary(segments: Segments) -> dict[str, Any]:
    return {
        "utterances": len(segments),
        "hours": round(sum(segment.duration for segment in segments) / 3600, 3),
        "speakers": len({segment.speaker for segment in segments}),
        "acts": len({_label(segment, "act") for segment in segments} - {None}),
        "emotions": len({_label(segment, "emotion") for segment in segments} - {None}),
    }
