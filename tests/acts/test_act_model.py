import json
import time
from dataclasses import replace

import numpy as np
import pytest
from act_helpers import CLASSES, OPTIONS, corpus, turn
from pydantic import ValidationError

from dasr.acts.model import ActModel
from dasr.acts.options import ActOptions
from dasr.acts.turn import Turn
from dasr.core.errors import UserError
from dasr.lattice.hypothesis import Hypothesis

ODD_TURNS = [
    Turn("nothing", (), ()),
    turn(""),
    turn("ζ 你好 a/b 42 Filler", context="never seen"),
    turn("how much is it " * 50),
    Turn("unlikely", (Hypothesis(("hello",), posterior=0.0),), (Hypothesis(("h",), acoustic=-np.inf),)),
]


def train(n_jobs=1):
    return ActModel.train(*corpus(80, seed=0), *corpus(24, seed=1), CLASSES, OPTIONS, n_jobs)


@pytest.fixture(scope="module")
def model():
    return train()


def assert_valid(model, turns):
    decisions = model.predict(turns)
    assert len(decisions) == len(turns)
    for decision in decisions:
        assert sum(decision.scores.values()) == pytest.approx(1)
        assert decision.act == max(decision.scores, key=decision.scores.get)
        assert list(decision.detectors) == ["drda", "phone_svm"]
        assert set(decision.detectors.values()) <= set(decision.scores)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_classifies_noisy_turns_with_confidence(model):
    turns, acts = corpus(40, seed=2)
    decisions = model.predict(turns)
    assert np.mean([decision.act == act for decision, act in zip(decisions, acts, strict=True)]) > 0.9
    assert np.mean([decision.scores[act] for decision, act in zip(decisions, acts, strict=True)]) > 0.85


def test_slots_are_the_entities_of_the_best_hypothesis(model):
    one = turn("IS THE OLD FORT OPEN TODAY")
    (decision,) = model.predict([replace(one, words=(*one.words, Hypothesis(("harbour",), posterior=0.1)))])
    assert decision.slots == [
        {"act": "hours", "slot": "spot", "value": "Old Fort"},
        {"act": "hours", "slot": "day", "value": "today"},
    ]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_turns_get_valid_answers(model):
    assert_valid(model, ODD_TURNS)
    assert model.predict([]) == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("turns", "acts"),
    [
        ([turn("hello")], ["greet"]),
        ([turn("hello"), turn("bye")], ["greet", "end"]),
        ([turn("same"), turn("same")], ["greet", "end"]),
        ([Turn("a", (), ()), Turn("b", (), ())], ["greet", "end"]),
    ],
    ids=["one act", "one example each", "contradictory", "no hypotheses"],
)
@pytest.mark.parametrize("dev_acts", [[], ["unseen"], ["greet", "unseen"]], ids=["no dev", "unseen", "mixed"])
def test_tiny_corpora_train_and_reload(turns, acts, dev_acts, tmp_path):
    model = ActModel.train(turns, acts, [turn("hello")] * len(dev_acts), dev_acts, {}, OPTIONS, 2)
    model.save(tmp_path)
    assert_valid(ActModel.load(tmp_path), ODD_TURNS[:3])


def test_dev_data_discounts_a_detector_that_knows_nothing():
    def without_phones(size, seed):
        turns, acts = corpus(size, seed)
        return [replace(one, phones=(), phone_transcript=None, previous=None) for one in turns], acts

    model = ActModel.train(*without_phones(60, 0), *without_phones(40, 1), CLASSES, OPTIONS, 1)
    weights = json.loads(json.dumps(model.tuned))["combination"]
    assert weights["drda"] > weights["phone_svm"]


def test_round_trip_keeps_predictions_and_bytes(model, tmp_path):
    model.save(tmp_path / "first")
    loaded = ActModel.load(tmp_path / "first")
    turns = corpus(20, seed=3)[0] + ODD_TURNS
    assert loaded.predict(turns) == model.predict(turns)
    loaded.save(tmp_path / "second")
    assert files(tmp_path / "first") == files(tmp_path / "second")
    assert set(files(tmp_path / "first")) == {"acts.json", "drda.npz", "phone_svm.npz"}


def test_bytes_depend_on_neither_jobs_nor_time(model, tmp_path, monkeypatch):
    model.save(tmp_path / "one")
    other = train(n_jobs=3)
    monkeypatch.setattr(time, "time", lambda: 1e9)
    other.save(tmp_path / "three")
    assert files(tmp_path / "one") == files(tmp_path / "three")


@pytest.mark.parametrize("name", ["acts.json", "drda.npz", "phone_svm.npz"])
@pytest.mark.parametrize("kept", [None, 0, 200])
def test_a_missing_or_cut_file_is_a_user_error(model, tmp_path, name, kept):
    model.save(tmp_path)
    path = tmp_path / name
    if kept is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(UserError, match="whole dialogue-act model"):
        ActModel.load(tmp_path)


def test_pickled_arrays_are_refused(model, tmp_path):
    model.save(tmp_path)
    np.savez(tmp_path / "drda.npz", matrix=np.array([{}], dtype=object))
    with pytest.raises(UserError, match="allow_pickle"):
        ActModel.load(tmp_path)


def test_another_format_is_named(tmp_path):
    (tmp_path / "acts.json").write_text('{"format": 99}')
    with pytest.raises(UserError, match="format 99"):
        ActModel.load(tmp_path)


@pytest.mark.parametrize("change", [{"decay": 1.5}, {"decya": 0.5}, {"context_weights": []}, {"max_strings": 10**6}])
def test_bad_options_are_refused(change):
    values = OPTIONS.model_dump()
    with pytest.raises(ValidationError, match=next(iter(change))):
        ActOptions.model_validate(values | {"phone_svm": values["phone_svm"] | change})
