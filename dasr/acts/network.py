"""Small neural networks on expected n-gram counts, over a window of turns. They give slots as well as acts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.special import expit, log_softmax

from dasr.acts.detector import Arrays, Detector, estimator
from dasr.acts.evaluation import slot_f1
from dasr.acts.features import Bag, Features, joined, matrix, vocabulary
from dasr.acts.layers import Inputs, forward
from dasr.acts.slots import SlotTable, candidates
from dasr.acts.tuning import fit_weights
from dasr.acts.turn import Dialogues, Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.corpus.utterance import Slot
from dasr.lattice.hypothesis import Hypothesis

LEAST_TURNS = 2000  # from which a feature must occur twice
THRESHOLDS = (
    0.45,
    0.5,
    0.4,
    0.55,
    0.35,
    0.6,
    0.3,
    0.25,
)  # on a slot's probability; dev data chooses, or else the first
FURTHEST = 8  # turns back that a speaker's latest is looked for
BATCH_TURNS = 2048
EXTRA_SHARE = 0.3  # of a turn, for its transcript or its copy
ALONE_EVERY = 7  # one turn in this many is also learned without its dialogue, since a lone line or file has none


@estimator
class Network(Detector):
    """Each turn's features are summed into one vector. A hidden layer reads that of the turn, and those before it.

    classes, hypotheses, timing: as in `NgramSvm`.
    window: the earlier turns that are read.
    size: of a turn's vector. The hidden layer has twice as many units.
    epochs: passes over the turns; a small corpus gets more.
    networks: how many are trained and averaged.
    """

    classes: Mapping[str, Sequence[str]] | None = None
    hypotheses: int = 10
    timing: bool = False
    window: int = 3
    size: int = 96
    epochs: int = 8
    networks: int = 2
    n_jobs: int = 1

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        from dasr.acts.network_training import Targets, train_networks  # torch takes seconds to import

        self.features_ = Features(self.classes or {}, self.hypotheses, self.timing)
        self.table_ = SlotTable.learn(turns, (phrase for listed in (self.classes or {}).values() for phrase in listed))
        versions = [(*one, label) for n, label in enumerate(labels) for one in _versions(turns[n], n)]
        examples, shares, own_labels = zip(*versions, strict=True)
        bags, windows, found = self._read(examples)
        self.keys_ = vocabulary([*bags, *(bag for *_, bag in found)], 1 + (len(turns) >= LEAST_TURNS))
        pairs = [(owner, phrase) for owner, phrase, _ in found]
        targets = Targets.of([turn.slots for turn in examples], own_labels, shares, pairs, self.table_)
        sizes = self.size, self.epochs, self.networks, effective_n_jobs(self.n_jobs)
        self.parameters_ = train_networks(self._inputs(bags, windows, found), targets, *sizes)

        scores, slots = self._outputs(dev.asked_turns)
        self.weights_ = fit_weights(lambda weights: weights["sharpness"] * scores, {"sharpness": 1.0}, dev_labels)
        truth = [turn.slots for turn in dev.asked_turns]
        self.weights_["slot_threshold"] = max(THRESHOLDS, key=lambda least: slot_f1(truth, _above(slots, least)) or 0)
        return self.weights_["sharpness"] * scores

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        scores, slots = self._outputs(turns := dialogues.asked_turns)
        for turn, found in zip(turns, _above(slots, self.weights_["slot_threshold"]), strict=True):
            turn.memo[self.memo_key_, "slots"] = found
        return self.weights_["sharpness"] * scores

    def predict_slots(self, turns: Sequence[Turn]) -> list[list[Slot]] | None:
        """Likeliest first. None if the training turns had no slots."""
        if not (self.table_.outputs or self.table_.kinds):
            return None
        if new := [turn for turn in turns if (self.memo_key_, "slots") not in turn.memo]:
            self.predict(new)
        return [turn.memo[self.memo_key_, "slots"] for turn in turns]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return {"outputs": self.table_.outputs, "kinds": self.table_.kinds}, {"keys": self.keys_, **self.parameters_}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self.features_ = Features(self.classes or {}, self.hypotheses, self.timing)
        self.table_ = SlotTable(tuple(map(Slot._make, values["outputs"])), tuple(map(tuple, values["kinds"])))
        self.keys_, self.parameters_ = arrays["keys"], {name: a for name, a in arrays.items() if name != "keys"}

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

    def _inputs(self, bags: list[Bag], windows: IntArray, found: list[tuple[int, str, Bag]]) -> Inputs:
        owners = np.array([owner for owner, *_ in found], np.int64)
        return Inputs(matrix(bags, self.keys_), windows, matrix([bag for *_, bag in found], self.keys_), owners)

    def _outputs(self, turns: Sequence[Turn]) -> tuple[FloatArray, list[dict[Slot, float]]]:
        """The networks' average log probabilities of acts, and each turn's plausible slots."""
        scores, slots = np.zeros((len(turns), len(self.classes_))), [defaultdict[Slot, float](float) for _ in turns]
        networks = [{name: array[n] for name, array in self.parameters_.items()} for n in range(self.networks)]
        for first in range(0, len(turns), BATCH_TURNS):
            bags, windows, found = self._read(turns[first : first + BATCH_TURNS])
            inputs = self._inputs(bags, windows, found)
            acts, outputs, values = zip(*(forward(np, parameters, inputs) for parameters in networks), strict=True)
            scores[first : first + BATCH_TURNS] = log_softmax(np.array(acts), axis=2).mean(axis=0)
            chances = expit(outputs).mean(axis=0)
            for row, column in np.argwhere(chances > min(THRESHOLDS)).tolist():
                slots[first + row][self.table_.outputs[column]] = chances[row, column]
            for (owner, phrase, _), own in zip(found, expit(values).mean(axis=0).tolist(), strict=True):
                slots[first + owner].update(zip(self.table_.fillings(phrase), own, strict=True))
        return scores, list(slots)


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


def _above(slots: Sequence[Mapping[Slot, float]], least: float) -> list[list[Slot]]:
    return [sorted((slot for slot in own if own[slot] > least), key=lambda slot: -own[slot]) for own in slots]
