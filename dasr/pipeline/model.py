"""Recognising audio with a finished model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dasr.acts.grammar_acts import GrammarActs
from dasr.acts.loading import load_acts
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray, runs
from dasr.core.executor import Executor
from dasr.corpus.audio import AudioError, Source, read_span, resample
from dasr.corpus.sides import loudness, sides, turns
from dasr.decode.new_words import with_new_words
from dasr.decode.recognizer import Unit
from dasr.features.cepstra import Cepstra
from dasr.features.mfcc import FRAME_SHIFT, Mfcc
from dasr.features.pauses import split_spans
from dasr.features.speech import Speech
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.lattice import Lattice
from dasr.neural.manifest import is_neural
from dasr.neural.model import NeuralModel
from dasr.pipeline.hardware import choose_device
from dasr.pipeline.model_folder import load_model

if TYPE_CHECKING:
    from dasr.acts.model import ActModel

BATCH_FILES = 256
BATCH_SECONDS = 3600  # of audio that is held in memory, give or take a file


@dataclass(frozen=True)
class Recognition:
    """One file, or one segment of a long one. Times are seconds."""

    id: str
    start: float
    end: float
    text: str
    phones: str
    nbest: tuple[Hypothesis, ...]
    act: str | None = None  # None if the model has no detectors
    scores: dict[str, float] = field(default_factory=dict)
    slots: list[dict[str, str | None]] = field(default_factory=list)
    channel: int | None = None  # 0 or 1, if the file holds the two sides of a call

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "channel" or value is not None}
        return fields | {"nbest": [hypothesis.to_json() for hypothesis in self.nbest]}


class _Sound(NamedTuple):
    name: str
    frames: FloatArray
    samples: FloatArray  # empty unless a network will read them
    seconds: float
    spans: list[slice]  # the frames to decode
    channel: int | None = None


class _Span(NamedTuple):
    name: str
    start: float
    end: float
    channel: int | None


class Model:
    def __init__(self, folder: Path | str, nj: int | None = None, device: str = "cpu") -> None:
        self.folder = folder = Path(folder)
        chosen, _ = choose_device(device, nj, is_neural(folder))
        self.executor = Executor(nj, device=chosen, gpu_allowed=device != "cpu")
        self.dictionary_path = folder / "dictionary.txt"
        self.name, self.features, self.recognizer, self.readouts, self.nbest = load_model(folder, chosen.name)
        self.mfcc = Mfcc(self.features, self.executor.device)

    @cached_property
    def acts(self) -> "ActModel | GrammarActs | None":
        return load_acts(self.folder / "acts", self.executor.jobs, self.executor.device.name)

    def recognize(self, *files: Path | str, same_speaker: bool = False) -> list[Recognition]:
        """Each file is taken for a new speaker, unless `same_speaker`, which lets short files adapt together."""
        results = []
        for result in self.stream(files, same_speaker):
            if isinstance(result, AudioError):
                raise result
            results.append(result)
        return results

    def stream(self, files: Sequence[Path | str], same_speaker: bool = False) -> Iterator[Recognition | AudioError]:
        """As `recognize`, a batch at a time. An unreadable file gives its error, and the others go on."""
        heard, seconds = list[_Sound](), 0.0
        for result in self.executor.map(self._listen, list(map(Path, files))):
            if isinstance(result, AudioError):
                yield result
                continue
            heard += result
            seconds += sum(sound.seconds for sound in result)
            if len(heard) >= BATCH_FILES or (seconds > BATCH_SECONDS and len(result[0].samples)):
                yield from self._recognize(heard, same_speaker)
                heard, seconds = [], 0.0
        if heard:
            yield from self._recognize(heard, same_speaker)

    def _listen(self, path: Path) -> list[_Sound] | AudioError:
        try:
            with Source(str(path)).open() as file:
                levels = loudness(file) if file.channels == 2 else np.empty((0, 1))
                sounds = []
                for channel in sides(levels):
                    sound = self._sound(path.stem, read_span(file, self._rate, 0, None, channel))
                    sounds.append(
                        sound if channel is None else sound._replace(channel=channel, spans=turns(levels[:, channel]))
                    )
                return sounds
        except AudioError as error:
            return error

    @property
    def _rate(self) -> int:
        acoustic = self.recognizer.acoustic
        return acoustic.sample_rate if isinstance(acoustic, NeuralModel) else self.features.sample_rate

    def _sound(self, name: str, samples: FloatArray) -> _Sound:
        frames = self.mfcc(resample(samples, self._rate, self.features.sample_rate))
        kept = samples if isinstance(self.recognizer.acoustic, NeuralModel) else np.empty(0, np.float32)
        return _Sound(name, frames, kept, len(samples) / self._rate, [slice(0, len(frames))])

    def hear(self, clips: Sequence[FloatArray], rate: int) -> list[Turn]:
        """As detectors read them. Each clip is a new speaker's, and gives one turn if it lasts 30 s at most."""
        sounds = [self._sound(str(number), resample(clip, rate, self._rate)) for number, clip in enumerate(clips)]
        return [turn for _, turn in self._turns(sounds, same_speaker=False)] if sounds else []

    def _recognize(self, heard: Sequence[_Sound], same_speaker: bool) -> Iterable[Recognition]:
        pairs = self._turns(heard, same_speaker)
        results = [
            Recognition(
                *span[:3], " ".join(t.words[0].tokens), " ".join(t.phones[0].tokens), t.words, channel=span.channel
            )
            for span, t in pairs
        ]
        if not self.acts:
            return results
        decided = zip(results, self.acts.predict([turn for _, turn in pairs]), strict=True)
        return [replace(result, act=d.act, scores=d.scores, slots=d.slots) for result, d in decided]

    def _turns(self, heard: Sequence[_Sound], same_speaker: bool) -> list[tuple[_Span, Turn]]:
        spans, parts, speakers, clips = [], [], [], []
        for number, (name, frames, samples, seconds, spoken, channel) in enumerate(heard):
            for part in split_spans(frames[:, 0], spoken):
                start, end = part.start * FRAME_SHIFT, seconds if part.stop == len(frames) else part.stop * FRAME_SHIFT
                spans.append(_Span(name, round(start, 2), round(end, 2), channel))
                parts.append(frames[part])
                speakers.append(f"side {channel}" if same_speaker else str(number))
                clips.append(
                    partial(resample, samples[round(start * self._rate) : round(end * self._rate)], self._rate)
                )
        speech = Speech.join(Cepstra.of(np.concatenate(parts), list(map(len, parts)), speakers), clips)
        transforms = self.recognizer.adapt(speech, self.executor)

        def decode(batch: slice) -> list[Turn]:
            decoded = self.recognizer.decode(speech[batch], transforms, self.executor.device)
            return [self._turn(key, lattices) for (key, *_), lattices in zip(spans[batch], decoded, strict=True)]

        batches = runs(speech.lengths, self.recognizer.batch_frames)
        return list(zip(spans, chain.from_iterable(self.executor.map(decode, batches)), strict=True))

    def _turn(self, key: str, lattices: dict[Unit, Lattice]) -> Turn:
        readouts = self.readouts.copy()
        if new_words := self.recognizer.new_words:
            words = new_words.listed([lattices["words"]])
            lattices["words"] = new_words.labelled(lattices["words"], {word: i for i, word in enumerate(words)})
            readouts["words"] = with_new_words(readouts["words"], words)
        lists = {unit: tuple(readouts[unit].nbest(lattice, self.nbest)) for unit, lattice in lattices.items()}
        graphs = {
            unit: readouts[unit].graph(lattice) for unit, lattice in lattices.items() if (self.folder / "acts").is_dir()
        }
        turn = Turn(key, lists["words"], lists.get("phones", (Hypothesis(()),)), alone=True)
        return replace(turn, word_graph=graphs.get("words"), phone_graph=graphs.get("phones"))
