"""The slots that detectors can give, the values that a turn may mention, and the choice among them.

A slot whose value is a listed phrase is judged as a candidate: by the words around it, so that a value which training
lacks can be found. Any other slot, or one whose value no hypothesis spells out, needs an output of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from dasr.acts.features import Bag, Features
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.corpus.utterance import Slot
from dasr.lang.text import BEGIN, END

MOST_OUTPUTS = 1000
LEAST_TURNS = 2  # with a slot, for it to have an output
THRESHOLDS = 0.45, 0.5, 0.4, 0.55, 0.35, 0.6, 0.3, 0.25  # on a slot's probability; dev data chooses, or else the first
LEAST_CHANCE = 0.02  # below which a detector need not name a slot

Chances = Mapping[Slot, float]


@dataclass(frozen=True)
class SlotTable:
    outputs: tuple[Slot, ...]
    kinds: tuple[tuple[str, str], ...]  # the (act, slot) pairs that a candidate can fill

    @classmethod
    def learn(cls, turns: Sequence[Turn], phrases: Iterable[str]) -> Self:
        counts, listed = Counter(slot for turn in turns for slot in dict.fromkeys(turn.slots or ())), set(phrases)
        outputs = tuple(slot for slot, count in counts.most_common(MOST_OUTPUTS) if count >= LEAST_TURNS)
        return cls(outputs, tuple(sorted({(act, slot) for act, slot, value in counts if slot and value in listed})))

    @classmethod
    def restored(cls, values: Mapping[str, Any]) -> Self:
        """From its `asdict`, after a passage through JSON."""
        return cls(tuple(map(Slot._make, values["outputs"])), tuple(map(tuple, values["kinds"])))

    def plausible(self, chances: FloatArray) -> list[dict[Slot, float]]:
        """From (turns, outputs)."""
        return [{self.outputs[k]: float(row[k]) for k in np.flatnonzero(row > LEAST_CHANCE)} for row in chances]

    @cached_property
    def columns(self) -> dict[Slot, int]:
        return {slot: column for column, slot in enumerate(self.outputs)}

    def fillings(self, phrase: str) -> list[Slot]:
        return [Slot(act, slot, phrase) for act, slot in self.kinds]


def averaged(opinions: Sequence[tuple[Chances, SlotTable]]) -> Chances:
    """One turn's, over the detectors that could have named each slot."""
    named = dict.fromkeys(slot for chances, _ in opinions for slot in chances)
    able = {
        slot: [own.get(slot, 0) for own, table in opinions if slot in own or slot in table.columns] for slot in named
    }
    return {slot: sum(chances) / len(chances) for slot, chances in able.items()}


def above(chances: Chances, least: float) -> list[Slot]:
    """Likeliest first."""
    return sorted((slot for slot in chances if chances[slot] > least), key=lambda slot: -chances[slot])


def candidates(turn: Turn, features: Features) -> dict[str, Bag]:
    """Each listed phrase that a hypothesis holds."""
    found: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    classes = {}
    for rank, (words, share) in enumerate(features.shares(turn)):
        padded, mentions = (BEGIN, BEGIN, BEGIN, *words, END, END), list(features.entities.mentions(words))
        for start, end, name, phrase in {mention.phrase: mention for mention in mentions}.values():
            own, (far, middle, left), (right, after) = (
                found[phrase],
                padded[start : start + 3],
                padded[end + 3 : end + 5],
            )
            if phrase not in classes:
                classes[phrase], own[f"value rank {min(rank, 5)}"] = name, 1
            rivals = [m.start > start for m in mentions if m.entity_class == name and m.phrase != phrase]
            own["value share"] += share
            for around in (f"{left} _", f"_ {right}", f"{middle} {left} _", f"_ {right} {after}", f"{left} _ {right}"):
                own[f"value at {around}"] += share
            for near in (f"{far} before", f"{middle} before", f"{after} after", f"rivals {sorted(set(rivals))}"):
                own[f"value near {near}"] += share
    for phrase, own in found.items():
        share = own["value share"]
        others = (more["value share"] for p, more in found.items() if p != phrase and classes[p] == classes[phrase])
        facts = [f"is {phrase}", f"class {classes[phrase]}", f"share {round(6 * share**0.5)}"]
        facts.append(f"lead {round(3 * (share - max(others, default=-1)))}")
        facts += [f"in context {act}" for act, _, value in turn.context_slots if value == phrase]
        facts += [f"class in context {act}" for act, *pair in turn.context_slots if classes[phrase] in pair]
        own.update({f"value {fact}": 1 for fact in facts})
    return {phrase: Bag.of(own) for phrase, own in found.items()}
