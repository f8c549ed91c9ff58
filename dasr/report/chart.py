"""A line chart's geometry. The page draws it as SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

TICKS = 5


class Axis(NamedTuple):
    label: str
    ticks: list[float]

    @classmethod
    def over(cls, label: str, values: Sequence[float]) -> "Axis":
        rough = max(max(values) - min(values), 1) / TICKS
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        last = math.ceil(max(values) / step)
        first = min(math.floor(min(values) / step), last - 1)
        first, last = (first, last) if first >= 0 else (0, max(last, 1))
        return cls(label, [round(step * number, 6) for number in range(first, last + 1)])

    def share(self, value: float) -> float:
        """How far along it lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


class Chart:
    def __init__(self, title: str, x: str, y: str, lines: Mapping[str, Sequence[Sequence[float]]]) -> None:
        self.title, self.lines = title, lines
        self.x, self.y = (
            Axis.over(label, [p[i] for own in lines.values() for p in own]) for i, label in enumerate((x, y))
        )
