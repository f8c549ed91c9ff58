import itertools
import math

import numpy as np
import pytest
from brute_force import generators
from hypothesis import given
from hypothesis import strategies as st

import dasr
from dasr.lang.arpa import read_arpa
from dasr.lang.dictionary import cmudict_path, read_dictionary
from dasr.lang.g2p import Guesser
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.ngram import ROOT
from dasr.lang.prepare import prepare_lexicon

ARPA = """Any text may come first.
\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-1.0 </s>
-99 <s> -0.5
-0.7 a -0.3
-0.4 b

\\2-grams:
-0.2 <s> a
-0.1 a b
\\end\\
"""


@given(generators, st.integers(1, 4), st.sampled_from([1, 6, 200]))
def test_kneser_ney_sums_to_one_after_any_history_and_scores_as_it_steps(rng, order, count):
    sentences = [rng.zipf(1.5, rng.integers(1, 7)) % 30 + 1 for _ in range(count)]
    model = train_ngram(sentences, 31, order)
    words, sentence = np.append(model.vocabulary, model.end), rng.choice(model.vocabulary, 5)
    node, total = model.child(np.array([ROOT]), np.array([model.begin])), 0
    for word in [*sentence, model.end]:
        assert np.exp(model.step(node.repeat(len(words)), words)[1]).sum() == pytest.approx(1, abs=1e-5)
        node, score = model.step(node, np.array([word]))
        total += score[0]
    assert model.score([sentences[0], sentence])[1] == pytest.approx(total, abs=1e-4)


def test_kneser_ney_prefers_words_that_follow_many_others():
    model = train_ngram([np.array(pair) for pair in [(1, 2)] * 9 + [(4, 3), (5, 3), (6, 3)]], 7, 2)
    frequent, versatile = model.step(np.array([ROOT, ROOT]), np.array([2, 3]))[1]
    assert versatile > frequent


def test_arpa_models_back_off(tmp_path):
    (tmp_path / "lm").write_text(ARPA)
    model = read_arpa(tmp_path / "lm").model([None, None, 1, 2], 3)
    scores = model.score([np.array([1, 2]), np.array([2, 1]), np.array([], int)]) / math.log(10)
    assert scores == pytest.approx([-0.2 - 0.1 - 1, -0.5 - 0.4 - 0.7 - 0.3 - 1, -0.5 - 1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "line 14: .* cut short"),
        ("-0.1 a b", "-0.1 a c", "line 14: the word 'c'"),
        ("-0.4 b", "nan b", "line 10: expected a log-probability"),
        ("2=2", "2=3", "line 15: the header promises 3 2-grams"),
        ("\\data\\", "", "not an ARPA model"),
    ],
)
def test_a_bad_arpa_file_is_named_with_its_line(tmp_path, old, new, message):
    (tmp_path / "lm").write_text(ARPA.replace(old, new))
    with pytest.raises(dasr.UserError, match=message):
        read_arpa(tmp_path / "lm")


def test_dictionaries_are_read_as_people_write_them(tmp_path):
    (tmp_path / "lex").write_text("\ufeff;;; note\r\nREAD\tR IY D\r\n\r\nREAD(2)  0.5 R EH D # past\r\n!SIL sil\r\n")
    assert read_dictionary(tmp_path / "lex") == {"READ": [("R", "IY", "D"), ("R", "EH", "D")], "!SIL": [("SIL",)]}
    (tmp_path / "lex").write_text("A AH\nB\n")
    with pytest.raises(dasr.UserError, match='line 2: "B" has no phones'):
        read_dictionary(tmp_path / "lex")


def test_transcripts_meet_the_lexicon_whatever_their_case_and_punctuation(tmp_path):
    (tmp_path / "lex").write_text("CAT K AE T\nTAB T AE B\nBAT B AE T\nUNUSED AH N\n")
    texts = ['Cat, "tab" [door slam] bat-cat.', "cab wor- CAT —"]
    lexicon, _, unknown = prepare_lexicon(texts, tmp_path / "lex", ["bat", "absent"], (), guess=True)
    assert [[lexicon.words[w] for w in lexicon.encode(text)] for text in texts] == [
        ["CAT", "TAB", "[door_slam]", "bat-cat"],
        ["cab", "wor-", "CAT"],
    ]
    assert unknown == [("cab", 1, "K AE B")]
    assert {"BAT", "absent", "UNUSED"} & set(lexicon.words) == {"BAT"}


def test_letters_stand_for_phones_outside_english():
    lexicon, _, _ = prepare_lexicon(["да нет", "Да"], None, [], (), guess=True)
    assert lexicon.phones[2:] == sorted("данет")


def test_phones_that_a_model_lacks_are_named_with_their_words(tmp_path):
    (tmp_path / "lex").write_text("LOCH L AA X\n")
    with pytest.raises(dasr.UserError, match="X, in LOCH"):
        prepare_lexicon(["loch"], tmp_path / "lex", [], (), True, ["SIL", "SPN", "L", "AA"])


def test_guessed_pronunciations_are_mostly_right_for_held_out_words():
    dictionary = read_dictionary(cmudict_path())
    held_out = list(dictionary)[1::400]
    guesses = Guesser(dict(itertools.islice(dictionary.items(), 0, None, 4))).guess([*held_out, "猫"])
    assert guesses.pop() == ()
    assert np.mean([guess in dictionary[word] for word, guess in zip(held_out, guesses, strict=True)]) > 0.5


def test_scoring_ignores_case_punctuation_and_marks_but_not_missing_lines(tmp_path):
    (tmp_path / "ref").write_text("u1 Hello, [noise] world\nu2 a b c\nu3 gone for good\nu4\n")
    (tmp_path / "hyp").write_text("u2 a x c d\nu1 HELLO world <unk>\nu4\n")
    assert tuple(dasr.score(tmp_path / "ref", tmp_path / "hyp")) == (8, 1, 3, 1, 4, 2)
    with pytest.raises(dasr.UserError, match='line 3: "u3" is not in'):
        dasr.score(tmp_path / "hyp", tmp_path / "ref")
