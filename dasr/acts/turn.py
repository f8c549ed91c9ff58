"""What a detector sees of one turn, and the order in which turns must be decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dasr.lattice.hypothesis import Hypothesis

# Stand-ins for the index of the previous turn, or of its act.
OPENING = -1  # the turn opens its dialogue
UNLABELLED = -2  # the previous turn is unknown, or not among the training turns


@dataclass(frozen=True, slots=True)
class Turn:
    """Hypotheses are best first. Transcripts are read in training only."""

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


class Dialogues:
    """Some turns and all that precede them, each once, and each after its previous turn."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns: list[Turn] = []
        self.previous: list[int] = []  # an index into `self.turns`, or OPENING or UNLABELLED
        places: dict[int, int] = {id(None): OPENING}
        for turn in turns:
            chain = []
            link: Turn | None = turn
            while link is not None and id(link) not in places:
                chain.append(link)
                link = link.previous
            for link in reversed(chain):
                places[id(link)] = len(self.turns)
                self.turns.append(link)
                self.previous.append(UNLABELLED if link.alone else places[id(link.previous)])
        self.asked = [places[id(turn)] for turn in turns]  # where the given turns went


def previous_labels(turns: Sequence[Turn], labels: Sequence[int]) -> list[int]:
    """The reference act before each training turn, or OPENING or UNLABELLED."""
    by_id = {turn.id: label for turn, label in zip(turns, labels, strict=True)}
    return [OPENING if turn.previous is None else by_id.get(turn.previous.id, UNLABELLED) for turn in turns]
