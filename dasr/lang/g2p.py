"""Pronunciations for unknown words, learned from a dictionary.

Each letter is aligned with none, one or two phones. An n-gram model over those pairs then reads new words, as in the
joint-sequence models of Bisani and Ney (2008).
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of, ranges
from dasr.lang.dictionary import Dictionary, Pronunciation
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.ngram import ROOT

ORDER = 6
BEAM = 12
ITERATIONS = 4
LONGEST_WORD = 40


class Guesser:
    def __init__(self, dictionary: Dictionary) -> None:
        entries = [
            (word.casefold(), phones)
            for word, variants in dictionary.items()
            for phones in variants
            if len(phones) <= 2 * len(word) <= 2 * LONGEST_WORD
        ]
        self._letters = _numbered(letter for word, _ in entries for letter in word)
        phone_ids = _numbered(phone for _, phones in entries for phone in phones)
        self._phones = ["", *phone_ids]
        # A pair's code is (letter * base + first phone) * base + second phone, where 0 is no phone.
        self._base = len(self._phones)
        shapes = defaultdict(list)
        for word, phones in entries:
            shapes[len(word), len(phones)].append([*map(self._letters.get, word), *map(phone_ids.get, phones)])
        groups = [np.split(np.array(rows), [letters], axis=1) for (letters, _), rows in shapes.items()]
        aligned = _align([_candidates(letters, phones, self._base) for letters, phones in groups])
        self._codes = np.unique(np.concatenate([[0], *(codes.ravel() for codes in aligned)]))
        sentences = [row for codes in aligned for row in np.searchsorted(self._codes, codes)]
        self._model = train_ngram(sentences, len(self._codes), ORDER)

    def guess(self, words: Sequence[str]) -> list[Pronunciation]:
        """Letters that the dictionary lacks are passed over, so a pronunciation can be empty."""
        spellings = [[self._letters[c] for c in word.casefold() if c in self._letters] for word in words]
        by_length = defaultdict(list)
        for index, letters in enumerate(spellings):
            by_length[len(letters)].append(index)
        guesses: list[Pronunciation] = [()] * len(words)
        for length, indexes in by_length.items():
            if 0 < length <= LONGEST_WORD:
                codes = self._codes[self._search(np.array([spellings[index] for index in indexes]))]
                phones = np.stack(np.divmod(codes % self._base**2, self._base), axis=2).reshape(len(codes), -1)
                for index, row in zip(indexes, phones, strict=True):
                    guesses[index] = tuple(self._phones[phone] for phone in row if phone)
        return guesses

    def _search(self, letters: IntArray) -> IntArray:
        """The best pairs for words of one length, by beam search over all of them at once."""
        model = self._model
        offsets = offsets_of(np.bincount(self._codes // self._base**2))
        word, scores = np.arange(len(letters)), np.zeros(len(letters))
        nodes = model.child(np.full(len(letters), ROOT), np.full(len(letters), model.begin))
        paths = np.empty((len(letters), 0), np.int64)
        for column in letters.T:
            counts = np.diff(offsets)[column[word]]
            parent, pairs = np.repeat(np.arange(len(word)), counts), ranges(offsets[column[word]], counts)
            nodes, steps = model.step(nodes[parent], pairs)
            kept = _best_of_each(word[parent], scores[parent] + steps, BEAM)
            word, nodes, scores = word[parent[kept]], nodes[kept], scores[parent[kept]] + steps[kept]
            paths = np.column_stack([paths[parent[kept]], pairs[kept]])
        return paths[_best_of_each(word, scores + model.step(nodes, np.full(len(nodes), model.end))[1], 1)]


def _numbered(symbols: Iterable[str]) -> dict[str, int]:
    return {symbol: number for number, symbol in enumerate(sorted(set(symbols)), 1)}


def _best_of_each(groups: IntArray, scores: FloatArray, count: int) -> IntArray:
    order = np.lexsort((-scores, groups))
    return order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < count]


def _candidates(letters: IntArray, phones: IntArray, base: int) -> IntArray:
    """(letter, phones taken, phones before it, word): the code of each way that a letter could sound."""
    padded = np.pad(phones.T, ((0, 2), (0, 0)))
    chunks = np.stack([0 * padded[:-1], padded[:-1] * base, padded[:-1] * base + padded[1:]])
    return letters.T[:, None, None, :] * base**2 + chunks


def _align(groups: list[IntArray]) -> list[IntArray]:
    """Each word's pairs. Their probabilities come from expectation-maximisation on a sample of the words."""
    stride = sum(group.shape[-1] for group in groups) // 15_000 + 1
    codes = np.unique(np.concatenate([[0], *(np.unique(group[..., ::stride]) for group in groups)]))
    samples = [np.searchsorted(codes, group[..., ::stride]) for group in groups]
    probabilities = np.ones(len(codes))
    preference = np.array([0.3, 1, 0.1])[:, None, None]  # without it, EM favours a few long chunks
    for _ in range(ITERATIONS):
        counts = np.full(len(codes), 1e-6)
        for sample in samples:
            np.add.at(counts, sample.ravel(), _expected_counts(probabilities[sample] * preference).ravel())
        probabilities = counts / counts.max()
    places = (np.searchsorted(codes, group).clip(max=len(codes) - 1) for group in groups)
    return [
        _best_codes(group, np.where(codes[place] == group, probabilities[place], 1e-7) * preference)
        for group, place in zip(groups, places, strict=True)
    ]


def _moved(values: FloatArray) -> FloatArray:
    """From (phones taken, phones before, word) to (phones taken, phones after, word)."""
    moved = np.zeros_like(values)
    for taken in range(3):
        moved[taken, taken:] = values[taken, : values.shape[1] - taken]
    return moved


def _expected_counts(weights: FloatArray) -> FloatArray:
    letters, _, places, words = weights.shape
    forward, backward = np.zeros((letters + 1, places, words)), np.zeros((places + 2, words))
    forward[0, 0] = backward[places - 1] = 1
    for i in range(letters):
        forward[i + 1] = _moved(forward[i] * weights[i]).sum(axis=0)
    counts = np.empty_like(weights)
    for i in reversed(range(letters)):
        onward = weights[i] * [backward[taken : taken + places] for taken in range(3)]
        counts[i], backward[:places] = forward[i] * onward, onward.sum(axis=0)
    return counts / (forward[-1, -1] + 1e-300)


def _best_codes(codes: IntArray, weights: FloatArray) -> IntArray:
    """(word, letter)"""
    letters, _, places, words = weights.shape
    best, choices = np.zeros((places, words)), []
    best[0] = 1
    for i in range(letters):
        arrivals = _moved(best * weights[i])
        choices.append(arrivals.argmax(axis=0))
        best = arrivals.max(axis=0)
    path, place, word = np.empty((words, letters), np.int64), np.full(words, places - 1), np.arange(words)
    for i in reversed(range(letters)):
        taken = choices[i][place, word]
        place = place - taken
        path[:, i] = codes[i, taken, place, word]
    return path
