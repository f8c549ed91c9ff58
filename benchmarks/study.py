"""A finished work folder's turns, the conditions to test them under, and detectors trained on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import dasr
from dasr.acts.catalogue import make_detector, parameters_of
from dasr.acts.detector import Detector
from dasr.acts.options import DetectorName
from dasr.acts.turn import Dialogues, Turn
from dasr.core.executor import Executor
from dasr.lang.scoring import Errors
from dasr.lang.text import scored_words
from dasr.lattice.hypothesis import Hypothesis
from dasr.pipeline.act_study import Labelled
from dasr.pipeline.recipe import Recipe
from dasr.pipeline.settings import load_config
from dasr.pipeline.step import stage
from dasr.pipeline.turns import corpus_turns
from dasr.pipeline.work import WorkDir


class Study:
    """Runs the recipe as far as its lattices, if that is not done. `results` holds its figures."""

    def __init__(self, recipe: str, corpus: Path | None, work: Path, settings: Sequence[str]) -> None:
        self.recipe, self.corpus_dir, self.work, self.settings = recipe, corpus, work, list(settings)
        self.results = dasr.run(recipe, corpus, work, stop_stage=9, settings=settings)
        config, self.executor = load_config(found := Recipe.find(recipe), settings), Executor()
        step = stage(10, reads=["data", "exp"])(lambda: None).for_model(config.model, Path(__file__))
        self.options = config.acts
        self.corpus = corpus_turns(
            WorkDir(work.absolute(), work, step, found, self.executor),
            self.options.hypotheses,
            config.lexicon.path,
            config.corpus.acoustic_scale,
        )
        self.sets = {name: Labelled.of(own, self.options.left_out) for name, own in self.corpus.sets.items()}

    def fit(self, name: DetectorName, transcripts: bool = False, **changes: Any) -> Detector:
        """With `transcripts`, it learns and is tuned on those alone."""
        parameters = parameters_of(name, self.options) | changes
        detector = make_detector(name, parameters, self.corpus.classes, self.executor.jobs, "cpu")
        train, dev = (as_said(self.sets[own]) if transcripts else self.sets[own] for own in ("train", "dev"))
        return detector.fit(*train[:2], *dev[:2])


def changed(own: Labelled, change: Callable[[Turn], Turn]) -> Labelled:
    """Every turn, and every turn before one, through `change`."""
    dialogues, turns = Dialogues(own.turns), dict[int, Turn]()
    for turn in dialogues.turns:
        turns[id(turn)] = replace(change(turn), previous=turns.get(id(turn.previous)))
    return own._replace(turns=[turns[id(turn)] for turn in own.turns])


def as_said(own: Labelled, retained: float = 1.0) -> Labelled:
    """The transcripts, with this share of their words kept at random. Phones stay whole."""
    rng = np.random.default_rng(0)

    def change(turn: Turn) -> Turn:
        words = tuple(word for word in turn.word_transcript or () if rng.random() < retained)
        phones = Hypothesis(turn.phone_transcript or ())
        return replace(turn, words=(Hypothesis(words),), phones=(phones,), word_graph=None, phone_graph=None)

    return changed(own, change)


def word_error(turns: Sequence[Turn]) -> float:
    pairs = ((turn.word_transcript or (), turn.word_list(1)[0].tokens) for turn in turns)
    return Errors.sum(Errors.between(*map(scored_words, pair)) for pair in pairs).rate


def accuracy(detector: Detector, own: Labelled) -> float:
    return round(100 * detector.score(*own[:2]), 1)
