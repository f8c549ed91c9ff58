import numpy as np
import pytest
from brute_force import generators, random_lattice, readings
from hypothesis import given
from hypothesis import strategies as st

import dasr
from dasr.core.files import write_lines
from dasr.lang.arpa import arpa_lines, read_arpa
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.ngram import ROOT
from dasr.lattice.lattice import Weights
from dasr.lattice.rescore import Rescorer

WEIGHTS = Weights(0.5, 0.25)


def random_lm(rng, order):
    lm = train_ngram([np.arange(1, 4), *(rng.integers(1, 4, rng.integers(1, 6)) for _ in range(5))], 4, order)
    lm.backoffs[1 : lm.order_starts[-2]] += rng.normal(size=lm.order_starts[-2] - 1)  # so that backing off can pay
    return lm


def best_route(lm, node, words):
    """Tries backing off at every step."""
    if not words:
        return 0
    routes = [] if node == ROOT else [lm.backoffs[node] + best_route(lm, lm.suffixes[node], words)]
    if (gram := lm.child(np.array([node]), np.array(words[:1]))[0]) >= 0:
        routes.append(lm.logprobs[gram] + best_route(lm, gram, words[1:]))
    return max(routes)


@given(generators, st.integers(1, 4), st.booleans(), st.sampled_from([-1, 1]))
def test_every_path_gains_its_sentences_score(rng, order, exact, scale):
    lattice, lm = random_lattice(rng), random_lm(rng, order)

    def score(words):
        return lm.score([np.array(words, int)])[0] if exact else best_route(lm, lm.start, [*words, lm.end])

    wanted = sorted((words, ids, total + scale * score(words)) for words, total, ids in readings(lattice, WEIGHTS))
    rescored = Rescorer(lm, scale, exact)(lattice, lattice.label)
    found = sorted((words, ids, total) for words, total, ids in readings(rescored, WEIGHTS))
    assert [path[:2] for path in found] == [path[:2] for path in wanted]
    assert [path[2] for path in found] == pytest.approx([path[2] for path in wanted], abs=1e-3)


@given(generators, st.integers(1, 4))
def test_an_arpa_file_holds_the_whole_model(tmp_path_factory, rng, order):
    lm, words, path = random_lm(rng, order), ["<eps>", "a", "b", "c"], tmp_path_factory.mktemp("lm") / "lm.arpa.gz"
    write_lines(path, arpa_lines(lm, words))
    arpa, sentences = read_arpa(path), list(rng.integers(1, 4, (9, 5)))
    again = arpa.model([words.index(word) if word in words else None for word in arpa.words], 4)
    assert again.score(sentences) == pytest.approx(lm.score(sentences), abs=1e-4)


def test_rescoring_with_the_same_model_changes_no_score(demo):
    folder = demo[0] / "export/test/phones"
    archive = dasr.open_lattices(folder)
    for old, new in zip(archive, archive.rescore(folder / "lm.arpa.gz"), strict=True):
        before, after = ([(h.acoustic, h.graph, h.lm) for h in entry.nbest(3)] for entry in (old, new))
        assert np.ravel(after) == pytest.approx(np.ravel(before), abs=1e-3)


def test_words_that_the_new_model_lacks(tmp_path):
    def rescored(*words, old="all"):
        unigrams = "".join(f"-{number} {word}\n" for number, word in enumerate(["</s>", *words], 1))
        (tmp_path / "lm").write_text(f"\\data\\\nngram 1={len(words) + 1}\n\\1-grams:\n{unigrams}\\end\\\n")
        (entry,) = dasr.open_lattices(tmp_path / "n.jsonl").rescore(tmp_path / "lm", old)
        return [(" ".join(h.tokens), round(h.graph / np.log(10), 3)) for h in entry.nbest()]

    (tmp_path / "n.jsonl").write_text('{"id": "u", "hypotheses": [{"tokens": ["a"]}, {"tokens": ["b", "[noise]"]}]}')
    assert rescored("B", "A") == [("b [noise]", -3), ("a", -4)]
    assert rescored("a") == [("a", -3)]
    assert rescored("a", "<UNK>") == [("a", -3), ("b [noise]", -7)]
    with pytest.raises(dasr.UserError, match=r'n.jsonl, utterance "u": every path has a word .* "a", "b"'):
        rescored("c")
    with pytest.raises(dasr.UserError, match="Give it with --old-lm"):
        rescored("a", old=None)
