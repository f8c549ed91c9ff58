"""What holds for every detector."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from act_helpers import CLASSES, after_each, corpus, turn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from dasr.acts.catalogue import BASELINES
from dasr.acts.drda import Drda
from dasr.acts.lsa import Lsa
from dasr.acts.network import Network
from dasr.acts.ngram_svm import NgramSvm
from dasr.acts.options import DrdaFeatures, LsaFeatures
from dasr.acts.phone_svm import PhoneSvm
from dasr.acts.tuning import UNSEEN, fit_weights, log_loss
from dasr.acts.turn import OPENING, Dialogues, Turn
from dasr.core.errors import UserError

PAPERS = {
    "drda": Drda(CLASSES),
    "drda, re-estimated": Drda(CLASSES, reestimation=10),
    "phone_svm": PhoneSvm(),
    "phone_svm, landmarks": PhoneSvm(form="landmarks", landmark_cost=10),
}
OTHERS = {
    **{f"drda, {name}": Drda(CLASSES, features=name) for name in get_args(DrdaFeatures)[:-1]},
    **{f"lsa, {name}": Lsa(CLASSES, features=name) for name in get_args(LsaFeatures)},
    **{name: kind(CLASSES) for name, kind in BASELINES.items()},
    "ngram_svm": NgramSvm(CLASSES),
    "network": Network(CLASSES, size=16, networks=1),
}


def fresh(detectors):
    return pytest.fixture(params=detectors.values(), ids=detectors)(lambda request: clone(request.param))


detector = fresh(PAPERS | OTHERS)
sequential = fresh(
    {name: PAPERS[name] for name in list(PAPERS)[:3]} | {name: OTHERS[name] for name in ["ngram_svm", "network"]}
)


def test_cross_validates(detector):
    assert cross_val_score(detector, *corpus(80, seed=0), cv=2, error_score="raise").min() > 0.85


def test_grid_searches():
    search = GridSearchCV(Drda(CLASSES), {"test_hypotheses": [1, 3]}, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(*corpus(40, seed=0)).best_estimator_.score(*corpus(20, seed=1)) > 0.85


def test_predicting_before_fitting_is_refused(detector):
    with pytest.raises(NotFittedError):
        detector.predict([turn("hello")])


def test_missing_turns_or_acts_are_refused(detector):
    with pytest.raises(UserError, match="no training turns"):
        detector.fit([], [])
    with pytest.raises(UserError, match="1 training turns but 2 acts"):
        detector.fit([turn("hello")], ["a", "b"])


def test_transcripts_are_not_read_in_prediction(detector):
    detector.fit(*corpus(40, seed=0))
    turns = [replace(one, previous=None) for one in corpus(12, seed=1)[0]]
    misleading = [replace(one, word_transcript=("hello",), phone_transcript=tuple("hello")) for one in turns]
    np.testing.assert_array_equal(detector.predict_proba(turns), detector.predict_proba(misleading))


@pytest.mark.parametrize("detector", PAPERS.values(), ids=PAPERS)
def test_learns_from_transcripts_and_from_hypotheses(detector):
    turns = [
        replace(turn(heard), word_transcript=(said,), phone_transcript=tuple(said))
        for said, heard in [("bus", "fuzz"), ("train", "drain"), ("taxi", "lazy")]
    ]
    detector.fit(turns, ["b", "r", "t"])
    assert "".join(detector.predict([turn(word) for word in ["bus", "fuzz", "train", "drain"]])) == "bbrr"


def test_history_is_the_predicted_previous_act(sequential):
    detector = sequential.fit(*after_each(["bus", "train"] * 5))
    # The id and the transcript are those of a training turn about the bus, but "train" was heard.
    first = turn("train please", "first-0", word_transcript=("bus",), phone_transcript=tuple("bus"))
    seconds = [turn("that one", previous=first), turn("that one", previous=turn("bus please"))]
    assert detector.predict(seconds).tolist() == ["choose_train", "choose_bus"]


def test_order_and_company_do_not_matter(detector):
    detector.fit(*corpus(40, seed=0))
    turns, _ = corpus(12, seed=1)
    np.testing.assert_allclose(detector.predict_proba(turns[::-3]), detector.predict_proba(turns)[::-3], atol=1e-5)


def test_a_turn_at_a_time_gives_the_same_as_a_whole_dialogue_and_reads_no_turn_twice(sequential):
    sequential.fit(*after_each(["bus", "train"] * 5))
    turns = after_each(["train", "bus"])[0]
    one_by_one = [sequential.predict_proba([one])[0] for one in turns]
    np.testing.assert_allclose(one_by_one, sequential.predict_proba(after_each(["train", "bus"])[0]), atol=1e-5)
    assert Dialogues(turns[1:2], sequential.memo_key_).turns == turns[1:2]


def test_the_evidence_is_what_tells_the_acts_apart(detector):
    turns = [turn(f"the {word} please") for word in ["bus", "zoo"] * 8]
    detector.fit(turns, ["travel", "visit"] * 8)
    (evidence, weight), *_ = detector.explain(turn("the zoo please"))
    assert weight > 0
    assert "o" in evidence
    with pytest.raises(UserError, match='Did you mean "visit"'):
        detector.explain(turns[0], "visits")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("acts", [["greet"], ["greet", "end"]])
def test_trains_on_nothing_but_empty_turns(detector, acts):
    detector.fit([Turn(act, (), ()) for act in acts], acts)
    assert detector.predict_proba([turn("hello"), Turn("", (), ())]).sum(axis=1) == pytest.approx(1)
    assert isinstance(detector.explain(turn("")), list)


def test_dev_scores_are_those_of_prediction(detector):
    dev, dev_acts = corpus(16, seed=1)
    detector.fit(*corpus(40, seed=0), dev[::-1], dev_acts[::-1])
    np.testing.assert_allclose(detector.dev_log_proba_, detector.predict_log_proba(dev[::-1]), atol=1e-4)


def test_long_dialogues_do_not_recurse(detector):
    last = None
    for index in range(2000):
        last = turn("hello", str(index), previous=last)
    assert last == replace(last)
    assert hash(last) == hash(replace(last))
    assert len(repr(last)) < 1000
    assert detector.fit([turn("hello"), turn("bye")] * 3, ["greet", "end"] * 3).predict([last]) == ["greet"]


def test_dialogues_put_each_turn_after_its_previous_one():
    turns, _ = after_each(["bus", "train"])
    dialogues = Dialogues([turns[3], turns[0], turns[2]])
    assert dialogues.turns == [turns[2], turns[3], turns[0]]
    assert (dialogues.previous, dialogues.asked) == ([OPENING, 0, OPENING], [1, 2, 0])


def test_tuning_finds_the_scale_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2000, 3))
    labels = (2.5 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    weights = fit_weights(lambda weights: weights["scale"] * scores, {"scale": 1.0, "off": 0.0}, labels)
    assert weights == {"scale": pytest.approx(2.5, rel=0.1), "off": 0}


def test_unseen_acts_add_no_loss():
    assert log_loss(np.zeros((2, 4)), np.array([1, UNSEEN])) == pytest.approx(np.log(4))
