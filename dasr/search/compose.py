"""Composing HMMs (H), context (C), lexicon (L) and language model (G) into a decoding graph.

Unlike in Kaldi, a word is an input symbol that follows its phones. Determinisation then cannot move it, and it tells
homophones apart. C delays each phone by one, so in the graph a word's label lies just before its last phone: that is
how H knows a phone's position in its word, and why lattices are easy to align.
"""

import kaldifst
import numpy as np

from dasr.core.arrays import IntArray, offsets_of
from dasr.core.memory import release
from dasr.lang.grammar_model import WordModel
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.search.acceptors import acceptor
from dasr.search.fst import DELTA, Arcs, Fst
from dasr.search.graph import Graph, Labels, expand_hmm_states
from dasr.search.hmm import ABSENT, ALONE, BEGINS, ENDS, INSIDE, LEFT, PAUSE, PHONE, POSITION, RIGHT, Hmms, entry_ids

# H's own states: whether the next phone opens a word, and whether the word's label has been read.
OPENING, OPENING_LABELLED, WITHIN, WITHIN_LABELLED = range(4)
WORD_ROUTES = {
    BEGINS: (OPENING, WITHIN),
    INSIDE: (WITHIN, WITHIN),
    ENDS: (WITHIN_LABELLED, OPENING),
    ALONE: (OPENING_LABELLED, OPENING),
}


def build_graph(hmms: Hmms, lexicon: Lexicon, lm: WordModel, of_phones: bool = False) -> Graph:
    """With `of_phones`, each word is one phone, which may sound as it does at any position in a real word."""
    backoff = len(lexicon.words)
    # Each graph replaces the last under one name, so that at most two are in memory.
    graph = acceptor(lm, backoff).to_openfst("ilabel")
    graph = kaldifst.compose(_lexicon(lexicon, lm.vocabulary, backoff).to_openfst("olabel"), graph)
    kaldifst.determinize_star(graph, DELTA, use_log=True)
    graph = Fst.from_openfst(graph).merged().to_openfst("ilabel")
    release()
    passed = hmms.num_phones + np.append(lm.vocabulary, backoff)
    graph, windows = kaldifst.compose_context(passed.tolist(), 3, 1, graph)
    kaldifst.arcsort(graph, "ilabel")
    transducer, labels = _hmms(hmms, windows, backoff, of_phones)
    graph = kaldifst.compose(transducer.to_openfst("olabel"), graph)
    kaldifst.determinize_star(graph, DELTA, use_log=True)
    release()
    graph = Fst.from_openfst(graph)
    release()
    graph = graph.merged()
    return expand_hmm_states(graph, labels, *hmms.transition_scores())


def _lexicon(lexicon: Lexicon, words: IntArray, backoff: int) -> Fst:
    """L. On its input side, phone `p` is `p + 1`, and words follow the phones."""
    start, between, pausing = range(3)
    base, silence = len(lexicon.phones), SILENCE_PHONE + 1
    entries = np.flatnonzero(np.isin(lexicon.entry_words, words))
    word, pause = lexicon.entry_words[entries], lexicon.silence_after[entries]
    offsets = offsets_of(np.diff(lexicon.phone_offsets)[entries])
    targets = np.arange(offsets[-1]) + 3
    sources, outputs, costs = targets - 1, np.zeros_like(targets), np.zeros(len(targets))
    firsts, lasts = offsets[:-1], targets[offsets[1:] - 1]
    sources[firsts], outputs[firsts], costs[firsts] = between, word, -np.log(lexicon.probabilities[entries])
    finals = np.full(len(targets) + 3, np.inf)
    finals[between] = 0
    return Fst.of(
        start,
        finals,
        (start, between, [0, silence], 0, -np.log([1 - lexicon.silence_first, lexicon.silence_first])),
        (sources, targets, lexicon.phones_of(entries) + 1, outputs, costs),
        (lasts, between, base + word, 0, -np.log1p(-pause)),
        (lasts, pausing, base + word, 0, -np.log(pause)),
        (pausing, between, silence, 0, 0),
        (between, between, base + backoff, backoff, 0),
    )


def _hmms(hmms: Hmms, windows: list[list[int]], backoff: int, of_phones: bool) -> tuple[Fst, Labels]:
    """H, without self-loops. `windows` explains C's symbols: triphones, negated symbols of L, or [0] at the start."""
    triphones = np.array([(symbol, *window) for symbol, window in enumerate(windows) if len(window) == 3])
    symbols = np.repeat(triphones[:, 0], len(WORD_ROUTES))
    contexts: IntArray = np.empty((len(symbols), 4), np.int32)
    # An utterance's edges, which C calls 0, count as silence.
    contexts[:, [LEFT, PHONE, RIGHT]] = np.repeat(np.maximum(triphones[:, 1:] - 1, 0), len(WORD_ROUTES), axis=0)
    position = contexts[:, POSITION] = np.tile(list(WORD_ROUTES), len(triphones))
    silent = contexts == SILENCE_PHONE
    possible = (~(silent[:, LEFT] | silent[:, PHONE]) | np.isin(position, (BEGINS, ALONE))) & (
        ~(silent[:, RIGHT] | silent[:, PHONE]) | np.isin(position, (ENDS, ALONE))
    )
    symbols, contexts = symbols[possible], contexts[possible]
    pdfs = hmms.pdfs(contexts)
    if of_phones:
        contexts[:, POSITION] = ALONE
        distinct, sets = _distinct(symbols)
        for column in pdfs.T:
            distinct, sets = _distinct(sets, column - ABSENT)
        symbols, contexts, pdfs = symbols[distinct], contexts[distinct], pdfs[distinct]

    routes = np.array(list(WORD_ROUTES.values()))[contexts[:, POSITION]]
    pauses = np.flatnonzero(contexts[:, PHONE] == SILENCE_PHONE)  # silence is optional, or else a word of its own
    routes = np.concatenate([routes, np.full((len(pauses), 2), OPENING)])
    symbols, contexts, pdfs = (np.concatenate([column, column[pauses]]) for column in (symbols, contexts, pdfs))
    contexts[len(contexts) - len(pauses) :, POSITION] = PAUSE

    ids, present, pdfs = entry_ids(contexts, hmms.width), pdfs != ABSENT, pdfs.clip(0)
    firsts, numbers = _distinct(ids.ravel(), pdfs.ravel())
    inputs = numbers.reshape(ids.shape) + 1
    groups: list[Arcs] = []
    targets, states = routes[:, 1].copy(), len(WORD_ROUTES)
    for state in range(hmms.width - 1, 0, -1):  # from the end, so that HMMs share their tails
        rows = np.flatnonzero(present[:, state])
        shared, tails = _distinct(inputs[rows, state], targets[rows])
        groups.append((states + np.arange(len(shared)), targets[rows[shared]], inputs[rows[shared], state], 0, 0))
        targets[rows], states = states + tails, states + len(shared)
    groups.append((routes[:, 0], targets, inputs[:, 0], symbols, 0))

    others = np.array([(symbol, *window) for symbol, window in enumerate(windows) if len(window) == 1])
    words = np.maximum(-others[:, 1] - hmms.num_phones, 0) % backoff
    passed, is_word = len(firsts) + 1 + np.arange(len(others)), words > 0
    for source, target in (OPENING, OPENING_LABELLED), (WITHIN, WITHIN_LABELLED):
        groups.append((source, target, passed[is_word], others[is_word, 0], 0))
    hubs = np.arange(len(WORD_ROUTES))[:, None]
    groups.append((hubs, hubs, passed[~is_word], others[~is_word, 0], 0))

    finals = np.full(states, np.inf)
    finals[OPENING] = 0
    padding = (1, len(others))
    labels = Labels(
        np.pad(ids.ravel()[firsts], padding), np.pad(pdfs.ravel()[firsts], padding), np.pad(words, (len(firsts) + 1, 0))
    )
    return Fst.of(OPENING, finals, *groups), labels


def _distinct(*columns: IntArray) -> tuple[IntArray, IntArray]:
    """The first of each set of equal rows, and the set that each row is in."""
    keys = np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns])
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
