"""The slots that a network can give, and the features of the values that a turn may mention.

A slot whose value is a listed phrase is judged as a candidate: by the words around it, so that a value which training
lacks can be found. Any other slot, or one whose value no hypothesis spells out, needs an output of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from dasr.acts.features import Bag, Features
from dasr.acts.turn import Turn
from dasr.corpus.utterance import Slot
from dasr.lang.text import BEGIN, END

MOST_OUTPUTS = 1000
LEAST_TURNS = 2  # with a slot, for it to have an output


@dataclass(frozen=True)
class SlotTable:
    outputs: tuple[Slot, ...]
    kinds: tuple[tuple[str, str], ...]  # the (act, slot) pairs that a candidate can fill

    @classmethod
    def learn(cls, turns: Sequence[Turn], phrases: Iterable[str]) -> Self:
        counts, listed = Counter(slot for turn in turns for slot in dict.fromkeys(turn.slots or ())), set(phrases)
        outputs = tuple(slot for slot, count in counts.most_common(MOST_OUTPUTS) if count >= LEAST_TURNS)
        return cls(outputs, tuple(sorted({(act, slot) for act, slot, value in counts if slot and value in listed})))

    @cached_property
    def columns(self) -> dict[Slot, int]:
        return {slot: column for column, slot in enumerate(self.outputs)}

    def fillings(self, phrase: str) -> list[Slot]:
        return [Slot(act, slot, phrase) for act, slot in self.kinds]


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
