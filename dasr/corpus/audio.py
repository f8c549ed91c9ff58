"""Reading audio."""

import io
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError

AUDIO_SUFFIXES = ".wav", ".flac", ".opus", ".ogg", ".mp3", ".sph"


class AudioError(UserError):
    pass


@dataclass(frozen=True, slots=True)
class Source:
    """A file, or a shell command that prints one. Only a corpus that the user trusts may hold commands."""

    location: str
    is_command: bool = False

    @property
    def is_file(self) -> bool:
        return bool(self.location) and not self.is_command

    @contextmanager
    def open(self) -> Iterator[soundfile.SoundFile]:
        try:
            with soundfile.SoundFile(self._content()) as file:
                yield file
        except soundfile.LibsndfileError as error:
            raise AudioError(f"{self.location} is not readable audio: {error.error_string}") from error
        except TypeError as error:  # soundfile's answer to a .raw file
            raise AudioError(f"{self.location} has no header to give its rate. Convert it to WAV or FLAC.") from error

    def read(self, rate: int, start: float = 0.0, end: float | None = None, channel: int | None = None) -> FloatArray:
        with self.open() as file:
            return read_span(file, rate, start, end, channel)

    def _content(self) -> io.BytesIO | str:
        if self.is_command:
            done = subprocess.run(self.location, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
            if done.returncode:
                raise AudioError(f'"{self.location}" failed: {done.stderr.decode(errors="replace").strip()[-200:]}')
            return io.BytesIO(done.stdout)
        if not os.path.isfile(self.location):  # noqa: PTH113 (a million Paths take seconds)
            raise AudioError(f"{self.location} is not a file.")
        return self.location


def read_span(file: soundfile.SoundFile, rate: int, start: float, end: float | None, channel: int | None) -> FloatArray:
    """Mono samples in [-1, 1] at `rate`. With no channel, all are mixed down."""
    first = min(round(start * file.samplerate), file.frames)
    count = -1 if end is None else max(round(end * file.samplerate) - first, 0)
    if first != file.tell():
        file.seek(first)
    samples = file.read(count, dtype="float32", always_2d=True)
    if not np.isfinite(samples).all():
        raise AudioError(f"{file.name} holds samples that are not numbers.")
    mono = samples.mean(axis=1) if channel is None and file.channels > 1 else samples[:, channel or 0]
    return resample(mono, file.samplerate, rate)


def resample(samples: FloatArray, rate: int, new_rate: int) -> FloatArray:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
