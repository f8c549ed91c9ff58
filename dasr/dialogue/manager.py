"""One dialogue, from the system's side: what it believes, and what it does next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from dasr.dialogue.belief import Belief
from dasr.dialogue.domain import TASK, Domain, Prompt
from dasr.dialogue.grounding import ACCEPT as ACCEPTED
from dasr.dialogue.policy import ACCEPT, ACTIONS, AGAIN, EXPLICIT, IMPLICIT, Policy, State
from dasr.dialogue.understanding import ASKED, Observation

HEARD = 0.15  # the least belief, or evidence, that counts as a value
LEAVING = 0.8  # the least probability of a farewell, to end a task that is under way
ASIDE = 3  # the power of the evidence for a task, in the answer to a question about something else
SLIP = 0.05  # the probability of a yes that means no, or the reverse
NEGATIVE = 0.2, 0.7  # the probability of sounding negative after a right move, and after a wrong one


@dataclass(frozen=True)
class Move:
    kind: Prompt | Literal["bye", "details"]
    slot: str | None = None  # that it asks about
    shown: Mapping[str, str] = field(default_factory=dict)  # the values that it says aloud
    preface: Literal["", "sorry", "again", "off_topic"] = ""
    questions: Sequence[str] = ()
    alternative: int = 0  # among the entities that match
    reason: str = ""
    decision: tuple[State, int] | None = None  # where the policy chose


class Manager:
    """Without `history`, a slot is what was last heard of it. Without `emotion`, that goes unheard."""

    def __init__(
        self,
        domain: Domain,
        values: Mapping[str, Sequence[str]],
        policy: Policy,
        history: bool = True,
        emotion: bool = True,
    ) -> None:
        self.domain, self.policy, self.history, self.emotion = domain, policy, history, emotion
        self.belief, self.move = Belief(values), Move("welcome", reason="the dialogue opens")
        self.answer: Move | None = None  # the latest
        self.misunderstood = False  # whether the latest turn showed that the move before it was wrong
        self._levels, self._tries, self._troubles = dict[str, int](), Counter[str](), 0

    def step(self, seen: Observation) -> Move:
        self.move = self._respond(seen if self.emotion else replace(seen, negative=None))
        if self.move.kind == "answer":
            self.answer = self.move
        elif self.move.slot and self.history:
            self._tries[self.move.slot] += 1
        return self.move

    def _respond(self, seen: Observation) -> Move:
        last, self.misunderstood = replace(self.move, preface="", decision=None), False
        values = {slot: own for slot, own in seen.values.items() if slot != ASKED}
        if last.slot and ASKED in seen.values:  # "any will do"
            own = values.get(last.slot, {})
            values[last.slot] = {value: p * (1 - sum(own.values())) for value, p in seen.values[ASKED].items()} | own
        if TASK in values and last.slot not in (None, TASK) and TASK not in last.shown:
            values[TASK] = {task: p**ASIDE for task, p in values[TASK].items()}
        named = [slot for slot, own in values.items() if slot in self.belief.slots and max(own.values()) > HEARD]
        likely = {role for role, probability in seen.roles.items() if probability > 0.5}
        firm = any(max(own.values()) > 0.5 for own in values.values())
        negative, spoken = (seen.negative or 0) > 0.5, any(slot != TASK for slot in named)
        if seen.off_topic and not (spoken or (negative and last.shown)):
            return self._again(last, "off_topic", "many of the words are not the domain's")
        doubted = negative and last.kind == "answer"  # then a farewell is likelier a misheard correction
        if not (firm or doubted) and seen.roles.get("bye", 0) > (
            0.5 if last.kind in ("answer", "details") else LEAVING
        ):
            return Move("bye", reason="the user takes leave")
        if not firm and "repeat" in likely:
            return replace(last, reason="the user asks to hear it again")
        if not firm and self.answer and (seen.questions or "more" in likely):
            if seen.questions:
                return replace(
                    self.answer, kind="details", questions=seen.questions, decision=None, reason="a question"
                )
            return replace(
                self.answer, alternative=self.answer.alternative + 1, decision=None, reason="another is wanted"
            )

        for slot, evidence in values.items():
            if slot in self.belief.slots and (self.history or slot in named):
                self._hear(str(slot), evidence, seen.levels.get(str(slot), ACCEPTED) if slot in named else None)
        reacts = bool(last.shown) and bool(likely & {"yes", "no"})
        if last.shown:
            self.misunderstood = self.belief.doubt(last.shown, ratio := _reaction(seen)) > 0.5 and ratio > 1
            self._troubles += self.misunderstood and self.history
        if not (named or reacts or self.misunderstood):
            if "hello" in likely:
                return self._again(last, "", "a greeting")
            return self._again(last, "again", "nothing was understood")
        if last.kind in ("answer", "details") and "yes" in likely and not firm:
            return Move("ask", TASK, reason="the user is content")
        act = next((role for role in ("no", "yes") if role in likely), "inform")
        return self._decide(f"mis-{act}" if self.misunderstood else act, negative)

    def _hear(self, slot: str, evidence: Mapping[str, float], level: int | None) -> None:
        if self.history:
            self.belief.hear(slot, evidence)
        else:
            self.belief.slots[slot] = dict(evidence)
        if level is not None:
            self._levels[slot] = level

    def _again(self, last: Move, preface: Literal["", "again", "off_topic"], reason: str) -> Move:
        return replace(last if last.slot else Move("ask", TASK), preface=preface, reason=reason)

    def _decide(self, act: str, negative: bool) -> Move:
        best = {slot: self.belief.best(slot) for slot in self._needed()}
        missing = [slot for slot, (_, belief) in best.items() if belief < HEARD]
        heard = {slot: value for slot, (value, _) in best.items() if slot not in missing}
        preface: Literal["", "sorry"] = "sorry" if self.misunderstood else ""
        if not heard:
            return Move("ask", missing[0], preface=preface, reason="no slot is known") if missing else Move("answer")
        slot = min(heard, key=lambda slot: best[slot][1])
        level = self._levels.get(slot, ACCEPTED)
        state = State(best[slot][1], level, act, negative, len(missing), self._tries[slot], self._troubles)
        action = self.policy.choose(state)
        reason = f'{ACTIONS[action]}, with a belief of {state.belief:.2f} in {slot} "{heard[slot]}"'
        move = Move("answer", None, heard, preface, reason=reason, decision=(state, action))
        if action in (ACCEPT, IMPLICIT) and not missing:
            return move
        shown = {slot: heard[slot]} if action in (IMPLICIT, EXPLICIT) else {}
        asked = slot if action in (EXPLICIT, AGAIN) else missing[0]
        return replace(move, kind="confirm" if action == EXPLICIT else "ask", slot=asked, shown=shown)

    def _needed(self) -> list[str]:
        if TASK not in self.belief.slots:
            return next(iter(self.domain.tasks.values())).slots
        task, belief = self.belief.best(TASK)
        return [TASK, *(self.domain.tasks[task].slots if belief >= HEARD else ())]


def _reaction(seen: Observation) -> float:
    """How much likelier its yes, its no and its emotion are after a wrong move than after a right one."""
    lean = (0.5 - SLIP) * (seen.roles.get("no", 0) - seen.roles.get("yes", 0))
    if seen.negative is None:
        return (0.5 + lean) / (0.5 - lean)
    right, wrong = (seen.negative * p + (1 - seen.negative) * (1 - p) for p in NEGATIVE)
    return (0.5 + lean) / (0.5 - lean) * wrong / right
