"""Checking a corpus's rows against their audio."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dasr.core.errors import UserError, listing
from dasr.core.executor import Executor
from dasr.corpus.audio import AudioError, Source
from dasr.corpus.utterance import LONGEST_SECONDS, MOST_WORDS, NO_AUDIO, Utterance

OVERSHOOT = 0.5  # seconds by which a segment may pass its recording's end, and be clipped; the same as in Kaldi


class Header(NamedTuple):
    rate: int
    samples: int
    channels: int
    problem: str | None = None

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


def validate(sets: Iterable[Sequence[Utterance]], longest: float = LONGEST_SECONDS) -> dict[Source, Header]:
    """Reports every bad row at once. Unreadable audio is not refused here, but has a header with a `problem`."""
    sets = list(sets)
    sources = list({utterance.audio: None for utterances in sets for utterance in utterances})
    headers = dict(zip(sources, Executor().map(_read_header, sources), strict=True))
    problems: list[str] = []
    for utterances in sets:
        problems += _repeats(utterances)
        problems += [f"{u.origin}: {cause}" for u in utterances if (cause := _fault(u, headers[u.audio], longest))]
    if problems:
        raise UserError(f"The corpus has {len(problems)} problem(s):\n{listing(problems)}")
    return headers


def clipped(utterances: Sequence[Utterance], longest: float = LONGEST_SECONDS) -> list[Utterance]:
    """Validated, each with an end within its recording, in the order that keeps a speaker's together."""
    headers = validate([utterances], longest)
    ended = (replace(u, end=max(u.start, min(u.end or math.inf, headers[u.audio].seconds))) for u in utterances)
    return sorted(ended, key=lambda u: (u.speaker, u.recording, u.start, u.id))


def _read_header(source: Source) -> Header:
    if source == NO_AUDIO:
        return Header(16000, 0, 1)
    try:
        with source.open() as file:
            problem = None if file.frames else f"{source.location} holds no samples."
            return Header(file.samplerate, file.frames, file.channels, problem)
    except AudioError as error:
        return Header(16000, 0, 1, str(error))


def _repeats(utterances: Sequence[Utterance]) -> list[str]:
    firsts = {utterance.id: utterance for utterance in reversed(utterances)}
    return [f'{u.origin}: "{u.id}" is also at {firsts[u.id].origin}.' for u in utterances if firsts[u.id] is not u]


def _fault(utterance: Utterance, header: Header, longest: float) -> str | None:
    name, length = f'"{utterance.id}"', header.seconds
    start, end = utterance.start, length if utterance.end is None else utterance.end
    if any(len(key.split()) != 1 for key in (utterance.id, utterance.recording)):
        return f"the id {name} is empty or holds a space, which Kaldi's formats cannot carry. Rename it."
    if len((utterance.text or "").split()) > MOST_WORDS:
        return f"{name} has more than {MOST_WORDS} words, which is the limit. Cut it into turns."
    if header.problem or utterance.audio == NO_AUDIO:
        return None
    if end > length + OVERSHOOT:
        return (
            f"{name} ends at {end:g} s, but {utterance.audio.location} is {length:.2f} s long. "
            "Correct the end time, or write -1 for the end of the recording."
        )
    if not 0 <= start < min(end, length):
        return f"{name} starts at {start:g} s and ends at {min(end, length):g} s. Correct its times."
    if end - start > longest:
        return f"{name} lasts {end - start:.0f} s, and the limit is {longest} s. Cut it into segments."
    if not 0 <= (utterance.channel or 0) < header.channels:
        return f"{name} asks for channel {utterance.channel}, but there are {header.channels}, counted from 0."
    return None
