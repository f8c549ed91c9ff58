"""The shared-plan models, on made-up dialogues."""

import numpy as np
import pytest
from corpora import QUICK, json_lines
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import dasr
from dasr.dialogue.act_rescoring import ActModels, word_scores
from dasr.dialogue.clauses import Clause, Labels, Plan, derive_subtasks
from dasr.dialogue.maxent import MaxEnt
from dasr.dialogue.shared_plan import TASKS, Corpus, Reading, SharedPlan

WORDS = {"instruct": "go left", "check": "left you said", "reply": "yes", "acknowledge": "okay"}
NEXT = {"instruct": ["check", "acknowledge"], "check": ["reply"], "reply": ["acknowledge"], "acknowledge": ["instruct"]}
NAMES = [sorted(WORDS), ["check", "instruct"]]


@pytest.fixture(scope="module")
def dialogues():
    random, clauses, labels = np.random.default_rng(0), [], []
    for dialogue in range(40):
        acts = ["instruct"]
        while len(acts) < 30:
            acts.append(str(random.choice(NEXT[acts[-1]])))
        clauses += [
            Clause("", f"{dialogue:02}", act in ("instruct", "reply"), tuple(WORDS[act].split())) for act in acts
        ]
        labels += map(Labels, acts, derive_subtasks(acts, NAMES[1], []))
    return clauses, labels


def test_maxent_comes_close_to_scikit_learns():
    random = np.random.default_rng(0)
    features = (random.random((8000, 6)) < 0.5).astype(np.float32)
    labels = (features @ random.normal(size=(6, 3)) + random.gumbel(size=(8000, 3))).argmax(axis=1)
    examples = np.arange(8000)[:, None], np.zeros((8000, 1), np.int64)
    ours = softmax(MaxEnt.fit(csr_matrix(features), *examples, labels, 3, 1).scores(*examples), axis=1)
    peer = LogisticRegression(C=100, fit_intercept=False).fit(features, labels)
    assert ours == pytest.approx(peer.predict_proba(features), abs=0.02)


@pytest.mark.parametrize("labelled", [False, True], ids=["static", "dynamic"])
def test_no_reference_label_and_no_predicted_turn_is_seen(dialogues, labelled):
    clauses, named = dialogues
    rest, held, reading = np.arange(900), np.arange(900, 1200), Reading(3, labelled)
    labels = Corpus([clauses], NAMES).encode(named)
    scrambled = np.concatenate([labels[rest], labels[held][::-1]])

    def decided(own, labels):
        """As (clauses, tasks), with -1 for another speaker's task."""
        corpus, table = Corpus([own], NAMES), np.full((len(own), len(TASKS)), -1)
        guesses = SharedPlan.train(corpus, reading, 0, rest, labels).decode(0, held)
        for column, (name, task) in enumerate(TASKS.items()):
            table[held[corpus.by_system[held] == task.by_system], column] = guesses[name]
        return table

    plain, predicts = decided(clauses, labels), [not task.hears for task in TASKS.values()]
    assert (plain[held].max(axis=1) >= 0).all() and (plain[:, 0] == labels[:, 0])[plain[:, 0] >= 0].all()
    assert (decided(clauses, scrambled) == plain).all()
    for cut in range(910, 914):  # this clause, and all that follow it, say something else
        other = [c._replace(words=("left", "you", "said") if len(c.words) < 3 else ("okay",)) for c in clauses[cut:]]
        changed = decided(clauses[:cut] + other, labels)
        assert (changed[:cut] == plain[:cut]).all() and (changed[cut, predicts] == plain[cut, predicts]).all()
        assert (changed[cut:] != plain[cut:]).any()


def test_the_tree_grows_a_subtask_at_a_time():
    acts, plan = ["ready", "instruct", "acknowledge", "ready", "check", "reply"], Plan()
    for act, subtask in zip(acts, derive_subtasks(acts, NAMES[1], ["ready"]), strict=True):
        plan.add(Clause("", "", True, ("go",)), Labels(act, subtask))
    tree = [(one["subtask"], [act["act"] for act in one["acts"]]) for one in plan.subtasks]
    assert tree == [("instruct", acts[:3]), ("check", acts[3:])]


def test_a_predicted_act_raises_its_own_sentences():
    sentences = [np.array(words) for words in ([1, 2], [1, 2, 3], [4], [4, 3], [])]
    models = ActModels(sentences, np.array([0, 0, 1, 1, 1]), 2, 5, 3)
    assert word_scores(models.general, sentences).sum() == pytest.approx(models.general.score(sentences).sum())
    none, some = models.gains(sentences[:3:2], np.log([[0.99, 0.01]] * 2), [0, 0.5])
    assert none == pytest.approx(0) and some[0] > 0 > some[1]


def test_the_table_and_the_rescoring_from_recognised_speech(corpus, tmp_path):
    for name in ("train", "test"):  # the spoken turns take turns as the two roles
        keys = [line.split()[0] for line in (corpus / name / "text").read_text().splitlines()]
        roles = (f"{key} {('giver', 'follower')[number % 2]}\n" for number, key in enumerate(keys))
        (corpus / name / "utt2role").write_text("".join(roles))
    (corpus / "dev").rename(corpus / "unused")
    settings = [*QUICK, "train.last=mono", "decode.units=[words]", "plan.system=giver", "plan.folds=2"]
    settings += ["plan.opening=[greeting, query_spot]", "acts.members=[ngram_svm]"]
    plan = dasr.run("custom", corpus, tmp_path / "work", settings=settings, device="cpu")["plan"]
    assert len(plan["table"]) == 1 + 3 * 3 * 3 + 1
    assert plan["table"]["recognised, static, 0"]["DACu"] > plan["table"]["majority label"]["DACu"] + 10
    dev = plan["rescoring"]["word_error"]["dev"]
    assert plan["rescoring"]["used"] == (dev["with"] < dev["without"])
    assert len(json_lines(tmp_path / "work/export/test/plans.jsonl")) == 4
