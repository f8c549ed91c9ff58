from dataclasses import replace

import numpy as np
from act_helpers import corpus, turn
from scipy.special import softmax
from sklearn.svm import SVC, LinearSVC

from dasr.acts import machines, phone_svm
from dasr.acts.phone_svm import PhoneSvm
from dasr.acts.string_kernel import StringKernel
from dasr.lattice.token_graph import TokenGraph


def test_scores_equal_plain_svms_on_the_papers_kernel(monkeypatch):
    monkeypatch.setattr(machines, "TOLERANCE", 1e-6)
    monkeypatch.setattr(phone_svm, "BATCH_TURNS", 5)
    turns, acts = corpus(36, seed=0)
    turns = [replace(one, context="ab"[index % 3 == 0], previous=None) for index, one in enumerate(turns)]
    train, test = turns[:24], turns[24:]
    options = {"softness": 0, "mark_ends": False, "length_weight": 0, "train_hypotheses": 2, "cost": 0.2}
    model = PhoneSvm(context_weights=[0.6], acoustic_scale=0.1, **options).fit(train, acts[:24])

    rows = [
        (phones, one.context, act)
        for one, act in zip(train, acts, strict=False)
        for phones in [one.phone_transcript, one.phones[0].tokens, one.phones[1].tokens]
    ]
    size = len(rows)
    rows += [(hypothesis.tokens, one.context, "") for one in test for hypothesis in one.phones]
    strings, contexts, labels = zip(*rows, strict=True)
    kernel = StringKernel(np.eye(26), 0.7, 4)
    packed = kernel.prepare([tuple(ord(letter) - ord("a") for letter in string) for string in strings])
    values = kernel.gram(packed)[np.ix_(packed.numbers, packed.numbers)]
    values = values * (0.4 + 0.6 * np.equal.outer(np.array(contexts), np.array(contexts)))
    margins = [
        SVC(C=0.2, kernel="precomputed", tol=1e-6)
        .fit(values[:size, :size], np.array(labels[:size]) == act)
        .decision_function(values[size:, :size])
        for act in model.classes_
    ]
    weighted = np.reshape(margins, (4, len(test), 3)) @ softmax([0, -0.5, -1.0])
    expected = softmax(model.weights_["sharpness"] * weighted.T, axis=1)
    np.testing.assert_allclose(model.predict_proba(test), expected, atol=1e-4)


def test_the_cap_keeps_every_act():
    turns, acts = corpus(60, seed=0)
    model = PhoneSvm(max_strings=12, form="exact").fit([*turns, turn("farewell")], [*acts, "rare"])
    assert len(model.machines_.columns) <= 12
    assert (model.machines_.coefficients > 0).any(axis=0).all()
    assert model.predict([turn("farewell")]) == ["rare"]


def test_dev_data_turns_the_context_on_when_it_matters():
    turns = [turn("yes", str(index), context=kind) for index, kind in enumerate(["bus", "train"] * 4)]
    acts = [one.context for one in turns]
    model = PhoneSvm(context_weights=[0.0, 1.0]).fit(turns, acts, turns, acts)
    assert model.weights_["context_weight"] == 1
    assert model.score(turns, acts) == 1


def test_an_unseen_context_backs_off_to_the_phones():
    model = PhoneSvm().fit([turn("yes please", context="a"), turn("no thanks", context="b")], ["yes", "no"])
    assert model.predict([turn("yes please", context="c"), turn("no thanks", context="c")]).tolist() == ["yes", "no"]


def test_with_every_example_a_landmark_the_primal_is_a_linear_svm_on_the_kernels_features(monkeypatch):
    monkeypatch.setattr(machines, "STEPS", 1000)
    rng = np.random.default_rng(0)
    points, contexts = rng.normal(size=(120, 6)).astype(np.float32), np.repeat([-1, 4], 60)
    labels = (points[:, 0] * np.sign(contexts) + points[:, 1] + rng.normal(size=120) > 0).astype(int)
    gram, examples = points @ points.T, machines.Examples(contexts, labels, np.ones(120), 2)
    solved = machines.LandmarkSpace(gram, gram.copy(), examples).solve(0.3, 0.5)
    features = np.hstack([0.7**0.5 * points, *(0.3**0.5 * points * (contexts == c)[:, None] for c in (-1, 4))])
    features = np.column_stack([features, np.full(120, machines.BIAS**0.5)])
    expected = LinearSVC(C=0.5, fit_intercept=False, tol=1e-8).fit(features, labels).decision_function(features)
    found = [solved.margins(gram[[row]], context, 0.3)[0, 1] for row, context in enumerate(contexts)]
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_lattice_of_one_path_is_classified_as_that_path():
    train, (test, _) = corpus(40, seed=0), corpus(8, seed=1)
    alone = [replace(one, phones=one.phones[:1], previous=None) for one in test]
    states = [np.arange(len(one.phones[0].tokens)) for one in alone]
    graphs = [
        TokenGraph(one.phones[0].tokens, s, s + 1, s, np.ones(len(s))) for one, s in zip(alone, states, strict=True)
    ]
    found = (
        PhoneSvm(lattices=True)
        .fit(*train)
        .predict_proba([replace(o, phone_graph=g) for o, g in zip(alone, graphs, strict=True)])
    )
    np.testing.assert_allclose(found, PhoneSvm().fit(*train).predict_proba(alone), atol=1e-4)
