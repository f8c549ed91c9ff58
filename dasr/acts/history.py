"""A back-off bigram over acts, with Witten-Bell interpolation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dasr.acts.turn import UNLABELLED
from dasr.core.arrays import FloatArray

# (known preceding act, previous classified act). None leaves that part out, so (None, None) is the prior.
Condition = tuple[str | None, int | None]


@dataclass(frozen=True)
class ActHistory:
    counts: dict[Condition, FloatArray]  # of each act

    @classmethod
    def count(cls, events: Iterable[tuple[str | None, int, int]], acts: int) -> Self:
        """Events are (known preceding act, previous label, label)."""
        counts: dict[Condition, FloatArray] = {}
        for context, previous, label in events:
            for condition in [(None, None), *_conditions(context, previous)]:
                counts.setdefault(condition, np.zeros(acts))[label] += 1
        return cls(counts)

    def state(self) -> tuple[list[Condition], FloatArray]:
        return list(self.counts), np.array(list(self.counts.values()))

    @classmethod
    def restored(cls, conditions: Iterable[Any], counts: FloatArray) -> Self:
        """From its `state`, after a passage through JSON."""
        return cls(dict(zip(map(tuple, conditions), counts, strict=True)))

    def probabilities(self, context: str | None, previous: int) -> FloatArray:
        """P(act | history), from the prior up through each more specific condition that training saw."""
        estimate = self.counts[None, None] / self.counts[None, None].sum()
        for condition in _conditions(context, previous):
            if (counts := self.counts.get(condition)) is not None:
                kinds = np.count_nonzero(counts)
                estimate = (counts + kinds * estimate) / (counts.sum() + kinds)
        return estimate


def _conditions(context: str | None, previous: int) -> list[Condition]:
    """From general to specific."""
    conditions: list[Condition] = [] if previous == UNLABELLED else [(None, previous)]
    if context is not None:
        conditions += [(context, None)] + [(context, label) for _, label in conditions]
    return conditions
