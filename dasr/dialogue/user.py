"""A simulated user. It has a goal, corrects the system, grows annoyed, and gives up.

Whatever it says is drawn from a bank of turns that a real recogniser has heard. Its constants were set before any
policy was tuned.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice, product
from random import Random
from typing import Literal

from dasr.acts.turn import Turn
from dasr.dialogue.domain import TASK, Domain
from dasr.dialogue.manager import Move
from dasr.lang.scoring import percent

MOST_TURNS = 20
MOST_GOALS = 5000  # for a task
PATIENCE = 5, 10  # the range of the annoyance at which it gives up
ANNOYANCE = {"answer": 2.0, "ask": 1.0, "confirm": 0.5}  # from a wrong value, by the kind of move that says it
REPETITION = 0.5  # from a question that it has already answered
NOTICES = {"answer": 0.9, "ask": 0.8, "confirm": 1.0}  # a wrong value
NEGATIVE_WHEN_WRONGED = 361 / 383  # as in the paper's corpus
NEGATIVE_OTHERWISE = 0.04  # for each point of annoyance, and one more
BARE_NO = 0.5  # the share of its answers to a wrong question that give no value

Kind = Literal["yes", "no", "inform"]
Goal = Mapping[str, str]  # by slot


@dataclass(frozen=True, eq=False)
class Said:
    kind: Kind
    values: frozenset[str]  # a task is one too
    turn: Turn  # as it was heard
    errors: int
    words: int


class Bank:
    """A turn's chance of being drawn falls with its word error, as fast as `tilt` says; or rises, below 0."""

    def __init__(self, turns: Sequence[Said], tilt: float = 0.0) -> None:
        self.turns, self.tilt, self.ways = turns, tilt, cache(self._ways)

    def figures(self) -> dict[str, float]:
        error = percent(sum(one.errors for one in self.turns), sum(one.words for one in self.turns))
        return {"turns": len(self.turns), "word_error": error, "tilt": self.tilt}

    def _ways(self, goal: frozenset[str], kinds: tuple[Kind, ...], value: str | None) -> tuple[list[Said], list[float]]:
        """Those that say nothing against the goal, and that name `value`; or, for None, any value; or, for "", none."""
        fitting = (one for one in self.turns if one.kind in kinds and one.values <= goal)
        found = [one for one in fitting if (value in one.values if value else bool(one.values) == (value is None))]
        return found, list(accumulate(math.exp(-self.tilt * min(one.errors / one.words, 1)) for one in found))

    def goals(self, domain: Domain, values: Mapping[str, Sequence[str]], least_ways: int) -> Iterator[Goal]:
        """Those in which each value can be said in this many ways."""
        counts = Counter(value for one in self.turns if one.kind == "inform" for value in one.values)
        for name, task in domain.tasks.items():
            choices = ([value for value in values[slot] if counts[value] >= least_ways] for slot in task.slots)
            for chosen in islice(product(*choices), MOST_GOALS):
                goal = ({TASK: name} if TASK in values else {}) | dict(zip(task.slots, chosen, strict=True))
                ways = (self.ways(frozenset(goal.values()), ("inform",), value)[0] for value in goal.values())
                if goal and all(len(own) >= least_ways for own in ways):
                    yield goal


class User:
    def __init__(self, goal: Goal, bank: Bank, random: Random) -> None:
        self.goal, self.bank, self.random = goal, bank, random
        self.patience, self.annoyance = random.uniform(*PATIENCE), 0.0
        self.said: list[Said] = []
        self.succeeded = self.wronged = self.negative = False

    def react(self, move: Move) -> Said | None:
        """None when it leaves."""
        wrong = [slot for slot, value in move.shown.items() if self.goal.get(slot) != value]
        if move.kind in ("answer", "details"):
            self.succeeded = move.shown == self.goal
            wrong = wrong or [slot for slot in self.goal if slot not in move.shown]
        kind = "answer" if move.kind == "details" else move.kind
        self.wronged = bool(wrong) and self.random.random() < NOTICES[kind]
        if kind == "bye" or (kind == "answer" and not self.wronged):
            return None
        told = {value for one in self.said for value in one.values}
        repeats = move.preface in ("again", "off_topic") or (kind == "ask" and self.goal.get(move.slot or "") in told)
        self.annoyance += ANNOYANCE[kind] if self.wronged else REPETITION * repeats
        if self.annoyance >= self.patience or len(self.said) == MOST_TURNS:
            return None
        chance = NEGATIVE_WHEN_WRONGED if self.wronged else NEGATIVE_OTHERWISE * (1 + self.annoyance)
        self.negative = self.random.random() < chance
        self.said.append(self._speak(move, wrong[0] if self.wronged else None))
        return self.said[-1]

    def _speak(self, move: Move, wrong: str | None) -> Said:
        slot = wrong or move.slot or TASK
        value = self.goal.get(slot) or self.goal.get(TASK)
        if wrong:
            bare = move.kind == "confirm" and self.random.random() < BARE_NO
            found = (self._draw(("no",), "") if bare else None) or self._draw(("no", "inform"), value)
        else:
            found = (self._draw(("yes",), "") if move.kind == "confirm" else None) or self._draw(("inform",), value)
        assert found
        return found

    def _draw(self, kinds: tuple[Kind, ...], value: str | None) -> Said | None:
        """It does not say the same thing twice if a few draws find another way."""
        ways, weights = self.bank.ways(frozenset(self.goal.values()), kinds, value)
        drawn = self.random.choices(ways, cum_weights=weights, k=5) if ways else []
        return next((one for one in drawn if one not in self.said), drawn[0] if drawn else None)
