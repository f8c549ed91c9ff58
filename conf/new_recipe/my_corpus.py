"""A reader to edit, for a layout of your own. To use it, set corpus.reader to my_corpus.

As it stands it reads SPEAKER/NAME.wav, with the transcript in SPEAKER/NAME.txt.
"""

from pathlib import Path

from dasr.corpus.audio import Source
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import Utterance


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    utterances, files = [], [folder, *folder.glob("*/")]
    for audio in sorted(folder.glob("*/*.wav")):
        speaker, transcript = audio.parent.name, audio.with_suffix(".txt")
        key = "_".join(f"{speaker}-{audio.stem}".split())
        text = transcript.read_text(encoding="utf-8-sig") if transcript.exists() else None
        # Utterance also takes start, end, channel, act, emotion, dialogue and turn.
        utterances.append(Utterance(key, key, Source(str(audio)), speaker, text, origin=str(audio)))
        files.append(transcript)
    # Dev and test are carved from train, unless they are given too. A change to any of the files redoes stage 1.
    return Corpus(to_manifests({"train": utterances}), files)
