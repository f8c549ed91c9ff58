"""What a detector sees of one turn, and the order in which turns must be decided."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dasr.corpus.utterance import Slot
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.token_graph import TokenGraph

# Stand-ins for the index of the previous turn, or of its act.
OPENING = -1  # the turn opens its dialogue
UNLABELLED = -2  # the previous turn is unknown, or not among the training turns


@dataclass(frozen=True, slots=True)
class Turn:
    """Hypotheses are best first. Transcripts and slots are read in training only."""

    id: str
    words: tuple[Hypothesis, ...]
    phones: tuple[Hypothesis, ...]
    speaker: str = ""
    context: str | None = None  # the known preceding act, such as the system's
    # The preceding classified turn of the same dialogue. Comparing or printing it would recurse down the chain.
    previous: "Turn | None" = field(default=None, compare=False, repr=False)
    alone: bool = False  # nothing is known of its place in a dialogue, so it is not taken for the opening turn
    word_transcript: tuple[str, ...] | None = None
    phone_transcript: tuple[str, ...] | None = None
    slots: tuple[Slot, ...] | None = None
    context_slots: tuple[Slot, ...] = ()  # those of the known preceding act
    role: str | None = None
    times: tuple[float, float] | None = None  # its start and end within the dialogue, in seconds
    word_graph: TokenGraph | None = field(default=None, repr=False)  # the lattice that `words` came from
    phone_graph: TokenGraph | None = field(default=None, repr=False)
    # What has been worked out from this turn, so that the turns after it need not do so again.
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def past(self, count: int) -> "list[Turn]":
        """Up to `count` earlier turns, the latest first."""
        turns, link = list[Turn](), self.previous
        while link and len(turns) < count:
            turns.append(link)
            link = link.previous
        return turns

    def word_list(self, count: int) -> tuple[Hypothesis, ...]:
        """Never empty."""
        return self.words[:count] or (Hypothesis(()),)


class Dialogues:
    """Some turns and all that precede them, each once, and each after its previous turn.

    An earlier turn is left out if its memo holds its label under `key`.
    """

    def __init__(self, turns: Sequence[Turn], key: Hashable = None) -> None:
        self.turns: list[Turn] = []
        self.previous: list[int] = []  # an index into `self.turns`, or a key of `self.decided`
        self.decided = {OPENING: OPENING, UNLABELLED: UNLABELLED}
        places: dict[int, int] = {id(None): OPENING}
        wanted = set(map(id, turns))
        for turn in turns:
            chain = []
            link: Turn | None = turn
            while link is not None and id(link) not in places:
                if key in link.memo and id(link) not in wanted:
                    places[id(link)] = -1 - len(self.decided)
                    self.decided[places[id(link)]] = link.memo[key]
                    break
                chain.append(link)
                link = link.previous
            for link in reversed(chain):
                places[id(link)] = len(self.turns)
                self.turns.append(link)
                self.previous.append(UNLABELLED if link.alone else places[id(link.previous)])
        self.asked = [places[id(turn)] for turn in turns]  # where the given turns went

    @property
    def asked_turns(self) -> list[Turn]:
        return [self.turns[index] for index in self.asked]


def previous_labels(turns: Sequence[Turn], labels: Sequence[int]) -> list[int]:
    """The reference act before each training turn, or OPENING or UNLABELLED."""
    by_id = {turn.id: label for turn, label in zip(turns, labels, strict=True)}
    return [
        UNLABELLED if turn.alone else OPENING if turn.previous is None else by_id.get(turn.previous.id, UNLABELLED)
        for turn in turns
    ]
