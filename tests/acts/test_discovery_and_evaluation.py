import numpy as np
import pytest
from act_helpers import CLASSES, corpus, turn
from brute_force import generators
from hypothesis import given
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from dasr.acts.counting import unit_rows
from dasr.acts.discovery import Clusters, Spectrum
from dasr.acts.evaluation import bootstrap_interval, calibration_error, macro_f1, mcnemar, slot_f1
from dasr.corpus.utterance import Slot


def test_the_spectrum_is_that_of_the_dense_normalised_laplacian():
    spectrum = Spectrum(corpus(80, seed=0)[0], CLASSES, 6, regularisation=0)
    units = unit_rows(spectrum.present).toarray()[spectrum.numbers]
    similarity = units @ units.T
    scale = similarity.sum(axis=1) ** -0.5
    values, vectors = np.linalg.eigh(np.eye(80) - scale[:, None] * similarity * scale)
    np.testing.assert_allclose(spectrum.eigenvalues, values[:6], atol=1e-8)
    ours, theirs = (
        spectrum.points(6)[spectrum.numbers],
        vectors[:, :6] / np.linalg.norm(vectors[:, :6], axis=1)[:, None],
    )
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-6)


def test_the_eigengap_counts_kinds_of_sentence_and_each_is_described():
    kinds = ["where is the bus", "how much money tickets cost", "hello good morning friend"]
    turns = [turn(f"{kind} {extra}") for kind, n in zip(kinds, (6, 5, 4), strict=True) for extra in "uvwxyz"[:n]]
    spectrum = Spectrum(turns, {}, 11)
    assert spectrum.eigengap(2, 6) == 3
    clusters = Clusters(spectrum, 3)
    assert clusters.labels.tolist() == [0] * 6 + [1] * 5 + [2] * 4
    first = clusters.describe()[0]
    assert (first["turns"], first["utterances"][0][:-2]) == (6, kinds[0])
    assert any(rule.endswith("NN -> bus") for rule in first["rules"])
    match = clusters.match(["a"] * 6 + ["b"] * 5 + ["c"] * 4, [turn("the bus"), turn("hello")], ["a", "b"])
    assert match["accuracy"] == 50


def test_rare_sentences_that_share_nothing_do_not_take_the_clusters():
    texts = [f"the {word} please" for word in ("bus", "zoo")] * 20 + ["mmhmm", "erm", "ouch"]
    labels = Clusters(Spectrum(list(map(turn, texts)), {}, 2), 2).labels
    assert labels[0] != labels[1]


@given(generators)
def test_macro_f1_and_mcnemar_agree_with_scikit_learn_and_scipy(rng):
    truth, one, other = rng.choice(list("abc"), (3, 30))
    assert macro_f1(truth, one) == pytest.approx(
        100 * f1_score(truth, one, labels=list(set(truth)), average="macro"), abs=0.01
    )
    first, second = one == truth, other == truth
    assert mcnemar(first, second) == pytest.approx(
        binomtest((first & ~second).sum(), (first != second).sum()).pvalue, rel=0.01
    )
    assert mcnemar(first, first) == 1


def test_intervals_are_binomial_for_lone_turns_and_wider_for_dialogues_that_fail_whole():
    right = np.arange(1000) < 800
    assert bootstrap_interval(right, np.arange(1000)) == pytest.approx([77.5, 82.5], abs=0.4)
    assert np.diff(bootstrap_interval(right, np.arange(1000) // 50)) > 25


def test_calibration_error_and_slot_f1():
    assert calibration_error(np.array([0.5, 0.5, 1, 1]), np.array([True, False, True, False])) == 0.25
    a, b = Slot("bye"), Slot("inform", "food", "thai")
    assert slot_f1([[a, b], None, []], [[a], [b], [b]]) == 50
