"""Copies of the held-out sets in recorded noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.corpus.audio import Source
from dasr.corpus.manifests import Manifests, save_recording
from dasr.corpus.noise import with_noise
from dasr.corpus.utterance import Utterance
from dasr.corpus.validation import Header
from dasr.features.speech import read_samples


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
        if not (samples := Source(str(noise)).read(rate)).any():
            raise UserError(f"{noise} is silent, so it cannot serve as noise.")
        return samples

    def mix(task: tuple[str, Utterance]) -> list[tuple[Utterance, Header]]:
        name, u = task
        if (header := sets[name].headers[u.audio]).problem:  # unreadable, and so it stays
            return [(u, header)] * len(snrs)
        speech = read_samples(u, header.rate)
        copies = []
        for snr in snrs:
            mixture = with_noise(speech, noise_at(header.rate), snr, u.id)
            source, saved = save_recording(mixture, header.rate, noisy_name(name, snr), u.id, folder, home)
            copies.append((replace(u, recording=u.id, audio=source, start=0.0, end=None, channel=0), saved))
        return copies

    noisy = {}
    for name, own in sets.items():
        if name != "train" and own.spoken:
            mixed = executor.map(mix, [(name, utterance) for utterance in own.utterances], "mixing noise")
            for snr, pairs in zip(snrs, zip(*mixed, strict=True), strict=True):
                noisy[noisy_name(name, snr)] = Manifests([u for u, _ in pairs], {u.audio: h for u, h in pairs})
    return noisy
