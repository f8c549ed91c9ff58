"""A grammar: each act's phrasings, with slots. It parses sentences, and unrolls into an acceptor of words."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

from dasr.core.errors import UserError
from dasr.corpus.utterance import Slot
from dasr.lang.text import fold, scored_words

MOST_ARCS = 5_000_000


@dataclass(frozen=True, eq=False)
class Chain:
    parts: "tuple[Phrase, ...]"


@dataclass(frozen=True, eq=False)
class Choice:
    """Its options are equally likely. With `slot`, each fills that slot with its own one of `values`."""

    options: "tuple[Phrase, ...]"
    slot: str | None = None
    values: tuple[str, ...] = ()

    @cached_property
    def by_first_word(self) -> dict[str | None, list[int]]:
        """The options' numbers. Those that do not simply start with a word are under None."""
        numbers = defaultdict(list)
        for number, option in enumerate(self.options):
            first = option.parts[0] if isinstance(option, Chain) and option.parts else None
            numbers[_folded(first) if isinstance(first, str) else None].append(number)
        return dict(numbers)


Phrase = str | Chain | Choice
Fills = tuple[tuple[str, str], ...]
Matches = dict[int, tuple[float, Fills]]  # by end: the likeliest way there
WordArc = tuple[int, int, str | None, float]  # source, target, word and cost


class Parse(NamedTuple):
    act: str
    slots: tuple[Slot, ...]
    logprob: float


@dataclass(frozen=True, eq=False)
class Grammar:
    acts: Mapping[str, Choice]

    @property
    def words(self) -> list[str]:
        found: dict[str, None] = {}

        @cache
        def visit(phrase: Phrase) -> None:
            if isinstance(phrase, str):
                found[phrase] = None
            for part in (
                () if isinstance(phrase, str) else phrase.parts if isinstance(phrase, Chain) else phrase.options
            ):
                visit(part)

        visit(self._whole)
        return list(found)

    @property
    def _whole(self) -> Choice:
        return Choice(tuple(self.acts.values()))

    def parse(self, tokens: Sequence[str]) -> Parse | None:
        """The likeliest reading, regardless of case and punctuation. Of equals, the first act's."""
        words = scored_words(tokens)

        @cache
        def match(phrase: Phrase, start: int) -> Matches:
            if isinstance(phrase, str):
                return {start + 1: (0.0, ())} if start < len(words) and words[start] == _folded(phrase) else {}
            found: Matches = {}
            if isinstance(phrase, Choice):
                toll, index = math.log(len(phrase.options)), phrase.by_first_word
                for number in (*index.get("".join(words[start : start + 1]), ()), *index.get(None, ())):
                    fill = ((phrase.slot, phrase.values[number]),) if phrase.slot else ()
                    _extend(found, match(phrase.options[number], start), -toll, fill)
                return found
            found[start] = 0.0, ()
            for part in phrase.parts:
                before, found = found, {}
                for middle, way in before.items():
                    _extend(found, match(part, middle), *way)
                if not found:
                    break
            return found

        parses = (
            Parse(act, tuple(Slot(act, *fill) for fill in found[1]), found[0] - math.log(len(self.acts)))
            for act, phrasings in self.acts.items()
            if (found := match(phrasings, 0).get(len(words)))
        )
        return max(parses, key=lambda parse: parse.logprob, default=None)

    def arcs(self) -> list[WordArc]:
        """Every sentence is a path from state 0 to state 1."""
        states = count(2)

        def unroll(phrase: Phrase, source: int, target: int, cost: float) -> Iterator[WordArc]:
            if isinstance(phrase, Choice):
                for option in phrase.options:
                    yield from unroll(option, source, target, cost + math.log(len(phrase.options)))
            elif isinstance(phrase, str) or not phrase.parts:
                yield source, target, phrase if isinstance(phrase, str) else None, cost
            else:
                stops = [source, *(next(states) for _ in phrase.parts[1:]), target]
                for number, part in enumerate(phrase.parts):
                    yield from unroll(part, stops[number], stops[number + 1], 0 if number else cost)

        arcs = [arc for arc, _ in zip(unroll(self._whole, 0, 1, 0), range(MOST_ARCS + 1), strict=False)]
        if len(arcs) > MOST_ARCS:
            raise UserError(
                f"With its slots and macros written out, the grammar has over {MOST_ARCS:,} words, which is the limit. "
                "Join phrasings that share a long list."
            )
        return arcs


_folded = cache(fold)


def _extend(found: Matches, rest: Matches, score: float, fills: Fills) -> None:
    """Adds the ways that start with `score` and `fills`, where they beat those found."""
    for end, (more, later) in rest.items():
        if end not in found or score + more > found[end][0]:
            found[end] = score + more, fills + later
