"""Play out the text of one dialogue between the system and a user."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

from domain import Domain
from sentences import add_disfluencies, draw_sentence

CONFIRM_RATE = 0.27
ASK_TIME_RATE = 0.75
OFFER_RATE = 0.45
NEW_VALUE_RATE = 0.5
USUAL_TURNS = 9  # user turns, after which the wish to end grows
TOPIC_WORDING = {"spot": "the {spot}", "city": "{city}"}


@dataclass(frozen=True)
class Turn:
    role: str
    act: str
    sentence: str


class Conversation:
    """What has been said so far, and the entities and request under discussion."""

    def __init__(self, domain: Domain, random: Random) -> None:
        self.domain = domain
        self.random = random
        self.turns: list[Turn] = []
        self.slots = {name: random.choice(values) for name, values in domain.classes.items()}
        self.topic = "spot"
        self.request = ""
        self.mentioned: list[str] = []  # the slots named in the user's last turn

    def play(self) -> list[Turn]:
        """Alternate turns from the system's welcome to its farewell."""
        self._system_says("welcome")
        while self.turns[-1].act != "farewell":
            act = self._choose_user_act()
            self._user_says(act)
            if act == "repeat":
                self.turns.append(self.turns[-2])
            else:
                self._system_says(self._choose_system_act(act))
        return self.turns

    def _choose_user_act(self) -> str:
        weights = defaultdict(float, self.domain.system[self.turns[-1].act].next)
        if self.request:
            following = self.domain.user[self.request].next
            for act, weight in following.items():
                weights[act] += weight / sum(following.values())
        spoken = len(self.turns) // 2
        weights["ending"] *= spoken / USUAL_TURNS
        weights["ending"] += 0.3 * max(0, spoken - USUAL_TURNS)
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _choose_system_act(self, user_act: str) -> str:
        act = self.domain.user[user_act]
        if user_act == "deny" and not self.mentioned:
            return act.reply
        if user_act in ("affirm", "deny", "inform_time"):
            if self.turns[-2].act == "offer":
                self.request = "query_introduction"
            return self.domain.user[self.request].reply
        self.request = user_act
        named = [slot for slot in act.topic if slot in self.mentioned]
        self.topic = named[0] if named else "spot"
        if named and self.random.random() < CONFIRM_RATE:
            return "confirm"
        if act.asks_time and not {"date", "time"} & set(self.mentioned) and self.random.random() < ASK_TIME_RATE:
            return "ask_time"
        if user_act == "query_spot":
            self._change("spot")
            if self.random.random() < OFFER_RATE:
                return "offer"
        return act.reply

    def _user_says(self, act: str) -> None:
        sentence = self._draw(self.domain.user[act].say)
        self.mentioned = [slot for slot in self.slots if f"{{{slot}}}" in sentence]
        for slot in self.mentioned:
            if act == "deny" or (act != "affirm" and self.random.random() < NEW_VALUE_RATE):
                self._change(slot)
        sentence = add_disfluencies(sentence, self.domain.hesitations, self.random)
        self.turns.append(Turn("user", act, sentence.format(**self.slots)))

    def _system_says(self, act: str) -> None:
        facts = self.domain.spots[self.slots["spot"]]
        self.turns.append(Turn("system", act, self._draw(self.domain.system[act].say).format(**self.slots, **facts)))

    def _draw(self, templates: str) -> str:
        return draw_sentence(templates, self.domain.phrases, self.random).replace("{topic}", TOPIC_WORDING[self.topic])

    def _change(self, slot: str) -> None:
        others = [value for value in self.domain.classes[slot] if value != self.slots[slot]]
        self.slots[slot] = self.random.choice(others)
