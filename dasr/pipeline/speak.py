"""Speaking a text corpus with espeak-ng. Training, dev and the other sets each have voices of their own."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy.fft import next_fast_len

from dasr.core.arrays import offsets_of
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.corpus import synthesis
from dasr.corpus.manifests import Manifests, save_recording
from dasr.corpus.options import SpeakOptions
from dasr.corpus.synthesis import LEVEL, SAMPLE_RATE, SLOPES, Samples, Speaker, rms
from dasr.corpus.utterance import Utterance
from dasr.lang.mandarin import syllables
from dasr.lang.text import is_mark, mostly_han, tokens

VARIANTS = {
    "train": "m1 m2 m4 m5 m6 m7 f2 f3 f4 Andrea belinda aunty steph2 Michael adam Annie",
    "dev": "m8 linda paul steph",
    "test": "m3 f1 f5 john Mike",
}
BABBLERS = "david", "steph3", "Gene"

Segments = list[Utterance]


def speak_sets(
    sets: dict[str, Manifests], options: SpeakOptions, folder: Path, home: Path, executor: Executor
) -> dict[str, Manifests]:
    """A FLAC file for each dialogue is written under `folder`, which will be moved to `home`."""
    if not shutil.which("espeak-ng"):
        raise UserError("speak.enabled needs espeak-ng. Install it, for example with: apt install espeak-ng")
    texts = [segment.text for segment in sets["train"].utterances if segment.text]
    language = "cmn-latn-pinyin" if mostly_han(texts) else "en-us"
    babble = _babble(texts, language) if options.conditions else np.empty(0)

    def speak_dialogue(task: tuple[str, int, Segments]) -> dict[str, Manifests]:
        name, number, segments = task
        random = np.random.default_rng(crc32(segments[0].id.encode()))
        variants = VARIANTS.get(name, VARIANTS["test"]).split()
        people = list(dict.fromkeys(segment.speaker for segment in segments))
        voices = [voice(variants[(number + people.index(s.speaker)) % len(variants)], language) for s in segments]
        clean = [say(s.text or "", own, random) for s, own in zip(segments, voices, strict=True)]
        kind, edges = str(random.choice(list(SLOPES))), offsets_of(list(map(len, clean))) / SAMPLE_RATE
        usual = np.concatenate([synthesis.add_noise(one, kind, random, options.snr) for one in clean])
        versions = {name: usual}
        for condition in options.conditions if name == "test" else ():
            versions[f"test-{condition}"] = usual + _noise(condition, kind, len(usual), babble, random)
        key, spoken = f"{name}_{number}", {}
        for version, samples in versions.items():
            source, header = save_recording(samples, SAMPLE_RATE, version, key, folder, home)
            placed = [
                replace(s, recording=key, audio=source, start=start, end=end, speaker=own.name)
                for s, own, start, end in zip(segments, voices, edges.tolist(), edges[1:].tolist(), strict=False)
            ]
            spoken[version] = Manifests(placed, {source: header})
        return spoken

    tasks = []
    for name, (utterances, _) in sets.items():
        most = options.train_utterances if name == "train" else options.held_out_utterances
        tasks += [(name, *pair) for pair in enumerate(_dialogues(utterances, most))]
    joined = defaultdict[str, Manifests](lambda: Manifests([], {}))
    for versions in executor.map(speak_dialogue, tasks, "speaking"):
        for name, own in versions.items():
            joined[name].utterances.extend(own.utterances)
            joined[name].headers.update(own.headers)
    return dict(joined)


def _dialogues(segments: Segments, most: int | None) -> list[Segments]:
    """Whole ones, in an order that does not follow their names, until there are `most` utterances."""
    groups = defaultdict(list)
    for segment in segments:
        if segment.text is not None:
            groups[segment.dialogue or segment.id].append(segment)
    shuffled = [groups[name] for name in sorted(groups, key=lambda name: crc32(name.encode()))]
    return shuffled[: np.searchsorted(offsets_of(list(map(len, shuffled))), most) if most else None]


def voice(variant: str, language: str) -> Speaker:
    code = crc32(variant.encode())
    return Speaker(variant, f"{language}+{variant}", pitch=38 + code % 25, rate=170 + code // 25 % 30)


def say(text: str, voice: Speaker, random: np.random.Generator) -> Samples:
    words = [word.strip("[]") for word in tokens(text) if not is_mark(word)]
    if voice.voice.startswith("cmn"):
        words = [syllable for word in words for syllable in syllables(word)]
    try:
        return synthesis.with_margins(synthesis.speak(" ".join(words).lower(), voice, random), random)
    except subprocess.CalledProcessError as error:
        raise UserError(f"espeak-ng failed with the voice {voice.voice}: {error.stderr.decode().strip()}") from error


def _babble(texts: Sequence[str], language: str) -> Samples:
    """Other voices saying training sentences, all at once, with an RMS of 1."""
    random = np.random.default_rng(0)
    scripts = (" ".join(texts[index] for index in random.integers(len(texts), size=40)) for _ in BABBLERS)
    tracks = [say(script, voice(name, language), random) for name, script in zip(BABBLERS, scripts, strict=True)]
    mixed = np.sum([np.resize(track, max(map(len, tracks))) for track in tracks], axis=0)
    return mixed / max(rms(mixed), 1e-9)


def _noise(condition: str, colour: str, length: int, babble: Samples, random: np.random.Generator) -> Samples:
    kind, snr = condition.split("_")
    noise, quick = np.zeros(length), next_fast_len(length, real=True)
    if kind == "noise":
        noise += synthesis.make_noise(colour, quick, random)[:length]
    if kind in ("steps", "both"):
        noise += synthesis.footsteps(quick, random)[:length]
    if kind in ("babble", "both"):
        noise += np.resize(np.roll(babble, random.integers(len(babble))), length)
    return noise * LEVEL * 10 ** (-int(snr) / 20) / max(rms(noise), 1e-9)
