"""Choosing how to ground the least certain slot: by Q-learning with Boltzmann selection, or by thresholds."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from random import Random
from typing import NamedTuple, Protocol

ACTIONS = "accept", "confirm implicitly", "confirm explicitly", "ask again"
ACCEPT, IMPLICIT, EXPLICIT, AGAIN = range(len(ACTIONS))
BELIEF_EDGES = 0.3, 0.45, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98


class State(NamedTuple):
    belief: float  # in the least certain slot's best value
    level: int  # at which that slot was last heard
    act: str  # the user's: yes, no or inform; after a misunderstanding, with "mis-" before it
    negative: bool
    missing: int  # slots that have not been heard at all
    tries: int  # times that this slot was asked about
    troubles: int  # misunderstandings so far


class Policy(Protocol):
    def choose(self, state: State) -> int: ...


@dataclass(frozen=True)
class Thresholds:
    """The beliefs from which it confirms explicitly, confirms implicitly, and accepts."""

    edges: tuple[float, float, float]

    def choose(self, state: State) -> int:
        return (AGAIN, EXPLICIT, IMPLICIT, ACCEPT)[bisect(self.edges, state.belief)]


@dataclass(frozen=True, eq=False)
class QPolicy:
    """Q is a starting value plus a few coarse tables, which share what they learn among like states."""

    tables: dict[str, list[float]] = field(default_factory=dict)
    actions: Sequence[int] = range(len(ACTIONS))

    def values(self, state: State) -> list[float]:
        """They start at equation 15: the belief in what an action assumes, plus the user's content."""
        starts = state.belief, state.belief - 0.05, 0.75, 1.15 - state.belief
        rows = [self.tables[key] for key in _keys(state) if key in self.tables]
        return [sum(column) + (not state.negative) for column in zip(starts, *rows, strict=True)]

    def choose(self, state: State) -> int:
        return max(self.actions, key=self.values(state).__getitem__)

    def explore(self, state: State, inverse_temperature: float, random: Random) -> int:
        """Equation 16."""
        values = self.values(state)
        best = max(values[action] for action in self.actions)
        weights = [math.exp(inverse_temperature * (values[action] - best)) for action in self.actions]
        return random.choices(self.actions, weights)[0]

    def learn(self, state: State, action: int, target: float, rate: float) -> None:
        """Equation 13. The other actions move half as far, since most of an error is in the worth of the state."""
        keys = _keys(state)
        step = rate * (target - self.values(state)[action]) / len(keys)
        for key in keys:
            row = self.tables.setdefault(key, [0.0] * len(ACTIONS))
            row[:] = [value + step * (2 if own == action else 1) for own, value in enumerate(row)]


def _keys(state: State) -> tuple[str, ...]:
    return _named(bisect(BELIEF_EDGES, state.belief), *state[1:])


@cache
def _named(fine: int, level: int, act: str, negative: bool, missing: int, tries: int, troubles: int) -> tuple[str, ...]:
    facts = {"level": level, "act": act, "negative": negative, "tries": min(tries, 3), "troubles": min(troubles, 3)}
    coarse = (f"belief {fine // 3}, {name} {value}" for name, value in facts.items())
    return f"belief {fine}, last {not missing}", f"missing {missing}", *coarse
