"""Checking a corpus's rows against their audio, and reporting all that is wrong at once."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dasr.core.errors import UserError, listing
from dasr.core.executor import Executor
from dasr.corpus.audio import AudioError, Source
from dasr.corpus.utterance import LONGEST_SECONDS, MOST_WORDS, NO_AUDIO, Utterance

log = logging.getLogger(__name__)

OVERSHOOT = 0.5  # seconds by which a segment may pass its recording's end, and be clipped; the same as in Kaldi
MOST_UNUSABLE = 0.02  # of a set
ALWAYS_TOLERATED = 3  # in a set of at least ten times as many
LONGEST_RECORDING = 24 * 3600
LONGEST_ID = 200  # bytes, so that it can name a file
MOST_SHOWN = 100


class Header(NamedTuple):
    rate: int
    samples: int
    channels: int
    problem: str | None = None

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    def span(self, utterance: Utterance) -> tuple[float, float]:
        """Its start and end, within the recording."""
        length = (utterance.end or 0.0) if utterance.audio == NO_AUDIO else self.seconds
        start = min(utterance.start, length)
        return start, max(start, min(utterance.end or length, length))


Headers = dict[Source, Header]


def refuse(problems: Sequence[str]) -> None:
    """If there are any. The log gets those that the message has no room for."""
    if len(problems) > MOST_SHOWN:
        log.info("Every problem:\n%s", "\n".join(problems))
    if problems:
        more = "\nIn a run, the step's file under log/ lists them all." * (len(problems) > MOST_SHOWN)
        raise UserError(f"The corpus has {len(problems)} problem(s):\n{listing(problems, MOST_SHOWN)}{more}")


def validate(
    sets: Mapping[str, Sequence[Utterance]], found: Sequence[str] = (), longest: float = LONGEST_SECONDS
) -> Headers:
    """Unreadable audio alone is not refused here, but has a header with a `problem`. `found` are a reader's own."""
    problems, sources = list(found), dict.fromkeys(u.audio for utterances in sets.values() for u in utterances)
    commands = [source for source in sources if source.is_command]
    headers = dict(zip(commands, Executor().map(_read_header, commands), strict=True))
    # soundfile opens one file at a time, so threads would only wait for each other.
    headers |= ((source, _read_header(source)) for source in sources if not source.is_command)
    del sources
    for utterances in sets.values():
        problems += _clashes(utterances)
        problems += [f"{u.origin}: {cause}" for u in utterances if (cause := _fault(u, headers[u.audio], longest))]
    for name, utterances in sets.items() if problems else ():
        transcribed = name == "train" and any(u.text is not None and u.audio != NO_AUDIO for u in utterances)
        problems += unusable(utterances, headers, transcribed).values()
    refuse(problems)
    return headers


def unusable(utterances: Sequence[Utterance], headers: Headers, need_text: bool) -> dict[str, str]:
    """By id, with the reasons."""
    problems = {}
    for u in utterances:
        if problem := headers[u.audio].problem:
            problems[u.id] = f"{u.origin}: {problem}"
        elif need_text and u.text is None and (u.audio != NO_AUDIO or u.role != "system"):
            problems[u.id] = f'{u.origin}: "{u.id}" has no transcript.'
    return problems


def tolerate(sets: Mapping[str, tuple[Sequence[str], int]]) -> None:
    """A few unusable utterances in a set are named; many stop the run. Each set has its problems, and its size."""
    refused, headings = False, {}
    for name, (problems, total) in sets.items():
        if problems:
            headings[name] = f'{len(problems)} of the {total} utterances of "{name}" cannot be used'
            refused |= len(problems) > max(MOST_UNUSABLE * total, min(ALWAYS_TOLERATED, total // 10))
            log.info("%s:\n%s", headings[name], "\n".join(problems))
    if refused:
        parts = (f"{heading}:\n{listing(sets[name][0], MOST_SHOWN)}" for name, heading in headings.items())
        raise UserError("\n".join([*parts, "Repair or remove them."]))
    for name, heading in headings.items():
        fate = "They are left out" if name == "train" else "They get empty hypotheses, and count as errors"
        log.warning("%s. %s:\n%s", heading, fate, listing(sets[name][0]))


def clipped(utterances: Sequence[Utterance], headers: Headers) -> list[Utterance]:
    """Each with an end within its recording, in the order that keeps a speaker's together."""
    return sorted((replace(u, end=max(u.start, headers[u.audio].span(u)[1])) for u in utterances), key=by_speaker)


def by_speaker(utterance: Utterance) -> tuple[str, str, float, str]:
    return utterance.speaker, utterance.recording, utterance.start, utterance.id


def _read_header(source: Source) -> Header:
    if source == NO_AUDIO:
        return Header(16000, 0, 1)
    try:
        with source.open() as file:
            problem = None if file.frames else f"{source.location} holds no samples."
            return Header(file.samplerate, file.frames, file.channels, problem)
    except AudioError as error:
        return Header(16000, 0, 1, str(error))


def _clashes(utterances: Sequence[Utterance]) -> Iterator[str]:
    firsts = {u.id: u for u in reversed(utterances)}
    yield from (f'{u.origin}: "{u.id}" is also at {firsts[u.id].origin}.' for u in utterances if firsts[u.id] is not u)
    firsts = {u.recording: u for u in reversed(utterances)}
    for u in utterances:
        if (first := firsts[u.recording]).audio != u.audio and first.id != u.id:
            yield f'{u.origin}: the recording "{u.recording}" is another file at {first.origin}.'


def _fault(utterance: Utterance, header: Header, longest: float) -> str | None:
    name, length = f'"{utterance.id}"', header.seconds
    start, end = utterance.start, length if utterance.end is None else utterance.end
    for key in (utterance.id, utterance.recording):
        if key.split() != [key]:
            return f'the id "{key}" is empty or holds a space, which Kaldi\'s formats cannot carry. Rename it.'
        if len(key.encode()) > LONGEST_ID:
            return f'the id "{key[:40]}..." has more than {LONGEST_ID} bytes, which is the limit. Rename it.'
    if len(text := utterance.text or "") > MOST_WORDS and len(text.split()) > MOST_WORDS:
        return f"{name} has more than {MOST_WORDS} words, which is the limit. Cut it into turns."
    if header.problem or utterance.audio == NO_AUDIO:
        return None
    if not math.isfinite(start + end):
        return f"{name} has a time that is not a number."
    if end > length + OVERSHOOT:
        return (
            f"{name} ends at {end:g} s, but {utterance.audio.location} is {length:.2f} s long. "
            "Correct the end time, or write -1 for the end of the recording."
        )
    if not 0 <= start < min(end, length):
        return f"{name} starts at {start:g} s and ends at {min(end, length):g} s. Correct its times."
    if end - start > (most := LONGEST_RECORDING if utterance.is_bare else longest):
        return f"{name} lasts {end - start:.0f} s, and the limit is {most} s. Cut it into segments."
    if not 0 <= (utterance.channel or 0) < header.channels:
        return f"{name} asks for channel {utterance.channel}, but there are {header.channels}, counted from 0."
    return None
