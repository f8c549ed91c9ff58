"""From a reader's rows to lhotse manifests, checked against the audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from lhotse import AudioSource, Recording, RecordingSet, SupervisionSegment, SupervisionSet

from dasr.core.arrays import FloatArray
from dasr.core.files import file_name
from dasr.corpus.utterance import LABELS, NO_AUDIO, Utterance
from dasr.corpus.validation import Header, validate


class Manifests(NamedTuple):
    recordings: RecordingSet
    supervisions: SupervisionSet


@dataclass(frozen=True)
class Corpus:
    """What a reader's `prepare` returns. `sets` needs "train"; "dev" and "test" are carved from it if absent."""

    sets: dict[str, Manifests]
    files: list[Path] = field(default_factory=list)  # what the reader read or looked for, audio aside
    lexicon: Path | None = None
    lm: Path | None = None
    classes: Path | Mapping[str, Sequence[str]] | None = None
    # For a corpus without audio, another recogniser's output. Either each set's lattices or N-best lists, by unit:
    lattices: dict[str, dict[str, Path]] = field(default_factory=dict)
    # or each utterance's words, by id, as a line of nbest.jsonl or of confusion networks:
    hypotheses: dict[str, dict[str, Any]] = field(default_factory=dict)
    grammar: Path | None = None
    noise: Path | None = None  # a recording to mix into the held-out sets, at `corpus.snrs`


def to_manifests(sets: Mapping[str, Sequence[Utterance]]) -> dict[str, Manifests]:
    """Reports every bad row at once. Unreadable audio is not refused here, but marked with a "problem"."""
    headers, manifests = validate(sets.values()), {}
    for name, utterances in sets.items():
        recordings = {u.recording: _recording(u, headers[u.audio]) for u in utterances if u.audio != NO_AUDIO}
        supervisions = SupervisionSet.from_segments([_supervision(u, headers[u.audio]) for u in utterances])
        manifests[name] = Manifests(RecordingSet.from_recordings(recordings.values()), supervisions)
    return manifests


def _recording(utterance: Utterance, header: Header) -> Recording:
    kind = "command" if utterance.audio.is_command else "file"
    source = AudioSource(kind, list(range(header.channels)), utterance.audio.location)
    return Recording(utterance.recording, [source], header.rate, header.samples, header.seconds)


def _supervision(utterance: Utterance, header: Header) -> SupervisionSegment:
    length = (utterance.end or 0.0) if utterance.audio == NO_AUDIO else header.seconds
    start = min(utterance.start, length)
    everything = 0 if header.channels == 1 else list(range(header.channels))
    custom = {label: value for label in LABELS if (value := getattr(utterance, label)) is not None}
    if header.problem:
        custom["problem"] = f"{utterance.origin}: {header.problem}"
    return SupervisionSegment(
        id=utterance.id,
        recording_id=utterance.recording,
        start=start,
        duration=round(min(utterance.end or length, length) - start, 7),
        channel=everything if utterance.channel is None or header.problem else utterance.channel,
        text=utterance.text,
        speaker=utterance.speaker,
        custom=custom or None,
    )


def save_recording(samples: FloatArray, rate: int, name: str, key: str, folder: Path, home: Path) -> Recording:
    """Of the set `name`, as a FLAC file under `folder`, which will be moved to `home`."""
    path = Path(name, f"{file_name(key)}.flac")
    (folder / name).mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / path, samples / max(np.abs(samples).max(), 1), rate)
    return Recording(key, [AudioSource("file", [0], str(home / path))], rate, len(samples), len(samples) / rate)
