"""Simulated dialogues: playing them, learning a policy from them, and counting how they end."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from random import Random
from typing import Any, NamedTuple

import numpy as np

from dasr.acts.evaluation import bootstrap_interval
from dasr.dialogue.domain import Domain
from dasr.dialogue.manager import Manager, Move
from dasr.dialogue.policy import Policy, QPolicy, State, Thresholds
from dasr.dialogue.understanding import Observation
from dasr.dialogue.user import Bank, Goal, Said, User
from dasr.lang.scoring import percent

DISCOUNT = 0.99
SUCCESS, TURN_COST, EMOTION_REWARD = 20.0, 1.0, 1.0
RATES, INVERSE_TEMPERATURES = (0.05, 0.001), (1.0, 5.0)  # at the start of training, and at its end
THRESHOLD_GRID = 0.0, 0.4, 0.6, 0.8, 0.9, 0.97
TRIAL_DIALOGUES = 400
STEEPEST_TILT = 16.0
NEAR_ENOUGH = 0.5  # points of word error

Hear = Callable[[Said, Move], Observation]  # a user's turn, after that move


@dataclass(frozen=True)
class System:
    hear: Hear
    policy: Policy
    history: bool = True
    emotion: bool = True


class Exchange(NamedTuple):
    """A user's turn, and the system's response."""

    said: Said
    wronged: bool
    seen_negative: bool
    misunderstood: bool
    move: Move


class Outcome(NamedTuple):
    goal: Goal
    succeeded: bool
    exchanges: list[Exchange]


@dataclass(frozen=True, eq=False)
class Simulation:
    """`confusions`: how often a user who is not negative, and one who is, is taken for negative."""

    domain: Domain
    values: Mapping[str, Sequence[str]]
    bank: Bank
    goals: Sequence[Goal]
    confusions: tuple[float, float]
    seed: str

    def play(self, system: System, number: int) -> Outcome:
        random = Random(f"{self.seed} {number}")
        user, exchanges = User(random.choice(self.goals), self.bank, random), []
        manager = Manager(self.domain, self.values, system.policy, system.history, system.emotion)
        while said := user.react(manager.move):
            negative = random.random() < self.confusions[user.negative]
            move = manager.step(replace(system.hear(said, manager.move), negative=float(negative)))
            exchanges.append(Exchange(said, user.wronged, negative, manager.misunderstood, move))
        return Outcome(user.goal, user.succeeded, exchanges)

    def figures(self, system: System, count: int) -> dict[str, Any]:
        """Turns are the user's, until the answer or the end. Intervals resample goals."""
        outcomes = [self.play(system, number) for number in range(count)]
        goals, exchanges = [str(one.goal) for one in outcomes], [e for one in outcomes for e in one.exchanges]
        successes, turns = np.array([one.succeeded for one in outcomes]), np.array([len(o.exchanges) for o in outcomes])
        wronged = [exchange.misunderstood for exchange in exchanges if exchange.wronged]
        return {
            "success": percent(int(successes.sum()), count),
            "success_interval": bootstrap_interval(successes, goals),
            "turns": round(float(turns.mean()), 2),
            "turns_interval": bootstrap_interval(turns / 100, goals),
            "score": round(float((SUCCESS * successes - TURN_COST * turns).mean()), 2),
            "word_error": _word_error(outcomes),
            "misunderstandings_noticed": percent(sum(wronged), len(wronged)),
        }

    def at_word_error(self, wanted: float, system: System, count: int = TRIAL_DIALOGUES) -> "Simulation":
        """With the bank tilted, as far as it can be, so that this system's dialogues have that error."""
        low, high = -STEEPEST_TILT, STEEPEST_TILT
        for _ in range(9):
            tilted = replace(self, bank=Bank(self.bank.turns, (low + high) / 2))
            error = _word_error([tilted.play(system, number) for number in range(count)])
            if abs(error - wanted) < NEAR_ENOUGH:
                break
            low, high = (tilted.bank.tilt, high) if error > wanted else (low, tilted.bank.tilt)
        return tilted

    def best_thresholds(self, system: System) -> Thresholds:
        def worth(policy: Thresholds) -> float:
            outcomes = (self.play(replace(system, policy=policy), number) for number in range(2 * TRIAL_DIALOGUES))
            return sum(SUCCESS * one.succeeded - TURN_COST * len(one.exchanges) for one in outcomes)

        return max((Thresholds((a, b, c)) for a, b, c in combinations_with_replacement(THRESHOLD_GRID, 3)), key=worth)

    def train(self, system: System, count: int, published_reward: bool = False) -> System:
        """Q-learning, of a policy that starts as `system`'s."""
        policy, random = system.policy, Random(0)
        assert isinstance(policy, QPolicy)
        for number in range(count):
            rate, inverse = (a * (b / a) ** (number / count) for a, b in (RATES, INVERSE_TEMPERATURES))
            outcome = self.play(replace(system, policy=_Exploring(policy, inverse, random)), number)
            future = 0.0 if published_reward else SUCCESS * outcome.succeeded
            for exchange in reversed(outcome.exchanges):
                if exchange.move.decision:
                    policy.learn(*exchange.move.decision, future, rate)
                    values = policy.values(exchange.move.decision[0])
                    future = max(values[action] for action in policy.actions)
                future = DISCOUNT * future + _reward(exchange.seen_negative and system.emotion, published_reward)
        return system


class _Exploring(NamedTuple):
    policy: QPolicy
    inverse_temperature: float
    random: Random

    def choose(self, state: State) -> int:
        return self.policy.explore(state, self.inverse_temperature, self.random)


def _reward(negative: bool, published: bool) -> float:
    """Equation 14 is above 0 at every turn, which pays for never finishing. So it is centred, and a turn costs."""
    content = 1 / (1 + math.exp(2 if negative else -2))
    return EMOTION_REWARD * content if published else EMOTION_REWARD * (content - 0.5) - TURN_COST


def _word_error(outcomes: Sequence[Outcome]) -> float:
    said = [exchange.said for outcome in outcomes for exchange in outcome.exchanges]
    return percent(sum(one.errors for one in said), sum(one.words for one in said))
