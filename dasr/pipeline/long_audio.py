"""Cutting recordings that come without segments: a call into each side's turns, and a long one at its pauses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dasr.core.executor import Executor
from dasr.corpus.audio import AudioError
from dasr.corpus.sides import LOUDNESS_RATE, loudness, sides, turns
from dasr.corpus.utterance import LONGEST_SECONDS, Utterance
from dasr.corpus.validation import Headers
from dasr.features.pauses import split_at_pauses, split_spans

QUIETEST = 1e-5


def cut_recordings(
    utterances: Sequence[Utterance], headers: Headers, executor: Executor, longest_bare: float = LONGEST_SECONDS
) -> list[Utterance]:
    """A segment's id ends in its side, A or B, if it has one, and then in its first frame and its end."""

    def needs(u: Utterance) -> tuple[bool, bool]:
        start, end = headers[u.audio].span(u)
        may_be_call = u.is_bare and u.channel is None and headers[u.audio].channels == 2
        return may_be_call, end - start > (longest_bare if u.is_bare else LONGEST_SECONDS)

    def cut(u: Utterance) -> list[Utterance]:
        (may_be_call, is_long), parts = needs(u), []
        try:
            with u.audio.open() as file:
                levels = loudness(file, u.start, u.end)
        except AudioError:  # its features will say so
            return [u]
        for channel in sides(levels) if may_be_call else [u.channel]:
            level = levels.mean(axis=1) if channel is None else levels[:, channel]
            if channel is not None and may_be_call:
                side = replace(u, id=f"{u.id}-{'AB'[channel]}", speaker=f"{u.speaker}-{'AB'[channel]}", channel=channel)
                parts += [_segment(side, part) for part in split_spans(np.log(level + QUIETEST), turns(level))]
            else:
                parts += [_segment(u, part) for part in split_at_pauses(np.log(level + QUIETEST))] if is_long else [u]
        return parts

    chosen = [u for u in utterances if any(needs(u))]
    pieces = dict(zip((u.id for u in chosen), executor.map(cut, chosen, "cutting"), strict=True))
    return [piece for u in utterances for piece in pieces.get(u.id, [u])]


def _segment(u: Utterance, frames: slice) -> Utterance:
    start, end = (round(u.start + frame / LOUDNESS_RATE, 6) for frame in (frames.start, frames.stop))
    return replace(u, id=f"{u.id}-{frames.start:07d}-{frames.stop:07d}", start=start, end=end)
