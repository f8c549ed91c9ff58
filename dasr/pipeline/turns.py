"""From utterances and their lattices to the turns that detectors read, and from decisions to accuracies."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dasr.acts.turn import Turn
from dasr.core.arrays import IntArray
from dasr.core.errors import UserError
from dasr.core.files import read_yaml
from dasr.corpus.utterance import Utterance
from dasr.decode.batch import stored_lattices
from dasr.decode.recognizer import Unit
from dasr.lang.scoring import percent
from dasr.lattice.readout import Readout

if TYPE_CHECKING:
    from dasr.acts.model import Decision

Labelled = list[tuple[Turn, str | None]]


def assign_folds(utterances: Sequence[Utterance], count: int, most: int) -> list[IntArray]:
    """Deals out whole dialogues at random, until there are about `most` utterances with acts."""
    dialogues = defaultdict(list)
    for index, utterance in enumerate(utterances):
        if utterance.act is not None:
            dialogues[utterance.dialogue or index].append(index)
    groups = list(dialogues.values())
    if len(groups) < count:
        groups = [[index] for group in groups for index in group]
    groups = [groups[index] for index in np.random.default_rng(0).permutation(len(groups))]
    # A rare act must not miss the sample, so the first dialogue with each act is always in it.
    firsts = {utterances[index].act: number for number, group in reversed(list(enumerate(groups))) for index in group}
    enough = int(np.searchsorted(np.cumsum([len(group) for group in groups]), most)) + 1
    groups = [group for number, group in enumerate(groups) if number < enough or number in firsts.values()]
    return [np.sort(np.concatenate(groups[fold::count])) for fold in range(min(count, len(groups)))]


def recognised_turns(
    utterances: Sequence[Utterance],
    folders: Sequence[Path],
    readouts: Mapping[Unit, Readout],
    count: int,
    transcripts: Sequence[tuple[list[str], list[str]]] = (),
) -> Labelled:
    """A turn for each utterance decoded in `folders`, in the order of their ids. `transcripts` are words and phones."""
    words, phones = (
        {
            index: tuple(readouts[unit].nbest(lattice, count))
            for folder in folders
            for index, lattice in stored_lattices(folder, unit)
        }
        for unit in readouts
    )
    turns: Labelled = []
    latest: dict[str | None, Turn] = {}
    for index in sorted(words, key=lambda index: utterances[index].turn or 0):
        utterance = utterances[index]
        turn = Turn(
            utterance.id,
            words[index],
            phones[index],
            utterance.speaker,
            utterance.context,
            previous=latest.get(utterance.dialogue),
            word_transcript=tuple(transcripts[index][0]) if transcripts else None,
            phone_transcript=tuple(transcripts[index][1]) if transcripts else None,
        )
        if utterance.dialogue is not None and (utterance.act is not None or not transcripts):
            latest[utterance.dialogue] = turn
        turns.append((turn, utterance.act))
    return sorted(turns, key=lambda pair: pair[0].id)


def labelled(pairs: Labelled) -> tuple[list[Turn], list[str]]:
    return [turn for turn, act in pairs if act is not None], [act for _, act in pairs if act is not None]


def accuracies(decisions: Sequence["Decision"], acts: Sequence[str | None]) -> dict[str, float]:
    """In per cent, for each detector and for the final act, over the turns that have one."""
    right: Counter[str] = Counter()
    for decision, act in zip(decisions, acts, strict=True):
        if act is not None:
            right.update(
                {name: int(chosen == act) for name, chosen in [*decision.detectors.items(), ("act", decision.act)]}
            )
    return {name: percent(count, len(acts) - acts.count(None)) for name, count in right.items()}


def read_classes(path: Path) -> dict[str, list[str]]:
    """Entity classes: each name, then a list of its words or phrases."""
    classes = read_yaml(path)
    for name, phrases in classes.items():
        if not isinstance(phrases, list) or not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
            raise UserError(f'{path}: the class "{name}" must be a list of words or phrases, such as [york, new york].')
    return classes
