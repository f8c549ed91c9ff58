"""Phone HMMs: their topology, their transition ids, and the tree that ties their states.

Every phone has three states in a row, but a Mandarin final has five. A transition id names a phone, its position in
the word, one of three states, and whether the frame enters that state or repeats it. The numbering is that of a Kaldi
monophone model, whatever our tree. A final's three middle states share the ids of one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, kernel
from dasr.core.stored import Stored
from dasr.lang.mandarin import FINALS, is_pinyin

STATES = 3
BEGINS, INSIDE, ENDS, ALONE = range(4)  # a phone's position in its word
POSITIONS = 4
PAUSE = ENDS  # the position in the ids of a silence between words, since silence never ends a longer word
PHONE, POSITION, LEFT, RIGHT = range(4)  # the columns of an array of contexts
LEAF = -1
ABSENT = -1  # the pdf of a state that a phone lacks
TRANSITION_SCALE = 0.04  # Kaldi's self-loop scale is 0.1, which gives more errors on LibriSpeech dev speakers


def topology(phones: Sequence[str]) -> BoolArray:
    """(phones, width): the states that each phone has. Every phone has the first, the second and the last."""
    if not is_pinyin(phones):
        return np.ones((len(phones), STATES), bool)
    return np.array([[True, True, phone in FINALS, phone in FINALS, True] for phone in phones])


def entry_ids(contexts: IntArray, width: int = STATES) -> IntArray:
    """(contexts, width): the id of the frame that enters each state. Its self-loop's id is `(id - 1) | 1`."""
    within = np.array([2, 4, *[3] * (width - STATES), 6])
    return 2 * STATES * (contexts[:, [PHONE]] * POSITIONS + contexts[:, [POSITION]]) + within


def id_roles(phones: int, states: int = STATES) -> tuple[BoolArray, BoolArray]:
    """By transition id: whether it lies in a word's last state, and whether it is a self-loop."""
    _, position, state, enters = np.indices((phones, POSITIONS, states, 2)).reshape(4, -1)
    return np.append(False, (position >= ENDS) & (state == states - 1)), np.append(False, enters == 0)


def phone_starts(ids: IntArray, states: int = STATES) -> tuple[IntArray, IntArray]:
    """The frames at which a phone begins, and those phones."""
    frames = np.flatnonzero((ids - 1) % (2 * states) == 1)
    return frames, (ids[frames] - 1) // (2 * states * POSITIONS)


@dataclass(frozen=True, eq=False)
class Hmms(Stored):
    """Node `phone * width + state` is the root of that state's decision tree."""

    columns: IntArray  # by node: the context column that it asks about, or LEAF
    answers: BoolArray  # (nodes, values): the values that lead to its second child
    children: IntArray  # by node: its first child, with the second next to it; for a leaf, its pdf
    loop_probabilities: FloatArray  # by pdf
    num_phones: int
    width: int = STATES  # the most states of a phone

    @classmethod
    def monophones(cls, states: BoolArray) -> Self:
        """Of a `topology`."""
        answers = np.zeros((states.size, max(len(states), POSITIONS)), bool)
        pdfs = np.where(states.ravel(), states.cumsum() - 1, ABSENT)
        return cls(np.full(states.size, LEAF), answers, pdfs, np.full(states.sum(), 0.75), *states.shape)

    @property
    def num_pdfs(self) -> int:
        return len(self.loop_probabilities)

    def pdfs(self, contexts: IntArray) -> IntArray:
        """(contexts, width)"""
        pdfs = np.empty((len(contexts), self.width), np.int32)
        _descend(np.ascontiguousarray(contexts, np.int32), self.columns, self.answers, self.children, pdfs)
        return pdfs

    def transition_scores(self) -> tuple[FloatArray, FloatArray]:
        """By pdf: the graph score of a visit to its state, and of each frame after the first."""
        return TRANSITION_SCALE * np.log1p(-self.loop_probabilities), TRANSITION_SCALE * np.log(self.loop_probabilities)


@kernel
def _descend(contexts: IntArray, columns: IntArray, answers: BoolArray, children: IntArray, pdfs: IntArray) -> None:
    for row in range(len(contexts)):
        for state in range(pdfs.shape[1]):
            node = contexts[row, PHONE] * pdfs.shape[1] + state
            while columns[node] != LEAF:
                node = children[node] + answers[node, contexts[row, columns[node]]]
            pdfs[row, state] = children[node]
