"""Grammars and entity classes, as language models."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dasr import UserError
from dasr.corpus.utterance import Slot
from dasr.decode.grammar_search import GrammarSearch
from dasr.lang.grammar_file import read_grammar
from dasr.lang.grammar_model import GrammarModel
from dasr.lang.interpolation import EntityClass, class_bigrams, with_bigrams, with_unknown
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.lexicon import Lexicon
from dasr.search.acceptors import acceptor

OURS = """
acts:
  order:
    - "@ask [a, an] ($size) $drink:item (please)."
  stop: Stop, now!
slots:
  size:
    - small
    - XL: [extra-large, huge]
  drink: [tea, iced tea]
macros:
  ask: [I'd like, get me]
"""


def grammar_of(text, folder):
    (folder / "grammar.yaml").write_text(text)
    return read_grammar(folder / "grammar.yaml")


def expressions(inner):
    """Each is its text, and the set of its sentences."""

    def joined(form, parts):
        text = form.format((" " if form == "{}" else ", ").join(text for text, _ in parts))
        if form == "{}":
            return text, {sum(choice, ()) for choice in product(*(own for _, own in parts))}
        return text, set().union(*(own for _, own in parts), [()] * (form == "({})"))

    return st.builds(joined, st.sampled_from(["{}", "[{}]", "({})"]), st.lists(inner, min_size=1, max_size=3))


EXPRESSIONS = st.recursive(st.sampled_from("abc").map(lambda word: (word, {(word,)})), expressions, max_leaves=6)


def bound(text, folder):
    grammar = grammar_of(f'acts: {{only: "{text}"}}', folder)
    return GrammarModel(grammar, Lexicon.build({word: [("P",)] for word in "abc"}, ["P"]))


def paths(fst, state):
    yield from [()] * bool(np.isfinite(fst.finals[state]))
    for arc in fst.arcs[fst.sources == state]:
        yield from ((int(arc["input"]), *rest) for rest in paths(fst, arc["target"]))


@settings(max_examples=40)
@given(EXPRESSIONS)
def test_the_parser_and_the_acceptor_hold_exactly_the_sentences(tmp_path_factory, expression):
    text, sentences = expression
    lm = bound(text, tmp_path_factory.getbasetemp())
    fst = acceptor(lm, 0)
    assert sorted(tuple(" abc"[word] for word in path) for path in paths(fst, fst.start)) == sorted(sentences)
    for words in {*sentences, *(words for length in range(4) for words in product("abc", repeat=length))}:
        assert (lm.grammar.parse(words) is not None) == (words in sentences)


@settings(max_examples=30)
@given(EXPRESSIONS, st.integers(0, 999))
def test_branch_and_bound_finds_the_judges_best_sentence(tmp_path_factory, expression, seed):
    fst = acceptor(bound(expression[0], tmp_path_factory.getbasetemp()), 0)
    spelled, nodes = {1: [5], 2: [5, 6], 3: [7, 6]}, []
    search = GrammarSearch(fst, lambda word, _: spelled[word], 0)

    def logits(history):
        row = np.random.default_rng([seed, *history]).normal(0, 3, len(search.choices))
        return row - np.logaddexp.reduce(row)

    def grow(tokens, parents):
        for token, parent in zip(tokens, parents, strict=True):
            nodes.append([*(nodes[parent] if parent >= 0 else ()), token])
        return np.array([logits(history) for history in nodes[-len(tokens) :]])

    def score(words):
        tokens = [*(token for word in words for token in spelled[word]), 0]
        return sum(logits([9, 8, *tokens[:i]])[search.choices.index(token)] for i, token in enumerate(tokens))

    truth = {words: score(words) for words in paths(fst, fst.start)}
    worst = min(truth, key=truth.get)
    wanted = {words: value for words, value in truth.items() if value > max(truth.values()) - 2 or words == worst}
    assert search(grow, [9, 8], [worst], 2) == pytest.approx(wanted)


def test_slots_macros_and_rhinos_form(tmp_path):
    rhino = "context:" + OURS.replace("acts:", "expressions:").replace("\n", "\n  ")
    for grammar in (grammar_of(text, tmp_path) for text in (OURS, rhino)):
        parse = grammar.parse(["i'd", "LIKE", "an", "extra", "large", "iced", "tea", "please."])
        assert (parse.act, parse.slots) == ("order", (Slot("order", "size", "XL"), Slot("order", "item", "iced tea")))
        assert grammar.parse(["stop", "now"]).act == "stop"
        assert grammar.parse(["get", "me", "a", "small"]) is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("($size)", "($size", r'line 4: a "\)" is missing'),
        ("($size)", "$sise", 'line 4: "sise" is not among the slots. Did you mean "size"'),
        ("$drink:item", "$pv.Percent:item", "line 4: .*built-in"),
        ("get me", '"@ask me"', 'line 12: "@ask" holds itself'),
        ("slots:", "slot:", 'line 6: there is no section "slot"'),
        ("  stop:", "  order:", 'line 5: "order" is also on line 3'),
        ("[tea, iced tea]", "[]", 'line 10: "drink" has no phrases'),
        ("- small", "- [small, tiny]", "line 8: expected a phrase"),
        ("Stop, now!", '"' + "(" * 99 + '"', "line 5: .* the limit"),
    ],
)
def test_a_bad_grammar_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        grammar_of(OURS.replace(old, new), tmp_path)


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=6), min_size=1, max_size=12), st.integers(1, 3))
def test_a_model_with_class_phrases_sums_to_one_and_favours_their_contexts(sentences, order):
    sentences = [np.array(words) for words in [*sentences, [1, 2, 3, 4]]]
    plain = train_ngram(sentences, 8, order)
    added = class_bigrams([EntityClass([np.array([2]), np.array([5, 6])], [(1, 3)] * 9)], 1.0)
    lm = with_bigrams(plain, added, np.bincount(np.concatenate(sentences), minlength=plain.width).astype(float))
    words = np.append(lm.vocabulary, lm.end)
    for node in np.flatnonzero(lm.is_history):
        assert np.exp(lm.step(np.full(len(words), node), words)[1]).sum() == pytest.approx(1, abs=1e-4)
    named, jumbled = lm.score([np.array([1, 5, 6, 3]), np.array([1, 6, 5, 3])])
    assert named > jumbled + 1 or order == 1
    assert with_unknown(lm, 7, 0.02).score(sentences) == pytest.approx(lm.score(sentences))
