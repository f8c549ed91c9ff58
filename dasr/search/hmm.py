"""Phone HMMs: their topology, their transition ids, and the tree that ties their states.

Every phone has three states in a row. A transition id names a phone, its position in the word, a state, and whether
the frame enters that state or repeats it. The numbering is that of a Kaldi monophone model, whatever our tree.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, kernel
from dasr.core.files import Stored

STATES = 3
BEGINS, INSIDE, ENDS, ALONE = range(4)  # a phone's position in its word
POSITIONS = 4
PAUSE = ENDS  # the position in the ids of a silence between words, since silence never ends a longer word
PHONE, POSITION, LEFT, RIGHT = range(4)  # the columns of an array of contexts
LEAF = -1
TRANSITION_SCALE = 0.04  # Kaldi's self-loop scale is 0.1, which gives more errors on LibriSpeech dev speakers


def entry_ids(contexts: IntArray) -> IntArray:
    """(contexts, STATES): the id of the frame that enters each state. Its self-loop's id is one less."""
    return 2 * ((contexts[:, [PHONE]] * POSITIONS + contexts[:, [POSITION]]) * STATES + np.arange(STATES)) + 2


def id_roles(phones: int) -> tuple[BoolArray, BoolArray]:
    """By transition id: whether it lies in a word's last state, and whether it is a self-loop."""
    _, position, state, enters = np.indices((phones, POSITIONS, STATES, 2)).reshape(4, -1)
    return np.append(False, (position >= ENDS) & (state == STATES - 1)), np.append(False, enters == 0)


def phone_starts(ids: IntArray) -> tuple[IntArray, IntArray]:
    """The frames at which a phone begins, and those phones."""
    frames = np.flatnonzero(ids % (2 * STATES) == 2)
    return frames, ids[frames] // (2 * STATES * POSITIONS)


@dataclass(frozen=True, eq=False)
class Hmms(Stored):
    """Node `phone * STATES + state` is the root of that state's decision tree."""

    columns: IntArray  # by node: the context column that it asks about, or LEAF
    answers: BoolArray  # (nodes, values): the values that lead to its second child
    children: IntArray  # by node: its first child, with the second next to it; for a leaf, its pdf
    loop_probabilities: FloatArray  # by pdf
    num_phones: int

    @classmethod
    def monophones(cls, phones: int) -> Self:
        nodes = phones * STATES
        answers = np.zeros((nodes, max(phones, POSITIONS)), bool)
        return cls(np.full(nodes, LEAF), answers, np.arange(nodes), np.full(nodes, 0.75), phones)

    @property
    def num_pdfs(self) -> int:
        return len(self.loop_probabilities)

    def pdfs(self, contexts: IntArray) -> IntArray:
        """(contexts, STATES)"""
        pdfs = np.empty((len(contexts), STATES), np.int32)
        _descend(np.ascontiguousarray(contexts, np.int32), self.columns, self.answers, self.children, pdfs)
        return pdfs

    def transition_scores(self) -> tuple[FloatArray, FloatArray]:
        """By pdf: the graph score of a visit to its state, and of each frame after the first."""
        return TRANSITION_SCALE * np.log1p(-self.loop_probabilities), TRANSITION_SCALE * np.log(self.loop_probabilities)


@kernel
def _descend(contexts: IntArray, columns: IntArray, answers: BoolArray, children: IntArray, pdfs: IntArray) -> None:
    for row in range(len(contexts)):
        for state in range(STATES):
            node = contexts[row, PHONE] * STATES + state
            while columns[node] != LEAF:
                node = children[node] + answers[node, contexts[row, columns[node]]]
            pdfs[row, state] = children[node]
