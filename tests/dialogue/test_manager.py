"""Grounding, beliefs, the policy and the simulated user, on made-up turns."""

from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dasr import UserError
from dasr.acts.turn import Turn
from dasr.corpus.microphone import until_a_pause
from dasr.dialogue.belief import CHANGE, LEAST, Belief
from dasr.dialogue.domain import Domain
from dasr.dialogue.grounding import Grounding
from dasr.dialogue.manager import Manager, Move
from dasr.dialogue.policy import QPolicy, Thresholds
from dasr.dialogue.simulation import Simulation, System
from dasr.dialogue.understanding import Observation
from dasr.dialogue.user import MOST_TURNS, Bank, Said, User
from dasr.dialogue.wording import wording
from dasr.lattice.hypothesis import Hypothesis
from dasr.pipeline.recipe import resource

PATH = resource("recipes") / "dstc2/domain.yaml"
DOMAIN = Domain.read(PATH)
VALUES = {"food": ["thai", "indian", "french"], "area": ["north", "south"], "pricerange": ["cheap", "expensive"]}
GOAL = {"food": "thai", "area": "north", "pricerange": "cheap"}
SEEDS = st.integers(0, 2**32 - 1)


def test_thresholds_lie_at_the_two_means_and_their_crossing():
    random, turns = np.random.default_rng(0), []
    for right in random.random(4000) < 0.5:
        heard = Hypothesis(("a",), confidences=(1 / (1 + np.exp(-random.normal(2 * right - 1, 0.7))),))
        turns.append(Turn("", (heard,), (), word_transcript=("a" if right else "b",)))
    grounding = Grounding.fit(turns)
    assert grounding.thresholds == pytest.approx(np.array([-1, 0, 1]) / np.hypot(1, 0.7), abs=0.06)
    probe = Turn("", (Hypothesis(("a",) * 4, confidences=(0.1, 0.4, 0.6, 0.9)),), ())
    assert grounding.levels(probe) == [0, 1, 2, 3]


def dense(belief, slot):
    own = belief.slots[slot]
    return np.array([own.get(value, 0) + (1 - sum(own.values())) / len(VALUES[slot]) for value in VALUES[slot]])


@given(SEEDS, st.floats(0.05, 20))
def test_the_belief_follows_bayes_rule(seed, ratio):
    random, belief = np.random.default_rng(seed), Belief(VALUES)
    for slot in ("food", "area", "food"):
        *named, rest = random.dirichlet(np.ones(len(VALUES[slot]) + 1))
        prior = (1 - CHANGE * sum(named)) * dense(belief, slot) + CHANGE * sum(named) / len(named)
        exact = prior * (rest + len(named) * np.array(named))
        belief.slots[slot] = dict(zip(VALUES[slot], dense(belief, slot), strict=True))
        belief.hear(slot, dict(zip(VALUES[slot], named, strict=True)))
        assert dense(belief, slot) == pytest.approx(exact / exact.sum(), abs=2 * LEAST)
    for slot in VALUES:
        belief.slots[slot] = dict(zip(VALUES[slot], dense(belief, slot), strict=True))
    joint = np.outer(dense(belief, "food"), dense(belief, "area")) * ratio
    joint[0, 0] /= ratio
    joint /= joint.sum()
    assert belief.doubt({"food": "thai", "area": "north"}, ratio) == pytest.approx(1 - joint[0, 0])
    assert dense(belief, "food") == pytest.approx(joint.sum(axis=1), abs=LEAST)


def informs(**values):
    return Observation("inform", {}, {slot: {value: p} for slot, (value, p) in values.items()})


def test_a_dialogue_is_grounded_corrected_and_answered():
    manager = Manager(DOMAIN, VALUES, Thresholds((0.3, 0.6, 0.9)))
    script = [
        (informs(food=("indian", 0.5)), "Did you say indian food?"),
        (Observation("negate", {"no": 0.99}, {}, negative=0.9), "Sorry, my mistake. What kind of food"),
        (Observation("null", {}, {}), "Sorry, I did not catch that. What kind of food"),
        (informs(food=("thai", 0.8)), "All right, thai food. In which part"),
        (informs(this=("dontcare", 0.99), pricerange=("cheap", 0.99)), "It serves thai food"),
        (Observation("request", {}, {}, questions=["phone"]), "555-01"),
        (informs(food=("french", 0.99), area=("south", 0.99), pricerange=("cheap", 0.99)), "I know of no restaurant"),
        (Observation("bye", {"bye": 0.9}, {}), "Goodbye"),
    ]
    for seen, reply in script:
        assert reply in wording(manager.step(seen), DOMAIN)


def test_a_question_is_answered_from_the_table_though_the_tasks_answer_names_no_entity():
    tasks = {name: task.model_copy(update={"answer": "I have one."}) for name, task in DOMAIN.tasks.items()}
    move = Move("details", shown=GOAL | {"area": "dontcare"}, questions=["phone"])
    assert "555-01" in wording(move, DOMAIN.model_copy(update={"tasks": tasks}))


def bank():
    said = [("inform", {value}) for own in VALUES.values() for value in own] + [("yes", set()), ("no", set())]
    return Bank(
        [Said(kind, frozenset(values), Turn(str(n), (), ()), n % 4 == 0, 1) for kind, values in said for n in range(8)]
    )


def hear(said, move):
    """A quarter of the turns are misheard, and are less sure than the others."""
    values = {
        slot: {own[own.index(value) - said.errors]: 0.55 if said.errors else 0.95}
        for slot, own in VALUES.items()
        for value in said.values & set(own)
    }
    return Observation(said.kind, {said.kind: 0.99}, values)


@pytest.fixture(scope="module")
def simulation():
    goals = [dict(zip(VALUES, values, strict=True)) for values in product(*VALUES.values())]
    return Simulation(DOMAIN, VALUES, bank(), goals, (0.1, 0.9), "train")


def test_q_learning_finds_a_better_policy_and_the_published_reward_does_not(simulation):
    test = replace(simulation, seed="test")
    careless = test.figures(System(hear, Thresholds((0, 0, 0))), 500)
    learned = test.figures(simulation.train(System(hear, QPolicy()), 3000), 500)
    published = test.figures(simulation.train(System(hear, QPolicy()), 500, published_reward=True), 100)
    assert learned["success"] > careless["success"] + 2 and learned["score"] > careless["score"]
    assert published["turns"] > 2 * learned["turns"]


def test_the_bank_is_tilted_to_a_word_error(simulation):
    system = System(hear, Thresholds((0, 0.6, 0.9)))
    assert simulation.at_word_error(10, system).figures(system, 500)["word_error"] == pytest.approx(10, abs=2)


@given(SEEDS)
def test_the_user_gives_up_and_succeeds_only_with_every_slot_right(seed):
    for move in Move("answer", shown=GOAL | {"area": "south"}), Move("confirm", "food", {"food": "thai"}):
        user = User(GOAL, bank(), Random(seed))
        while said := user.react(move):
            assert said.values <= set(GOAL.values())
        assert not user.succeeded and len(user.said) <= (4 if move.kind == "answer" else MOST_TURNS)
    assert user.react(Move("answer", shown=GOAL)) is None and user.succeeded


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Try {name}", "Try {nmae}", r"line 17: tasks.find.answer: \{nmae\}"),
        ("[food, area,", "[fod, area,", 'line 16: .*Did you mean "food"'),
        ("  bye: Enjoy", "  by: Enjoy", "responses.bye: Field required"),
    ],
)
def test_a_bad_domain_is_refused_with_its_line(tmp_path, old, new, message):
    (tmp_path / "domain.yaml").write_text(PATH.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        Domain.read(tmp_path / "domain.yaml")


def test_a_recording_ends_at_a_pause():
    random = np.random.default_rng(0)
    blocks = iter([random.normal(0, level, 160) for level in [0.01] * 20 + [0.2] * 5 + [0.01] * 10 + [0.2] * 9])
    assert len(until_a_pause(blocks)) == 160 * 10 and len(list(blocks)) > 9
    assert not len(until_a_pause(random.normal(0, 0.01, (500, 160))))
