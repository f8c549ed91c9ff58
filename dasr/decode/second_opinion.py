"""Rescoring a lattice's best hypotheses with Whisper."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.features.speech import Speech
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.paths import nbest_paths
from dasr.neural.manifest import FOLDER
from dasr.neural.options import WhisperOptions

WHISPER = "whisper"
RATE, LONGEST_FRAMES = 16000, 3000  # what Whisper hears

Judge = Callable[[FloatArray, Sequence[str]], FloatArray]  # from samples and sentences to their log probabilities


class SecondOpinion:
    def __init__(self, folder: Path, options: WhisperOptions, device: str) -> None:
        self.folder, self.options, self.device = folder, options, device
        self._judge: Judge | None = None
        self._opening = threading.Lock()

    @property
    def judge(self) -> Judge:
        from dasr.neural.whisper import Whisper

        with self._opening:
            self._judge = self._judge or Whisper(self.folder, self.device)
        return self._judge

    def __call__(self, lattice: Lattice, weights: Weights, words: Sequence[str], speech: Speech, index: int) -> Lattice:
        """The lattice itself if its best path is clear; or else its best paths alone, with new graph scores."""
        paths, scores = nbest_paths(lattice, weights, self.options.hypotheses), lattice.scores(weights)
        lead = scores[paths[0]].sum() - scores[paths[1]].sum() if len(paths) > 1 else np.inf
        if lead >= self.options.margin or speech.lengths[index] > LONGEST_FRAMES:
            return lattice
        sentences = [" ".join(words[word] for word in lattice.tokens(path).tolist()) for path in paths]
        opinions = self.judge(speech.samples(index, RATE), sentences)
        return _side_by_side(lattice, paths, self.options.weight * (opinions - opinions.max())).rounded()


def second_opinion(model: Path, options: WhisperOptions, device: str) -> SecondOpinion | None:
    folder = model / FOLDER / WHISPER
    return SecondOpinion(folder, options, device) if folder.is_dir() else None


def _side_by_side(lattice: Lattice, paths: Sequence[IntArray], bonuses: FloatArray) -> Lattice:
    """The paths, sharing only their two ends. Each one's last arc gets its bonus."""
    arcs, offsets = np.concatenate(paths), offsets_of(list(map(len, paths)))
    inner = np.ones(len(arcs), bool)
    inner[offsets[1:] - 1] = False
    target = np.where(inner, np.cumsum(inner), inner.sum() + 1)
    source = np.where(np.roll(inner, 1), np.roll(target, 1), 0)
    graph = lattice.graph[arcs]
    graph[~inner] += bonuses
    times = np.concatenate([[0], lattice.times[lattice.target[arcs[inner]]], [lattice.num_frames]])
    order = np.argsort(source, kind="stable")
    return replace(lattice.rebuilt(arcs[order], source[order], target[order], times), graph=graph[order])
