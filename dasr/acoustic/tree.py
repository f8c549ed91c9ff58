"""Tying triphone states with a decision tree, whose questions are found by clustering the phones."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dasr.acoustic.estimation import mean_and_variance, variance_floor
from dasr.core.arrays import BoolArray, FloatArray, IntArray, sum_rows
from dasr.lang.lexicon import FIRST_SPEECH_PHONE
from dasr.search.hmm import ABSENT, ALONE, BEGINS, ENDS, INSIDE, LEAF, LEFT, PHONE, POSITION, RIGHT, Hmms

LEAST_FRAMES = 50  # in a leaf
POSITION_QUESTIONS = [[BEGINS], [INSIDE], [ENDS], [ALONE], [BEGINS, ALONE], [ENDS, ALONE]]


class _Split(NamedTuple):
    loss: float  # the gain in log-likelihood, negated for the heap
    node: int
    root: int
    column: int
    answers: BoolArray
    rows: IntArray


def build_tree(contexts: IntArray, moments: FloatArray, roots: Hmms, leaves: int, least_gain: float) -> Hmms:
    """Grows monophones, best split first, then ties leaves that are as close as the last split.

    `moments` is (contexts, states, row of moments). A split must gain `least_gain` in log-likelihood.
    """
    phones, states, width = roots.num_phones, roots.width, roots.answers.shape[1]
    by_phone = sum_rows(moments.reshape(len(moments), -1), contexts[:, PHONE], width).reshape(width, states, -1)
    floor = variance_floor(by_phone.reshape(width * states, -1))
    questions = _questions(by_phone, floor)
    asked = np.concatenate([np.full(len(sets), column) for column, sets in questions.items()])
    sets = np.concatenate(list(questions.values()))
    members = {column: sets.astype(np.float64) for column, sets in questions.items()}

    columns, answers, children = list(roots.columns), list(roots.answers), list(range(phones * states))
    leaves_of: dict[int, dict[int, FloatArray]] = defaultdict(dict)  # by root: each leaf's moments
    splits: list[_Split] = []

    def consider(root: int, node: int, rows: IntArray) -> None:
        own = moments[rows, root % states]
        total = leaves_of[root][node] = own.sum(axis=0)
        if len(rows) < 2 or total[0] < 2 * LEAST_FRAMES:
            return
        yes = np.concatenate([members[c] @ sum_rows(own, contexts[rows, c], width) for c in questions])
        allowed = np.flatnonzero(np.minimum(yes[:, 0], total[0] - yes[:, 0]) >= LEAST_FRAMES)
        if len(allowed):
            # Many questions split the seen contexts alike. Two moments tell which, and only the first is tried.
            allowed = allowed[np.unique(yes[allowed, 0] + 1j * yes[allowed, 1].round(2), return_index=True)[1]]
            gains = _fit(yes[allowed], floor) + _fit(total - yes[allowed], floor) - _fit(total, floor)
            best = allowed[gains.round(6) == gains.round(6).max()].min()
            if gains.max() >= least_gain:
                heapq.heappush(splits, _Split(-gains.max(), node, root, asked[best], sets[best], rows))

    for phone in range(FIRST_SPEECH_PHONE, phones):  # silence and noise sound the same in any context
        rows: IntArray = np.flatnonzero(contexts[:, PHONE] == phone)
        for root in range(phone * states, (phone + 1) * states):
            consider(root, root, rows)
    smallest = np.inf
    for _ in range(leaves - roots.num_pdfs):
        if not splits:
            break
        loss, node, root, columns[node], answers[node], rows = heapq.heappop(splits)
        smallest, children[node] = min(smallest, -loss), len(columns)
        del leaves_of[root][node]
        replies = answers[node][contexts[rows, columns[node]]]
        for side in (rows[~replies], rows[replies]):
            columns.append(LEAF)
            answers.append(roots.answers[0])
            children.append(len(children))
            consider(root, len(columns) - 1, side)

    targets, is_leaf = np.array(children), np.array(columns) == LEAF
    for group in leaves_of.values():
        nodes = np.array(list(group))
        for loss, merged in _merges(np.array(list(group.values()))[:, None], floor):
            if loss >= smallest - 1e-3:
                break
            targets[nodes[merged]] = nodes[merged][0]
    absent = np.flatnonzero(roots.children == ABSENT)
    targets[absent], is_leaf[absent] = ABSENT, False
    pdfs, targets[is_leaf] = np.unique(targets[is_leaf], return_inverse=True)
    loops = np.resize(roots.loop_probabilities, len(pdfs))
    return Hmms(np.array(columns), np.array(answers), targets, loops, phones, states)


def _questions(by_phone: FloatArray, floor: FloatArray) -> dict[int, BoolArray]:
    """By context column, the sets of values to ask about, largest first."""
    alone = np.eye(len(by_phone), dtype=bool)[by_phone[:, 0, 0] > 0]
    whole, start, end = (
        [merged for _, merged in _merges(by_phone[:, part], floor)] for part in (slice(None), slice(1), slice(-1, None))
    )
    # A neighbour matters most by the end of it that touches this phone.
    left, right = (np.unique(np.array([*alone, *whole, *near]), axis=0) for near in (end, start))
    return {
        LEFT: left[np.argsort(-left.sum(axis=1), kind="stable")],
        RIGHT: right[np.argsort(-right.sum(axis=1), kind="stable")],
        POSITION: np.array([np.isin(np.arange(len(by_phone)), question) for question in POSITION_QUESTIONS]),
    }


def _fit(moments: FloatArray, floor: FloatArray) -> FloatArray:
    """The log-likelihood of frames under their own Gaussian, less a constant for each frame."""
    return -0.5 * moments[..., 0] * np.log(np.maximum(mean_and_variance(moments)[1], floor)).sum(axis=-1)


def _merges(moments: FloatArray, floor: FloatArray) -> Iterator[tuple[float, BoolArray]]:
    """Merges rows, cheapest pair first: the loss and the set made by each. `moments` is (rows, states, moments)."""
    moments = moments.copy()
    alive = moments[:, 0, 0] > 0
    sets = np.eye(len(moments), dtype=bool)
    fits = _fit(moments, floor).sum(axis=-1)
    joined = np.array([_fit(row + moments, floor).sum(axis=-1) for row in moments])
    while alive.sum() > 1:
        losses = np.where(np.triu(np.outer(alive, alive), 1), fits[:, None] + fits - joined, np.inf)
        kept, gone = np.unravel_index(losses.argmin(), losses.shape)
        moments[kept] += moments[gone]
        sets[kept] |= sets[gone]
        fits[kept], alive[gone] = joined[kept, gone], False
        joined[kept] = joined[:, kept] = _fit(moments[kept] + moments, floor).sum(axis=-1)
        yield losses.min(), sets[kept].copy()
