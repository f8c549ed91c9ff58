"""G: language models as acceptors of words. They have no output, and the label `backoff` takes no word."""

from collections.abc import Sequence

import kaldifst
import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.lang.grammar_model import GrammarModel, WordModel
from dasr.lang.ngram import NgramModel
from dasr.search.fst import DELTA, Fst


def acceptor(lm: WordModel, backoff: int) -> Fst:
    return _of_grammar(lm) if isinstance(lm, GrammarModel) else _of_ngrams(lm, backoff)


def of_sentences(sentences: Sequence[IntArray], costs: FloatArray) -> Fst:
    offsets, words = offsets_of(list(map(len, sentences))), np.concatenate(sentences)
    sources, finals = np.arange(len(words)), np.full(len(words) + 1, np.inf)
    sources[offsets[:-1][np.diff(offsets) > 0]] = 0
    finals[np.where(np.diff(offsets), offsets[1:], 0)] = costs
    return Fst.of(0, finals, (sources, np.arange(len(words)) + 1, words, 0, 0))


def loop(word: int) -> Fst:
    """Of one word, any number of times."""
    return Fst.of(0, np.zeros(1), (0, 0, word, 0, 0))


def _of_grammar(lm: GrammarModel) -> Fst:
    sources, targets, words, costs = zip(*lm.grammar.arcs(), strict=True)
    finals = np.full(max(targets) + 1, np.inf)
    finals[1] = 0
    graph = Fst.of(0, finals, (sources, targets, [lm.ids.get(word, 0) for word in words], 0, costs)).to_openfst(
        "ilabel"
    )
    kaldifst.determinize_star(graph, DELTA, use_log=True)
    return Fst.from_openfst(graph).merged(to_the_end=True)


def _of_ngrams(lm: NgramModel, backoff: int) -> Fst:
    """Its states are the n-grams that others extend."""
    parents, words = np.divmod(lm.keys[1:], lm.width)
    numbers, (landing, toll) = np.cumsum(lm.is_history) - 1, lm.landings
    finals = np.full(lm.is_history.sum(), np.inf)
    finals[numbers[parents[words == lm.end]]] = -lm.logprobs[1:][words == lm.end]
    grams = np.flatnonzero(words < lm.begin) + 1
    histories = np.flatnonzero(lm.is_history)[1:]
    shorter = lm.suffixes[histories]
    return Fst.of(
        int(numbers[lm.start]),
        finals,
        (numbers[parents[grams - 1]], numbers[landing[grams]], words[grams - 1], 0, -toll[grams] - lm.logprobs[grams]),
        (numbers[histories], numbers[landing[shorter]], backoff, 0, -toll[shorter] - lm.backoffs[histories]),
    )
