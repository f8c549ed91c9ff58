"""A belief over each slot's values."""

from collections.abc import Mapping, Sequence
from math import prod

CHANGE = 0.2  # the probability that a user who names a value has changed their mind
LEAST = 0.005  # that a value is remembered with


class Belief:
    """Probability that no listed value has is spread evenly over all of the slot's."""

    def __init__(self, values: Mapping[str, Sequence[str]]) -> None:
        self.sizes = {slot: len(own) for slot, own in values.items()}
        self.slots: dict[str, dict[str, float]] = {slot: {} for slot in values}

    def best(self, slot: str) -> tuple[str, float]:
        return max(self.slots[slot].items(), key=lambda item: item[1], default=("", 0.0))

    def hear(self, slot: str, evidence: Mapping[str, float]) -> None:
        """Bayes's rule, where `evidence` is what a listener with no belief would make of the turn."""
        old, named, size = self.slots[slot], sum(evidence.values()), self.sizes[slot]
        kept = 1 - CHANGE * named
        spread = 1 - kept * sum(old.values())
        new = {value: kept * p * (1 - named + size * evidence.get(value, 0)) for value, p in old.items()}
        for value, p in evidence.items():
            new[value] = new.get(value, 0) + spread * p
        total = sum(new.values()) + spread * (1 - named)
        self.slots[slot] = {value: p / total for value, p in new.items() if p / total > LEAST}

    def doubt(self, shown: Mapping[str, str], ratio: float) -> float:
        """For a reaction `ratio` times as likely if a shown value is wrong. Returns the chance that one is."""
        chances = {slot: self.slots[slot].get(value, 0.0) for slot, value in shown.items()}
        right = prod(chances.values())
        total = right + (1 - right) * ratio
        for slot, value in shown.items():
            own = {other: p * ratio / total for other, p in self.slots[slot].items()}
            self.slots[slot] = own | {value: (right + (chances[slot] - right) * ratio) / total}
        return 1 - right / total
