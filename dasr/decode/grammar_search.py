"""The sentences of a grammar that Whisper finds likeliest, by branch and bound from some first guesses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from dasr.core.arrays import FloatArray
from dasr.search.fst import Fst

BRANCHES = 24  # followed in one pass through the network
MOST_PASSES = 16

Sentence = tuple[int, ...]
Tokens = tuple[int, ...]
Grow = Callable[[Sequence[int], Sequence[int]], FloatArray]  # as `Hearing.grow`


class Reading(NamedTuple):
    """A way to have said some tokens: the words begun, the grammar's state after them, and the last one's rest."""

    words: Sentence
    state: int
    rest: Tokens


class GrammarSearch:
    """`acceptor` is deterministic. `spell` gives a word's tokens, which may differ where it opens the sentence."""

    def __init__(self, acceptor: Fst, spell: Callable[[int, bool], Sequence[int]], end: int) -> None:
        self.acceptor, self.spell, self.end = acceptor, cache(lambda *word: tuple(spell(*word))), end
        words = np.unique(acceptor.arcs["input"]).tolist()
        self.choices = sorted({end, *(t for word in words for first in (False, True) for t in self.spell(word, first))})
        self._columns = {token: column for column, token in enumerate(self.choices)}

    def __call__(
        self, grow: Grow, prompt: Sequence[int], guesses: Sequence[Sentence], margin: float
    ) -> dict[Sentence, float]:
        """The log probabilities of the guesses, and of the sentences found within `margin` of the best.

        They are normalised over the grammar's tokens, so Whisper's taste for digits and commas costs nothing.
        """
        nodes: dict[Tokens, int] = {}
        found, queue = dict[Sentence, float](), list[tuple[float, Tokens]]()
        scores: dict[Tokens, float] = {(): 0.0}
        readings: dict[Tokens, list[Reading]] = {(): [Reading((), self.acceptor.start, ())]}
        spelled = (tuple(t for i, word in enumerate(words) for t in self.spell(word, not i)) for words in guesses)
        wanted: list[Tokens] = list({(): None} | {own[: i + 1]: None for own in spelled for i in range(len(own))})
        for _ in range(MOST_PASSES):
            opening = [] if nodes else list(prompt[:-1])
            nodes |= {prefix: number for number, prefix in enumerate(wanted, len(nodes) + len(prompt) - 1)}
            tokens = [*opening, *((prefix or prompt)[-1] for prefix in wanted)]
            parents = [*range(-1, len(opening) - 1), *(nodes[p[:-1]] if p else len(prompt) - 2 for p in wanted)]
            logits = grow(tokens, parents)[len(opening) :]
            for prefix, row in zip(wanted, logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), strict=True):
                for token, own in self._following(readings[prefix]).items():
                    score = scores[prefix] + float(row[self._columns[token]])
                    if token == self.end:
                        found |= {reading.words: score for reading in own}
                    else:
                        scores[*prefix, token], readings[*prefix, token] = score, own
                        heappush(queue, (-score, (*prefix, token)))
            least, wanted = max(found.values(), default=-np.inf) - margin, []
            for _ in range(BRANCHES):
                while queue and queue[0][1] in nodes:
                    heappop(queue)
                if queue and -queue[0][0] > least:
                    prefix = heappop(queue)[1]
                    wanted += self._forced(prefix, readings[prefix])
            if not wanted:
                break
        return {words: score for words, score in found.items() if score > least or words in guesses}

    def _forced(self, prefix: Tokens, readings: list[Reading]) -> Iterator[Tokens]:
        """The prefix, then each longer one for as long as the grammar leaves no choice."""
        yield prefix
        while len(following := self._following(readings)) == 1 and self.end not in following:
            ((token, readings),) = following.items()
            yield (prefix := (*prefix, token))

    def _following(self, readings: Sequence[Reading]) -> dict[int, list[Reading]]:
        following = defaultdict(list)
        for words, state, rest in readings:
            if rest:
                following[rest[0]].append(Reading(words, state, rest[1:]))
                continue
            if np.isfinite(self.acceptor.finals[state]):
                following[self.end].append(Reading(words, state, ()))
            arcs = self.acceptor.arcs[slice(*np.searchsorted(self.acceptor.sources, [state, state + 1]))]
            for word, target in zip(arcs["input"].tolist(), arcs["target"].tolist(), strict=True):
                first, *later = self.spell(word, not words)
                following[first].append(Reading((*words, word), target, tuple(later)))
        return following
