import json
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from act_helpers import CLASSES, OPTIONS, corpus, options, turn
from pydantic import ValidationError

from dasr.acts.model import NOT_SURE, ActModel
from dasr.acts.options import ActOptions, DetectorName
from dasr.acts.turn import Turn
from dasr.core.device import gpu_absence
from dasr.core.errors import UserError
from dasr.corpus.utterance import Slot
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
        assert list(decision.detectors) == list(OPTIONS.members)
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

    two = options("members=[drda, phone_svm]")
    model = ActModel.train(*without_phones(60, 0), *without_phones(40, 1), CLASSES, two, 1)
    weights = json.loads(json.dumps(model.tuned))["combination"]
    assert weights["drda"] > weights["phone_svm"]


def test_round_trip_keeps_predictions_and_bytes(tmp_path):
    names = [name for name in get_args(DetectorName) if name != "encoder"]
    every = options(f"compare={names}", "phone_svm.form=landmarks")
    model = ActModel.train(*corpus(80, seed=0), *corpus(24, seed=1), CLASSES, every, 1)
    model.save(tmp_path / "first")
    loaded = ActModel.load(tmp_path / "first")
    turns = corpus(20, seed=3)[0] + ODD_TURNS
    assert loaded.predict(turns) == model.predict(turns)
    loaded.save(tmp_path / "second")
    assert files(tmp_path / "first") == files(tmp_path / "second")
    assert set(files(tmp_path / "first")) == {"acts.json", *(f"{name}.npz" for name in names)}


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
    with pytest.raises(UserError, match=f"{name} is (missing|damaged)"):
        ActModel.load(tmp_path)


def test_pickled_arrays_are_refused(model, tmp_path):
    model.save(tmp_path)
    np.savez(tmp_path / "drda.npz", matrix=np.array([{}], dtype=object))
    with pytest.raises(UserError, match="allow_pickle"):
        ActModel.load(tmp_path)


def test_a_model_of_format_1_gives_the_probabilities_that_it_gave():
    folder = Path(__file__).with_name("format_1")
    decisions = ActModel.load(folder).predict(corpus(8, seed=5)[0])
    for decision, expected in zip(decisions, json.loads((folder / "decisions.json").read_text()), strict=True):
        assert decision.scores == pytest.approx(expected.pop("scores"), rel=1e-3)
        assert {key: getattr(decision, key) for key in expected} == expected


def test_below_the_threshold_it_is_not_sure(model):
    turns = [turn("how much is the harbour", alone=True), turn("zzz", alone=True)]
    sure, unsure = model.predict(turns, threshold=0.9)
    assert (sure.act, unsure.act) == ("price", NOT_SURE)
    assert unsure.best == model.predict(turns)[1].act


def test_learned_slots_tell_a_wish_from_a_refusal_and_find_a_value_that_training_lacks():
    foods = ["thai", "greek", "french", "cuban", "north african"]
    wordings = {"i want {} food": "inform", "{} please": "inform", "i do not want {}": "deny"}
    rows = [(text.format(food), (Slot(act, "food", food),)) for text, act in wordings.items() for food in foods]
    rows += [("what is the phone number", (Slot("request", "slot", "phone"),)), ("bye", (Slot("bye"),))] * 3
    turns = [turn(text, text, slots=slots) for text, slots in rows * 3]
    acts = [one.slots[0].act for one in turns]
    model = ActModel.train(turns, acts, [], [], {"food": [*foods, "welsh"]}, options("network.size=48"), 2)
    decisions = model.predict(
        [turn("i do not want welsh"), turn("i want welsh food"), turn("bye"), turn("phone number")]
    )
    assert [[tuple(slot.values()) for slot in decision.slots] for decision in decisions] == [
        [("deny", "food", "welsh")],
        [("inform", "food", "welsh")],
        [("bye", None, None)],
        [("request", "slot", "phone")],
    ]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_fine_tuned_encoder_joins_the_model_and_reloads_without_its_source(tmp_path, device):
    import transformers

    if device == "cuda" and (absence := gpu_absence()):
        pytest.skip(absence)
    turns, acts = corpus(160, seed=0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted({w.lower() for one in turns for w in one.word_transcript})]
    (source := tmp_path / "source").mkdir()
    transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(source)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "initializer_range": 0.2,
    }
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words) + 1, **sizes)).save_pretrained(source)
    settings = "members=[encoder]", f"encoder.model={source}", "encoder.learning_rate=0.003", "encoder.epochs=30"
    model = ActModel.train(turns, acts, [], [], CLASSES, options(*settings, "encoder.window=0"), 1, device)
    model.save(tmp_path / "acts")
    shutil.rmtree(source)
    turns, acts = corpus(40, seed=2)
    assert (
        np.mean([d.act == act for d, act in zip(ActModel.load(tmp_path / "acts").predict(turns), acts, strict=True)])
        > 0.9
    )


@pytest.mark.parametrize(("number", "cause"), [("99", "format 99"), ("0", "damaged"), ('"one"', "damaged")])
def test_another_format_is_named(tmp_path, number, cause):
    (tmp_path / "acts.json").write_text(f'{{"format": {number}}}')
    with pytest.raises(UserError, match=cause):
        ActModel.load(tmp_path)


@pytest.mark.parametrize("change", [{"decay": 1.5}, {"decya": 0.5}, {"context_weights": []}, {"max_strings": 10**6}])
def test_bad_options_are_refused(change):
    values = OPTIONS.model_dump()
    with pytest.raises(ValidationError, match=next(iter(change))):
        ActOptions.model_validate(values | {"phone_svm": values["phone_svm"] | change})
