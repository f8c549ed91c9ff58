"""CTC graphs against the enumeration of every sequence of frames."""

from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dasr.lang.kneser_ney import train_ngram
from dasr.lang.lexicon import Lexicon
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Weights
from dasr.lattice.readout import Readout
from dasr.lattice.word_align import align_tokens
from dasr.neural.alphabet import Alphabet
from dasr.search.acceptors import acceptor, loop
from dasr.search.beam_search import SearchOptions, search
from dasr.search.ctc_aligner import align_ctc
from dasr.search.ctc_graph import build_ctc_graph
from dasr.search.hmm import PHONE, id_roles, phone_starts

WIDE = SearchOptions(acoustic_scale=1, beam=500, min_active=0, max_active=9999, lattice_beam=500, max_arcs_per_frame=99)
LETTERS = Alphabet(["a", "", "b", ""], blank=1, delimiter=3)
SEEDS = st.integers(0, 2**32 - 1)


def decode(graph, scores, alphabet):
    lattice = determinize(search(graph, scores, WIDE), Weights(1.0))
    return align_tokens(lattice, *id_roles(len(alphabet.names), 1))


def collapsed(columns):
    return "".join("a b "[column] for column, _ in groupby(columns) if column != LETTERS.blank)


@settings(max_examples=25)
@given(SEEDS, st.sets(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=4), st.integers(1, 6))
def test_each_sentence_gets_its_best_frames_and_its_language_score(seed, words, frames):
    words, scores = ["<eps>", *sorted(words)], np.random.default_rng(seed).normal(0, 3, (frames, 4)).astype(np.float32)
    lm = train_ngram([np.arange(1, len(words)), np.array([1])], len(words), 1)
    lexicon = LETTERS.lexicon(words, LETTERS.letters)
    lattice = decode(
        build_ctc_graph(LETTERS.topology, lexicon, lm.vocabulary, acceptor(lm, len(words))), scores, LETTERS
    )
    truth = {}
    for columns in product(range(4), repeat=frames):
        if set(said := tuple(collapsed(columns).split())) <= set(words):
            truth[said] = max(truth.get(said, -np.inf), scores[np.arange(frames), columns].sum())
    found = Readout(words, lm, Weights(1.0)).nbest(lattice, 1000)
    assert {h.tokens: h.acoustic for h in found} == pytest.approx(truth, abs=1e-3)
    assert [h.graph for h in found] == pytest.approx([h.lm for h in found], abs=0.01)
    for arc in np.flatnonzero(lattice.label)[:, None]:
        assert LETTERS.read(phone_starts(lattice.ids_of(arc), 1)[1]) == words[lattice.label[arc[0]]]


@settings(max_examples=25)
@given(SEEDS, st.integers(1, 30))
def test_the_open_path_spells_what_greedy_decoding_does(seed, frames):
    columns = np.random.default_rng(seed).integers(4, size=frames)
    lexicon, none = LETTERS.lexicon(["<eps>", "<unk>"], LETTERS.letters), np.empty(0, int)
    graph = build_ctc_graph(LETTERS.topology, lexicon, none, loop(1), LETTERS.open_path(1, none))
    lattice = search(graph, 50 * np.eye(4, dtype=np.float32)[columns], WIDE.model_copy(update={"lattice_beam": 1e-3}))
    lattice = align_tokens(determinize(lattice, Weights(1.0)), *id_roles(len(LETTERS.names), 1))
    spelled = [LETTERS.read(phone_starts(lattice.ids_of(arc), 1)[1]) for arc in np.flatnonzero(lattice.label)[:, None]]
    assert spelled == collapsed(columns).split()


def test_words_are_spelled_in_the_models_case_and_without_accents():
    spellings = [LETTERS.spell(word, LETTERS.letters) for word in ("AB", "b\u00e1", "a.b.", "abc", "[a]")]
    assert spellings == [[0, 2], [2, 0], [0, 2], [], []]


def test_forced_alignment_follows_the_spikes_and_refuses_too_few_frames():
    lexicon = Lexicon.build({"aa": [("A", "A")], "b": [("B",)]}, ["SIL", "SPN", "A", "B"])
    scores, words = 20 * np.eye(4, dtype=np.float32)[[0, 2, 0, 0, 2, 0, 3, 3]], np.array([1, 2])
    alignment = align_ctc(scores, 0.02, words, 17, lexicon)
    assert alignment.contexts[:, PHONE].tolist() == [0, 2, 2, 0, 3]
    assert alignment.durations.ravel().tolist() == [2, 6, 2, 2, 5]
    assert align_ctc(scores[:3], 0.02, words, 6, lexicon).counts.tolist() == [0]
