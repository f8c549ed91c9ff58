import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from act_helpers import CLASSES, corpus, turn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from dasr.acts.drda import Drda, drda_matrix
from dasr.acts.entities import Entities
from dasr.acts.history import ActHistory
from dasr.acts.lsa import Lsa
from dasr.acts.parser import parse, parse_english
from dasr.acts.partial_sentences import PartialSentences
from dasr.acts.sentences import FILLER, Reader, least_confidence
from dasr.acts.turn import OPENING, UNLABELLED
from dasr.lattice.hypothesis import Hypothesis


def fixed_parser(sentence):
    return [("X", "Y")] * len(sentence)


def test_rules_of_the_papers_example():
    sentence = Reader(Entities({"spot": ["Anping Fort"]}), 0).read(turn("WHERE IS THE ANPING FORT").words[0])
    assert PartialSentences({"where"}, parse_english, 4).rules(sentence) == {
        ("ADVP", "WRB", "where"),
        ("VP", "VBZ", "is"),
        ("NP", "DT", "the"),
        ("NP", "NNP", "Class:spot"),
        ("NP", "NNP", FILLER),
    }


def test_mandarin_modifiers_join_their_heads_and_entities_span_any_cut():
    sentence = Reader(Entities({"景点": ["天安门广场"]}), 0).read(turn("很 想 去 天安 门 广场 的 酒店").words[0])
    assert sentence == ("很", "想", "去", "Class:景点", "的", "酒店")
    assert [phrase for phrase, _ in parse(("不", *sentence[1:]))] == ["VP", "VP", "VP", "NP", "NP", "NP"]


def test_lsa_splits_an_act_with_two_wordings():
    texts = [f"{start} {a} {b}" for start in ("can you tell me", "i want to know") for a in "abcd" for b in "efg"]
    turns = [turn(text) for text in [*texts, "good bye"]]
    model = Lsa(keywords=[], max_enumerated=0, features="rules").fit(turns, ["ask"] * 24 + ["end"])
    assert np.exp(model.priors_) == pytest.approx(np.array([12, 12, 1]) / 25)
    assert model.predict([turn("tell me"), turn("to know"), turn("bye")]).tolist() == ["ask", "ask", "end"]


def test_each_partial_sentence_of_a_short_one_is_parsed_afresh():
    sentence = ("the", "red", "is")
    assert ("NP", "JJ", "red") in PartialSentences({"red"}, parse_english, 2).rules(sentence)
    assert ("NP", "JJ", "red") not in PartialSentences({"red"}, parse_english, 1).rules(sentence)


def test_the_parser_needs_no_nltk_and_leaves_textblob_whole_for_others():
    code = (
        "import sys, dasr.acts.model, dasr.acts.parser as p; rules = p.parse_english(('i', 'want'));"
        "assert not {'nltk', 'sklearn'} & sys.modules.keys(); from textblob import TextBlob; print(rules)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.startswith("(('NP', 'PRP'), ('VP', 'VB"), result.stderr


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*"abcdefg", FILLER]), max_size=7).map(tuple),
    st.sets(st.sampled_from("abc")),
    st.sets(st.sampled_from(["a", "f", "g", FILLER])),
    st.integers(0, 1000),
    st.sampled_from([(), (FILLER,)]),
)
def test_sorted_prefixes_equal_enumeration(sentence, keywords, unknown, seed, gap):
    known = [token for token in [*"abcdefg", FILLER] if token not in unknown]
    rows = {("X", "Y", token): row for row, token in enumerate(known)}
    columns = np.random.default_rng(seed).random((len(known), 4)) ** 3
    columns /= np.linalg.norm(columns, axis=0)
    expected = np.zeros(4)
    for partial in product(*[{token} if token in {*keywords, FILLER} else {token, "".join(gap)} for token in sentence]):
        vector = np.array([token in partial for token in known], dtype=float)
        if vector.any():
            expected = np.maximum(expected, vector @ columns / np.linalg.norm(vector))
    once, each = PartialSentences(keywords, fixed_parser, 0, gap), PartialSentences(keywords, fixed_parser, 7, gap)
    np.testing.assert_allclose(once.best_cosines(sentence, rows, columns), expected)
    np.testing.assert_allclose(each.best_cosines(sentence, rows, columns), expected)
    assert once.rules(sentence) == each.rules(sentence)


def test_matrix_follows_equations_15_to_17():
    entropy = -(0.75 * np.log2(0.75) + 0.25 * np.log2(0.25))
    expected = [[1, 0], [0, 0], [0.75 * (1 - entropy), 0.25 * (1 - entropy)]]
    np.testing.assert_allclose(drda_matrix(np.array([[5.0, 0], [2, 2], [3, 1]]), 0), expected, atol=1e-12)


def test_smoothing_trusts_a_rare_rule_less():
    rare, common = drda_matrix(np.array([[1.0, 0], [50, 0]]), 1)[:, 0]
    assert 0 < rare < 0.5 < common < 1


def test_words_two_deviations_below_the_mean_become_fillers():
    confidences = (0.9,) * 8 + (0.7, 0.1)
    hypothesis = Hypothesis(tuple("abcdefghij"), confidences=confidences)
    least = least_confidence([hypothesis], -2)
    assert least == pytest.approx(np.mean(confidences) - 2 * np.std(confidences))
    assert Reader(Entities({"letter": ["j"]}), least).read(hypothesis) == (*"abcdefghi", FILLER)


@pytest.mark.parametrize("confidences", [(), (0.9, 0.9, 0.9)])
def test_no_fillers_without_varied_confidences(confidences):
    assert least_confidence([Hypothesis(("a", "b", "c"), confidences=confidences)], -2) == 0


def test_the_longest_entity_wins_in_any_case():
    mentions = Entities(CLASSES | {"blank": [""]}).mentions(["OLD", "FORT", "MUSEUM", "or", "old", "fort", "old"])
    assert list(mentions) == [(0, 3, "spot", "old fort museum"), (4, 6, "spot", "Old Fort")]


def test_history_interpolates_and_backs_off():
    history = ActHistory.count([(None, OPENING, 0), ("ask", 0, 1), ("tell", 0, 1), (None, UNLABELLED, 2)], 3)
    prior = np.array([0.25, 0.5, 0.25])
    bigram = (np.array([0, 2, 0]) + prior) / 3
    np.testing.assert_allclose(history.probabilities(None, 2), prior)
    np.testing.assert_allclose(history.probabilities(None, 0), bigram)
    np.testing.assert_allclose(history.probabilities("unseen", 0), bigram)
    np.testing.assert_allclose(history.probabilities("ask", 2), (np.array([0, 1, 0]) + prior) / 2)


def test_score_is_the_best_hypothesis_product_of_all_four_terms():
    texts, acts = ["hi", "go today", "go", "go today"], ["greet", "plan", "plan", "plan"]
    model = Drda({"day": ["today"]}, keywords=["HI", "GO"], rule_smoothings=[0], parser=fixed_parser)
    model.fit([turn(text, text) for text in texts], acts)
    hypotheses = (Hypothesis(("hi",), posterior=0.7), Hypothesis(("go", "today"), posterior=0.3))
    cosines = np.array([[1, 0], [0, 1]])
    entities = np.array([[1, 1], [(0 + 0.5) / 2 / 0.5, (2 + 0.5) / 4 / 0.5]])
    weights = model.weights_
    products = (cosines + weights["cosine_floor"]) ** weights["lexical"] * entities * [[0.7], [0.3]]
    expected = softmax(np.log(products.max(axis=0)) + weights["history"] * np.log([0.25, 0.75]))
    np.testing.assert_allclose(model.predict_proba([replace(turn(""), words=hypotheses)])[0], expected)


def test_keywords_are_learned_or_listed():
    turns = [turn(f"the {word}") for word in ["price", "route"] * 5]
    acts = ["price", "route"] * 5
    assert Drda().fit(turns, acts).partials_.keywords == {"price", "route"}
    assert Drda(keywords=["THE"]).fit(turns, acts).partials_.keywords == {"the"}


def test_dev_data_picks_the_smoothing_that_is_best_alone():
    train, (dev, dev_acts) = corpus(40, seed=0), corpus(24, seed=1)
    alone = {value: Drda(CLASSES, rule_smoothings=[value]).fit(*train, dev, dev_acts) for value in [1000, 1]}
    model = Drda(CLASSES, rule_smoothings=list(alone)).fit(*train, dev, dev_acts)
    assert model.weights_["rule_smoothing"] == 1
    np.testing.assert_allclose(model.predict_proba(dev), alone[1].predict_proba(dev), atol=1e-4)
