"""Decoding under a grammar: rejecting all other sound, and asking Whisper where the CTC model is in doubt."""

import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from dasr.acoustic.interface import Acoustic
from dasr.core.arrays import FloatArray
from dasr.core.options import Options
from dasr.decode.grammar_search import GrammarSearch
from dasr.features.speech import Speech
from dasr.lang.grammar_model import GrammarModel, WordModel
from dasr.lang.lexicon import Lexicon
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.paths import best_path, nbest_paths
from dasr.neural.ctc import PretrainedModel
from dasr.search.acceptors import acceptor, of_sentences
from dasr.search.ctc_graph import STATES, build_ctc_graph
from dasr.search.graph import Graph
from dasr.search.hmm import phone_starts

if TYPE_CHECKING:
    from dasr.neural.whisper import Whisper

WHISPER = "whisper"
GUESSES = 5  # of the CTC model's, that Whisper starts from
WHISPER_BEAM = 4.0  # in its log probabilities
WORD_BONUS = 0.75  # likewise; in noise, both models would rather drop a word than guess it
LONGEST_FRAMES = 2990  # that it can hear


class WhisperOptions(Options):
    model: str | None
    language: str
    weight: float = Field(gt=0)
    sure: float = Field(ge=0)


class GrammarOptions(Options):
    path: Path | None
    beam: float = Field(gt=0)
    lattice_beam: float = Field(gt=0)
    most_mismatch: float = Field(gt=0)
    whisper: WhisperOptions


def mismatch(lattice: Lattice, scores: FloatArray, weights: Weights) -> float:
    """How far the best path's log posterior falls below that of each frame's best token, for each of its tokens."""
    if not (lattice.complete and lattice.num_arcs):
        return np.inf
    path = best_path(lattice, weights)
    tokens = np.count_nonzero(phone_starts(lattice.ids_of(path), STATES)[1])
    return float(scores.max(axis=1).sum() - lattice.acoustic[path].sum()) / tokens if tokens else np.inf


class Commands:
    def __init__(self, acoustic: PretrainedModel, lm: GrammarModel, options: GrammarOptions) -> None:
        self.acoustic, self.lm, self.options = acoustic, lm, options
        self._opening = threading.Lock()

    @classmethod
    def of(cls, acoustic: Acoustic, lm: WordModel, options: GrammarOptions) -> "Commands | None":
        """None unless a pretrained model decodes under a grammar."""
        return (
            cls(acoustic, lm, options)
            if isinstance(acoustic, PretrainedModel) and isinstance(lm, GrammarModel)
            else None
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Commands, (self.acoustic, self.lm, self.options)

    @cached_property
    def open_graph(self) -> Graph:
        """For what the grammar rejects."""
        return self.acoustic.open_graph(self.lm.lexicon)

    def second_graph(self, lattice: Lattice, weights: Weights, speech: Speech, index: int) -> Graph | None:
        """Of the sentences that either model favours, with Whisper's scores. None if it need not be asked."""
        if not (self.acoustic.folder / WHISPER).is_dir() or speech.lengths[index] > LONGEST_FRAMES:
            return None
        paths, scores = nbest_paths(lattice, weights, GUESSES), lattice.scores(weights)
        guesses, best = [tuple(lattice.tokens(path).tolist()) for path in paths], scores[paths[0]].sum()
        rivals = [
            words
            for words, path in zip(guesses, paths, strict=True)
            if best - scores[path].sum() < self.options.whisper.sure
        ]
        if len({self.lm.meaning(words) for words in rivals}) < 2:
            return None
        with self._opening:
            whisper, search = self._whisper
        hearing = whisper.hear(speech.samples(index, whisper.sample_rate), search.choices)
        found = search(hearing.grow, whisper.opening, guesses, WHISPER_BEAM)
        opinions = np.array([score + WORD_BONUS * len(words) for words, score in found.items()])
        sentences = [np.array(words, np.int64) for words in found]
        costs = self.options.whisper.weight * (opinions.max() - opinions) - self.lm.score(sentences)
        words = np.unique(np.concatenate(sentences))
        return build_ctc_graph(self.acoustic.alphabet.topology, self._spelled, words, of_sentences(sentences, costs))

    @cached_property
    def _spelled(self) -> Lexicon:
        return self.acoustic.alphabet.lexicon(self.lm.lexicon.words, self.acoustic.cutter())

    @cached_property
    def _whisper(self) -> "tuple[Whisper, GrammarSearch]":
        from dasr.neural.whisper import Whisper

        whisper = Whisper(self.acoustic.folder / WHISPER, self.options.whisper.language, self.acoustic.device)
        written = {number: word for word, number in self.lm.ids.items()}
        capitals = all(word.isupper() for word in written.values())

        def spell(word: int, opens: bool) -> list[int]:
            text = written[word].lower() if capitals else written[word]
            return whisper.tokens(
                f" {text[0].upper()}{text[1:]}" if opens or text in ("i", "i'd", "i'm") else f" {text}"
            )

        return whisper, GrammarSearch(acceptor(self.lm, 0), spell, whisper.end)
