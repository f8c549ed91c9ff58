"""What a reader returns, and saving it as lhotse manifests."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from dasr.core.arrays import FloatArray
from dasr.core.files import file_name, write_json_lines
from dasr.corpus.audio import Source
from dasr.corpus.utterance import LABELS, NO_AUDIO, Utterance, manifest_path
from dasr.corpus.validation import Header, Headers, by_speaker, validate


class Manifests(NamedTuple):
    """A set's rows, and what their audio was found to be."""

    utterances: list[Utterance]
    headers: Headers

    @property
    def spoken(self) -> bool:
        return any(utterance.audio != NO_AUDIO for utterance in self.utterances)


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


def to_manifests(sets: Mapping[str, Sequence[Utterance]], problems: Sequence[str] = ()) -> dict[str, Manifests]:
    """Reports every bad row at once, together with the `problems` that a reader has found."""
    headers = validate(sets, problems)
    return {name: Manifests(own if isinstance(own, list) else list(own), headers) for name, own in sets.items()}


def save_manifests(manifests: Manifests, folder: Path, name: str) -> None:
    """A speaker's utterances are adjacent. Rows are written directly: lhotse's objects would take 2 GB a million."""
    utterances, headers = sorted(manifests.utterances, key=by_speaker), manifests.headers
    sources = {u.recording: u.audio for u in utterances if u.audio != NO_AUDIO}
    write_json_lines(
        manifest_path(folder, "recordings", name), (_recording(k, s, headers[s]) for k, s in sources.items())
    )
    write_json_lines(manifest_path(folder, "supervisions", name), _supervisions(utterances, headers))


def _recording(key: str, source: Source, header: Header) -> dict[str, Any]:
    channels = list(range(header.channels))
    return {
        "id": key,
        "sources": [
            {"type": "command" if source.is_command else "file", "channels": channels, "source": source.location}
        ],
        "sampling_rate": header.rate,
        "num_samples": header.samples,
        "duration": header.seconds,
        "channel_ids": channels,
    }


def _supervisions(utterances: Iterable[Utterance], headers: Headers) -> Iterator[dict[str, Any]]:
    for u in utterances:
        header = headers[u.audio]
        (start, end), everything = header.span(u), 0 if header.channels == 1 else list(range(header.channels))
        row: dict[str, Any] = {"id": u.id, "recording_id": u.recording, "start": start}
        row |= {
            "duration": round(end - start, 7),
            "channel": everything if u.channel is None or header.problem else u.channel,
        }
        if u.text is not None:
            row["text"] = u.text
        row["speaker"] = u.speaker
        if custom := {label: value for label in LABELS if (value := getattr(u, label)) is not None}:
            row["custom"] = custom
        yield row


def save_recording(
    samples: FloatArray, rate: int, name: str, key: str, folder: Path, home: Path
) -> tuple[Source, Header]:
    """Of the set `name`, as a FLAC file under `folder`, which will be moved to `home`."""
    path, content = Path(name, f"{file_name(key)}.flac"), io.BytesIO()
    soundfile.write(content, samples / max(np.abs(samples).max(), 1), rate, format="flac")
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(content.getbuffer())  # libsndfile would not report a full disk
    return Source(str(home / path)), Header(rate, len(samples), 1)
