"""From a turn and its detected act to the evidence that the manager reads."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_low
from typing import Self

import numpy as np
from scipy.special import expit

from dasr.acts.decision import Decision
from dasr.acts.entities import Entities, lower_case
from dasr.acts.sentences import FILLER
from dasr.acts.slots import Chances
from dasr.acts.turn import Turn
from dasr.core.logistic import fit_near
from dasr.dialogue.domain import TASK, Domain, Role
from dasr.dialogue.grounding import ACCEPT, LEVELS, REJECT, Grounding

ASKED = "this"  # the slot that the system has just asked about, as DSTC2 calls it
LEAST_EVIDENCE, MOST_EVIDENCE = 0.02, 0.99
UNCHANGED = (1.0, *[0.0] * len(LEVELS))  # the weights of a value's log odds, and of its level
RIDGE = 2.0  # holds them near those
MOST_UNKNOWN = 0.3  # of the words of a turn that is on topic

Evidence = dict[str, dict[str, float]]  # by slot, then by value: the probability that the turn names it


@dataclass(frozen=True)
class Observation:
    act: str
    roles: Mapping[Role, float]
    values: Evidence
    levels: Mapping[str, int] = field(default_factory=dict)  # by slot: that of its likeliest value's weakest word
    questions: Sequence[str] = ()
    words: Sequence[tuple[str, int]] = ()  # with their levels
    off_topic: bool = False
    negative: float | None = None  # the probability of a negative emotion, where it can be heard

    @property
    def sentence(self) -> str:
        return " ".join(FILLER if level == REJECT else word for word, level in self.words)


@dataclass(frozen=True, eq=False)
class Understanding:
    domain: Domain
    values: Mapping[str, Sequence[str]]
    vocabulary: frozenset[str]
    grounding: Grounding | None = None
    weights: Sequence[Sequence[float]] = UNCHANGED, UNCHANGED  # for other values, and for tasks

    @cached_property
    def entities(self) -> Entities:
        return Entities({"": [value for slot, own in self.values.items() if slot != TASK for value in own]})

    @cached_property
    def _slots(self) -> dict[str, list[str]]:
        """By value."""
        slots = defaultdict(list)
        for slot, own in self.values.items():
            for value in own:
                slots[value].append(slot)
        return dict(slots)

    def observe(self, turn: Turn, decision: Decision, chances: Chances | None) -> Observation:
        """`chances` are the detectors' own slots, if they have learned any. Otherwise mentions count."""
        words = lower_case(turn.word_list(1)[0].tokens)
        levels = self.grounding.levels(turn) if self.grounding else [ACCEPT] * len(words)
        mentions = list(self.entities.mentions(words))
        grounded = {mention.phrase: min(levels[mention.start : mention.end]) for mention in mentions}
        roles, tasks = defaultdict[Role, float](float), defaultdict[str, float](float)
        # A bare name, such as "the zoo", has no act: it answers a question.
        if words and not (mentions and len(words) - sum(m.end - m.start for m in mentions) < 2 and chances is None):
            for act, probability in decision.scores.items():
                for role in self.domain.roles(act):
                    roles[role] += probability
                if (task := self.domain.task_of(act)) and probability > LEAST_EVIDENCE:
                    tasks[task] += probability
        grounded |= dict.fromkeys(tasks, median_low(levels or [REJECT]))
        values = self._calibrated(self._named(turn, chances) | {TASK: tasks}, grounded)
        slot_levels = {slot: grounded.get(max(own, key=own.__getitem__), REJECT) for slot, own in values.items()}
        asked = (slot.value for slot, p in (chances or {}).items() if p > 0.5 and slot.act == "request")
        questions = [name for name in asked if name in self.domain.questions]
        unknown = sum(word not in self.vocabulary for word in words) > MOST_UNKNOWN * len(words) and not mentions
        graded = list(zip(words, levels, strict=True))
        return Observation(decision.best, dict(roles), values, slot_levels, questions, graded, unknown)

    def calibrated(self, seen: Sequence[tuple[Observation, frozenset[str]]]) -> Self:
        """Fits how far each level should move a value's odds, from uncalibrated observations and their true values."""
        return replace(self, weights=[_fitted(seen, of_tasks) for of_tasks in (False, True)])

    def _named(self, turn: Turn, chances: Chances | None) -> Evidence:
        named: Evidence = defaultdict(lambda: defaultdict(float))
        if chances is None:
            for hypothesis in turn.words:
                for value in dict.fromkeys(mention.phrase for mention in self.entities.mentions(hypothesis.tokens)):
                    for slot in self._slots[value]:
                        named[slot][value] += hypothesis.posterior
        for (act, name, said), probability in (chances or {}).items():
            is_any = said == self.domain.any_value and (name == ASKED or name in self.values)
            if act == "inform" and name and said and (is_any or name in self._slots.get(said, ())):
                named[name][said] += probability
        return named

    def _calibrated(self, named: Evidence, grounded: Mapping[str, int]) -> Evidence:
        values = {}
        for slot, own in named.items():
            odds = {
                v: np.dot(self.weights[slot == TASK], _features(p, grounded.get(v, REJECT))) for v, p in own.items()
            }
            if kept := {value: float(p) for value, x in odds.items() if (p := expit(x)) > LEAST_EVIDENCE}:
                scale = min(MOST_EVIDENCE / sum(kept.values()), 1)
                values[slot] = {value: scale * p for value, p in kept.items()}
        return values


def _fitted(seen: Sequence[tuple[Observation, frozenset[str]]], of_tasks: bool) -> list[float]:
    rows = {
        (number, value): (
            *_features(p, one.levels[slot] if of_tasks or p == max(own.values()) else REJECT),
            value in truth,
        )
        for number, (one, truth) in enumerate(seen)
        for slot, own in one.values.items()
        for value, p in own.items()
        if (slot == TASK) == of_tasks
    }
    table = np.reshape(list(rows.values()), (-1, len(UNCHANGED) + 1))
    return fit_near(UNCHANGED, RIDGE, table[:, :-1], table[:, -1] > 0)


def _features(probability: float, level: int) -> tuple[float, ...]:
    p = min(max(probability, 1e-4), MOST_EVIDENCE)
    return math.log(p / (1 - p)), *(float(level == one) for one in range(len(LEVELS)))
