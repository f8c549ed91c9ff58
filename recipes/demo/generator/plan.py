"""Decide the corpus's text: its dialogues, and the split and speaker of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml
from dialogues import Conversation, Turn
from domain import Domain

from dasr.corpus.synthesis import Speaker

SEED = 1
SPEAKERS_FILE = Path(__file__).with_name("speakers.yaml")


@dataclass(frozen=True)
class Dialogue:
    name: str
    split: str
    speaker: Speaker
    turns: list[Turn]

    @property
    def user_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role == "user"]


def load_splits(path: Path = SPEAKERS_FILE) -> dict[str, tuple[int, list[Speaker]]]:
    """Each split's least number of user turns, and its speakers."""
    return {
        name: (split["turns"], [Speaker(**fields) for fields in split["speakers"]])
        for name, split in yaml.safe_load(path.read_text(encoding="utf-8")).items()
    }


def plan_corpus(domain: Domain, seed: int = SEED) -> Iterator[Dialogue]:
    """Fill each split with whole dialogues, giving each to whoever has spoken least."""
    for split, (wanted, speakers) in load_splits().items():
        spoken = dict.fromkeys(speakers, 0)
        number = 0
        while sum(spoken.values()) < wanted:
            name = f"{split}_{number:03d}"
            speaker = min(spoken, key=spoken.__getitem__)
            # A seed for each dialogue keeps one split's text independent of another's size.
            dialogue = Dialogue(name, split, speaker, Conversation(domain, Random(f"{seed} {name}")).play())
            spoken[speaker] += len(dialogue.user_turns)
            number += 1
            yield dialogue
