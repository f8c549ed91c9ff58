"""Copies of the held-out sets in recorded noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from lhotse import Recording, RecordingSet, SupervisionSegment, SupervisionSet

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.corpus.audio import Source, read_span
from dasr.corpus.manifests import Manifests, save_recording
from dasr.corpus.noise import with_noise


def noisy_name(name: str, snr: int) -> str:
    return f"{name}-{snr}db"


def noisy_sets(
    sets: dict[str, Manifests], noise: Path | None, snrs: Sequence[int], folder: Path, home: Path, executor: Executor
) -> dict[str, Manifests]:
    """Each utterance becomes a recording under `folder`, which will be moved to `home`."""
    if not noise:
        raise UserError("corpus.snrs needs a recording of noise. Name one with --set corpus.noise=FILE.")

    @cache
    def noise_at(rate: int) -> FloatArray:
        with Source(str(noise)).open() as file:
            if not (samples := read_span(file, rate, 0, None, None)).any():
                raise UserError(f"{noise} is silent, so it cannot serve as noise.")
        return samples

    def mix(task: tuple[str, Recording, SupervisionSegment]) -> list[tuple[Recording, SupervisionSegment]]:
        name, recording, segment = task
        if not segment.duration:  # unreadable, and so it stays
            return [(recording, segment)] * len(snrs)
        source, rate = recording.sources[0], recording.sampling_rate
        with Source(source.source, source.type == "command").open() as file:
            channel = segment.channel if isinstance(segment.channel, int) else None
            speech = read_span(file, rate, segment.start, segment.end, channel)
        mixtures = {noisy_name(name, snr): with_noise(speech, noise_at(rate), snr, segment.id) for snr in snrs}
        moved = replace(segment, recording_id=segment.id, start=0.0, channel=0)
        return [(save_recording(own, rate, copy, segment.id, folder, home), moved) for copy, own in mixtures.items()]

    copies = {}
    for name, (recordings, supervisions) in sets.items():
        if name != "train" and (by_id := {recording.id: recording for recording in recordings}):
            tasks = [(name, by_id[segment.recording_id], segment) for segment in supervisions]
            for snr, pairs in zip(snrs, zip(*executor.map(mix, tasks, "mixing noise"), strict=True), strict=True):
                own, segments = zip(*pairs, strict=True)
                copies[noisy_name(name, snr)] = Manifests(RecordingSet(list(own)), SupervisionSet(list(segments)))
    return copies
