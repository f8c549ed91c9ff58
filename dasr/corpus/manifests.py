"""From a reader's rows to lhotse manifests, checked against the audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lhotse import AudioSource, Recording, RecordingSet, SupervisionSegment, SupervisionSet

from dasr.core.errors import UserError, listing
from dasr.core.executor import Executor
from dasr.corpus.audio import AudioError, Source
from dasr.corpus.utterance import LABELS, LONGEST_SECONDS, Utterance

OVERSHOOT = 0.5  # seconds by which a segment may pass its recording's end, and be clipped; the same as in Kaldi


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
    classes: Path | None = None


class _Header(NamedTuple):
    rate: int
    samples: int
    channels: int
    problem: str | None = None


def to_manifests(sets: Mapping[str, Sequence[Utterance]]) -> dict[str, Manifests]:
    """Reports every bad row at once. Unreadable audio is not refused here, but marked with a "problem"."""
    sources = list({utterance.audio: None for utterances in sets.values() for utterance in utterances})
    headers = dict(zip(sources, Executor().map(_read_header, sources), strict=True))
    problems: list[str] = []
    manifests = {}
    for name, utterances in sets.items():
        problems += _repeats(utterances)
        problems += [f"{u.origin}: {cause}" for u in utterances if (cause := _fault(u, headers[u.audio]))]
        recordings = {u.recording: _recording(u, headers[u.audio]) for u in utterances}
        if not problems:
            supervisions = SupervisionSet.from_segments([_supervision(u, headers[u.audio]) for u in utterances])
            manifests[name] = Manifests(RecordingSet.from_recordings(recordings.values()), supervisions)
    if problems:
        raise UserError(f"The corpus has {len(problems)} problem(s):\n{listing(problems)}")
    return manifests


def _read_header(source: Source) -> _Header:
    try:
        with source.open() as file:
            problem = None if file.frames else f"{source.location} holds no samples."
            return _Header(file.samplerate, file.frames, file.channels, problem)
    except AudioError as error:
        return _Header(16000, 0, 1, str(error))


def _repeats(utterances: Sequence[Utterance]) -> list[str]:
    firsts = {utterance.id: utterance for utterance in reversed(utterances)}
    return [f'{u.origin}: "{u.id}" is also at {firsts[u.id].origin}.' for u in utterances if firsts[u.id] is not u]


def _fault(utterance: Utterance, header: _Header) -> str | None:
    name, length = f'"{utterance.id}"', header.samples / header.rate
    start, end = utterance.start, length if utterance.end is None else utterance.end
    if any(len(key.split()) != 1 for key in (utterance.id, utterance.recording)):
        return f"the id {name} is empty or holds a space, which Kaldi's formats cannot carry. Rename it."
    if header.problem:
        return None
    if end > length + OVERSHOOT:
        return (
            f"{name} ends at {end:g} s, but {utterance.audio.location} is {length:.2f} s long. "
            "Correct the end time, or write -1 for the end of the recording."
        )
    if not 0 <= start < min(end, length):
        return f"{name} starts at {start:g} s and ends at {min(end, length):g} s. Correct its times."
    if end - start > LONGEST_SECONDS:
        return f"{name} lasts {end - start:.0f} s, and the limit is {LONGEST_SECONDS} s. Cut it into segments."
    if not 0 <= (utterance.channel or 0) < header.channels:
        return f"{name} asks for channel {utterance.channel}, but there are {header.channels}, counted from 0."
    return None


def _recording(utterance: Utterance, header: _Header) -> Recording:
    kind = "command" if utterance.audio.is_command else "file"
    source = AudioSource(kind, list(range(header.channels)), utterance.audio.location)
    return Recording(utterance.recording, [source], header.rate, header.samples, header.samples / header.rate)


def _supervision(utterance: Utterance, header: _Header) -> SupervisionSegment:
    length = header.samples / header.rate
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
