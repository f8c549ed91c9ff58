import itertools
from dataclasses import replace

import numpy as np
import pytest
from brute_force import best_by_tokens, generators, readings
from hypothesis import given, settings
from hypothesis import strategies as st

from dasr.acoustic.gmm import Gmms
from dasr.acoustic.tree import build_tree
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.lexicon import Lexicon, phone_set
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Weights
from dasr.lattice.paths import nbest_paths
from dasr.lattice.word_align import align_tokens
from dasr.search import beam_search
from dasr.search.aligner import ACOUSTIC_SCALE, align
from dasr.search.beam_search import SearchOptions, search
from dasr.search.compose import build_graph
from dasr.search.graph import Arcs, Graph, without_epsilons
from dasr.search.hmm import ALONE, BEGINS, ENDS, INSIDE, Hmms, entry_ids, id_roles
from dasr.search.transcript_graph import compile_transcripts

WIDE = SearchOptions(
    acoustic_scale=0.5, beam=1000, min_active=0, max_active=10**6, lattice_beam=1000, max_arcs_per_frame=1
)
WEIGHTS = Weights(WIDE.acoustic_scale)
# Homophones, a prefix, a word of one phone, and two pronunciations.
DICTIONARY = {"a": [("A",)], "ab": [("A", "B")], "abb": [("A", "B")], "bab": [("B", "A", "B"), ("B", "B")]}


def random_graph(rng, states=5, count=12):
    source, target = rng.integers(0, states, (2, count))
    pdfs = rng.integers(0, 3, count)
    ids = np.where((source < target) & (rng.random(count) < 0.6), 0, pdfs + 1)
    arcs = Arcs(source, target, ids, pdfs, rng.integers(0, 3, count), rng.random(count).astype(np.float32) * 2 - 0.3)
    return arcs, np.where(rng.random(states) < 0.5, rng.random(states), np.inf)


def walks(arcs, finals, scores, state=0, frame=0):
    if frame == len(scores) and np.isfinite(finals[state]):
        yield (), -finals[state], ()
    for _, target, number, pdf, word, cost in zip(*arcs.take(arcs.source == state), strict=True):
        if number == 0 or frame < len(scores):
            gain = WEIGHTS.acoustic_scale * scores[frame, pdf] if number else 0
            for words, score, ids in walks(arcs, finals, scores, target, frame + bool(number)):
                yield (word,) * bool(word) + words, score + gain - cost, (number,) * bool(number) + ids


@settings(max_examples=300)
@given(generators, st.integers(0, 4), st.sampled_from([0.5, 2, 1000]))
def test_the_search_finds_every_path_within_the_lattice_beam(rng, frames, beam):
    arcs, finals = random_graph(rng)
    scores = rng.normal(size=(frames, 3)).astype(np.float32)
    truth = sorted(walks(arcs, finals, scores), key=lambda walk: -walk[1])
    lattice = search(Graph.of(0, finals, arcs), scores, WIDE.model_copy(update={"lattice_beam": beam}))
    assert lattice.complete == bool(truth)
    if truth:
        found, count = readings(lattice, WEIGHTS), sum(score > truth[0][1] - beam + 1e-3 for _, score, _ in truth)
        assert [score for _, score, _ in found[:count]] == pytest.approx([s for _, s, _ in truth[:count]], abs=1e-4)
        assert {(words, ids) for words, _, ids in found} <= {(words, ids) for words, _, ids in truth}


@settings(max_examples=8)
@given(generators)
def test_a_graph_without_epsilons_has_the_same_best_walks(rng):
    lexicon, hmms = random_system(rng)
    graph = build_graph(hmms, lexicon, train_ngram([np.arange(1, 5), *rng.integers(1, 5, (4, 3))], 5, 3))
    arcs, finals = without_epsilons(graph)
    assert arcs.ids.all()
    assert not graph.ids.all()
    scores = rng.normal(size=(9, hmms.num_pdfs)).astype(np.float32)
    before, after = (
        best_by_tokens(readings(determinize(search(g, scores, WIDE), WEIGHTS), WEIGHTS))
        for g in (graph, Graph.of(graph.start, finals, arcs))
    )
    assert after == pytest.approx(before, abs=0.01)


def random_system(rng):
    """A lexicon, and HMMs whose tree asks about both neighbours and the position."""
    lexicon = Lexicon.build(DICTIONARY, phone_set(DICTIONARY))
    lexicon = replace(
        lexicon, probabilities=rng.uniform(0.2, 1, 5), silence_after=rng.uniform(0.1, 0.9, 5), silence_first=0.3
    )
    contexts = np.array(list(itertools.product([0, 2, 3], range(4), [0, 2, 3], [0, 2, 3])))
    means = rng.normal(size=(len(contexts), 3, 2))
    roots = Hmms.monophones(np.ones((4, 3), bool))
    hmms = build_tree(
        contexts, 100 * np.concatenate([np.ones((len(means), 3, 1)), means, means**2 + 1], 2), roots, 60, 0
    )
    return lexicon, replace(hmms, loop_probabilities=rng.uniform(0.2, 0.9, hmms.num_pdfs))


def best_alignment(words, lexicon, hmms, scores):
    """Tries every pronunciation and every placing of silences. Returns the score and the transition ids."""
    best = (-np.inf, ())
    choices = [range(lexicon.entry_offsets[word], lexicon.entry_offsets[word + 1]) for word in words]
    for entries, pauses in itertools.product(
        itertools.product(*choices), itertools.product([0, 1], repeat=len(words) + 1)
    ):
        chances = np.array([lexicon.silence_first, *lexicon.silence_after[list(entries)]])
        total = (
            np.log(np.where(pauses, chances, 1 - chances)).sum() + np.log(lexicon.probabilities[list(entries)]).sum()
        )
        units = [(0, ALONE)] * pauses[0]
        for entry, pause in zip(entries, pauses[1:], strict=True):
            phones = lexicon.phones_of(np.array([entry]))
            places = [ALONE] if len(phones) == 1 else [BEGINS, *[INSIDE] * (len(phones) - 2), ENDS]
            units += [*zip(phones, places, strict=True), *[(0, ALONE)] * pause]
        if not 0 < 3 * len(units) <= len(scores):
            continue
        neighbours = [0, *(phone for phone, _ in units), 0]
        contexts = np.column_stack([units, neighbours[:-2], neighbours[2:]])
        pdfs, ids = hmms.pdfs(contexts).ravel(), entry_ids(contexts).ravel()
        visit, loop = (values[pdfs] for values in hmms.transition_scores())
        for cuts in itertools.combinations(range(1, len(scores)), len(pdfs) - 1):
            durations = np.diff([0, *cuts, len(scores)])
            score = (
                total
                + (visit + loop * (durations - 1)).sum()
                + scores[np.arange(len(scores)), pdfs.repeat(durations)].sum()
            )
            if score > best[0]:
                best = score, tuple(i - (frame > 0) for i, n in zip(ids, durations, strict=True) for frame in range(n))
    return best


@settings(max_examples=8)
@given(generators, st.sampled_from([1, 2]))
def test_the_whole_decoder_scores_each_sentence_as_its_best_alignment_and_language_model_do(rng, order):
    lexicon, hmms = random_system(rng)
    lm = train_ngram([np.arange(1, 5), *(rng.integers(1, 5, 3) for _ in range(4))], 5, order)
    scores = rng.normal(size=(10, hmms.num_pdfs)).astype(np.float32) * 2
    lattice = determinize(search(build_graph(hmms, lexicon, lm), scores, WIDE), WEIGHTS)
    lattice = align_tokens(lattice, *id_roles(4))
    truth = {}
    for words in (words for length in range(4) for words in itertools.product(range(1, 5), repeat=length)):
        score, ids = best_alignment(words, lexicon, hmms, WEIGHTS.acoustic_scale * scores)
        if ids:
            truth[words] = score + lm.score([np.array(words, int)])[0]
    found = readings(lattice, WEIGHTS)
    assert len(found) == len(truth)
    assert best_by_tokens(found) == pytest.approx(truth, abs=0.01)
    for arc, label in enumerate(lattice.label):  # each arc holds its own word's phones, or one silence
        ids = lattice.ids_of(np.array([arc]))
        phones = tuple(lexicon.phones[p] for p in (ids[ids % 2 == 0][::3] - 1) // 24)
        assert phones in (DICTIONARY[lexicon.words[label]] if label else [("SIL",)])


@settings(max_examples=25)
@given(generators)
def test_forced_alignment_is_the_best_of_all_alignments(rng):
    lexicon, hmms = random_system(rng)
    sizes = 2 * hmms.num_pdfs, 2
    gmms = Gmms(np.arange(0, sizes[0] + 1, 2), np.full(sizes[0], 0.5), rng.normal(size=sizes), rng.uniform(1, 2, sizes))
    transcripts = [rng.integers(1, 5, rng.integers(0, 3)) for _ in range(3)]
    offsets = np.cumsum([0, *rng.choice([0, 2, 7, 13], 3)])
    features = rng.normal(size=(offsets[-1], 2)).astype(np.float32)
    found = align(compile_transcripts(transcripts, lexicon), hmms, gmms.mixtures, features, offsets)
    for index, words in enumerate(transcripts):
        scores = ACOUSTIC_SCALE * gmms.log_likelihoods(features[offsets[index] : offsets[index + 1]])
        score, ids = best_alignment(words, lexicon, hmms, scores)
        own = found[index : index + 1]
        assert own.durations.sum() == len(ids)
        if ids:
            assert own.scores[0] == pytest.approx(score, abs=0.005)


def test_pruning_in_mid_utterance_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    lexicon, hmms = random_system(rng)
    graph = build_graph(hmms, lexicon, train_ngram([rng.integers(1, 5, 5) for _ in range(9)], 5, 3))
    scores = rng.normal(size=(400, hmms.num_pdfs)).astype(np.float32) * 4
    options = WIDE.model_copy(update={"beam": 15, "lattice_beam": 3})
    roomy = search(graph, scores, options)
    monkeypatch.setattr(beam_search, "FIRST_CAPACITY", 16)
    monkeypatch.setattr(beam_search, "_workspace", beam_search._Workspace())
    cramped = search(graph, scores, options)
    assert roomy.num_arcs > 1000
    assert (cramped.graph.tolist(), cramped.ids.tolist()) == (roomy.graph.tolist(), roomy.ids.tolist())

    monkeypatch.setattr(beam_search, "LARGEST_CAPACITY", 2048)
    monkeypatch.setattr(beam_search, "_workspace", beam_search._Workspace())
    capped = search(graph, scores, options)
    assert capped.num_arcs < roomy.num_arcs
    assert (
        capped.ids_of(nbest_paths(capped, WEIGHTS, 1)[0]).tolist()
        == roomy.ids_of(nbest_paths(roomy, WEIGHTS, 1)[0]).tolist()
    )
