"""Small neural networks on expected n-gram counts, over a window of turns. They give slots as well as acts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax

from dasr.acts.estimator import estimator, threads_of
from dasr.acts.features import Bag, joined, matrix, vocabulary
from dasr.acts.layers import Inputs, forward
from dasr.acts.slot_detector import SlotDetector
from dasr.acts.slots import Chances, candidates
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.lattice.hypothesis import Hypothesis

LEAST_TURNS = 2000  # from which a feature must occur twice
FURTHEST = 8  # turns back that a speaker's latest is looked for
EXTRA_SHARE = 0.3  # of a turn, for its transcript or its copy
ALONE_EVERY = 7  # one turn in this many is also learned without its dialogue, since a lone line or file has none


@estimator
class Network(SlotDetector):
    """Each turn's features are summed into one vector. A hidden layer reads that of the turn, and those before it.

    window: the earlier turns that are read.
    size: of a turn's vector. The hidden layer has twice as many units.
    epochs: passes over the turns; a small corpus gets more.
    networks: how many are trained and averaged.

    `SlotDetector` explains the other parameters.
    """

    window: int = 3
    size: int = 96
    epochs: int = 8
    networks: int = 2
    n_jobs: int = 1

    def _learn(self, turns: Sequence[Turn], labels: list[int]) -> dict[str, Any]:
        from dasr.acts.network_training import Targets, train_networks  # torch takes seconds to import

        versions = [(*one, label) for n, label in enumerate(labels) for one in _versions(turns[n], n)]
        examples, shares, own_labels = zip(*versions, strict=True)
        bags, windows, found = self._read(examples)
        keys = vocabulary([*bags, *(bag for *_, bag in found)], 1 + (len(turns) >= LEAST_TURNS))
        pairs = [(owner, phrase) for owner, phrase, _ in found]
        targets = Targets.of([turn.slots for turn in examples], own_labels, shares, pairs, self.table_)
        sizes = self.size, self.epochs, self.networks, threads_of(self.n_jobs)
        return {"keys": keys} | train_networks(_inputs(bags, windows, found, keys), targets, *sizes)

    def _read(self, turns: Sequence[Turn]) -> tuple[list[Bag], IntArray, list[tuple[int, str, Bag]]]:
        """The bags of all the turns in view, after an empty one; each turn's window of them; and the candidates."""
        bags, rows, windows = [Bag.of({})], {id(None): 0}, []
        for turn in turns:
            for link in (window := _window(turn, self.window)):
                if link and id(link) not in rows:
                    rows[id(link)] = len(bags)
                    bags.append(joined(*self.features_.of(link)))
            windows.append([rows[id(link)] for link in window])
        mentioned = (candidates(turn, self.features_) for turn in turns if self.table_.kinds)
        return (
            bags,
            np.array(windows),
            [(owner, *pair) for owner, some in enumerate(mentioned) for pair in some.items()],
        )

    def _outputs(self, turns: Sequence[Turn]) -> tuple[FloatArray, Sequence[Chances]]:
        bags, windows, found = self._read(turns)
        inputs = _inputs(bags, windows, found, self.arrays_["keys"])
        networks = ({name: a[n] for name, a in self.arrays_.items() if name != "keys"} for n in range(self.networks))
        acts, outputs, values = zip(*(forward(np, parameters, inputs) for parameters in networks), strict=True)
        slots = self.table_.plausible(expit(outputs).mean(axis=0))
        for (owner, phrase, _), own in zip(found, expit(values).mean(axis=0).tolist(), strict=True):
            slots[owner].update(zip(self.table_.fillings(phrase), own, strict=True))
        return log_softmax(np.array(acts), axis=2).mean(axis=0), slots


def _inputs(bags: list[Bag], windows: IntArray, found: list[tuple[int, str, Bag]], keys: IntArray) -> Inputs:
    owners = np.array([owner for owner, *_ in found], np.int64)
    return Inputs(matrix(bags, keys), windows, matrix([bag for *_, bag in found], keys), owners)


def _window(turn: Turn, size: int) -> list[Turn | None]:
    """The turn, those before it, and the latest ones of another speaker and of its own."""
    past = turn.past(max(size, FURTHEST))
    latest = (next((one for one in past if (one.speaker == turn.speaker) == own), None) for own in (False, True))
    return [turn, *[*past, *[None] * size][:size], *(latest if size else ())]


def _versions(turn: Turn, number: int) -> Iterator[tuple[Turn, float]]:
    """The examples that a training turn gives, with their weights."""
    yield turn, 1.0
    if turn.word_transcript is not None and [turn.word_transcript] != [h.tokens for h in turn.words]:
        yield replace(turn, words=(Hypothesis(turn.word_transcript),), word_graph=None), EXTRA_SHARE
    if number % ALONE_EVERY == 0 and not turn.alone:
        yield replace(turn, previous=None, context=None, context_slots=(), times=None, alone=True), EXTRA_SHARE
