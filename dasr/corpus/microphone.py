"""Recording one turn of speech."""

from collections.abc import Iterable
from itertools import count, islice

import numpy as np

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError

BLOCKS = 10  # a second
PAUSE, LEAD, WAIT = 7, 3, 80  # blocks: that end a turn, that are kept before it, and that may pass without one
LOUDER = 4.0  # times the level of the quietest block, for speech
QUIETEST = 0.001


def record_turn(rate: int, most_seconds: int) -> FloatArray:
    try:
        import sounddevice
    except OSError as error:
        raise UserError("The microphone needs PortAudio. Install it, for example: apt install libportaudio2") from error
    try:
        with sounddevice.InputStream(rate, channels=1, dtype="float32") as stream:
            return until_a_pause(islice((stream.read(rate // BLOCKS)[0][:, 0] for _ in count()), most_seconds * BLOCKS))
    except sounddevice.PortAudioError as error:
        raise UserError(f"No microphone could be opened: {error}. Type the turns, or give audio files.") from error


def until_a_pause(blocks: Iterable[FloatArray]) -> FloatArray:
    """Empty if no one speaks."""
    kept, levels, loud = [], [], np.empty(0, int)
    for block in blocks:
        kept.append(block)
        levels.append(max(float(block.std()), QUIETEST))
        loud = np.flatnonzero(np.array(levels) > LOUDER * min(levels))
        if len(kept) > (loud[-1] + PAUSE if len(loud) else WAIT):
            break
    return np.concatenate(kept[max(loud[0] - LEAD, 0) : loud[-1] + LEAD]) if len(loud) else np.empty(0, np.float32)
