"""Training a dialogue manager on a simulated user, and comparing it with others."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from dasr.acts.catalogue import make_detector, parameters_of
from dasr.acts.decision import Decision
from dasr.acts.entities import lower_case
from dasr.acts.model import ActModel
from dasr.acts.options import ActOptions
from dasr.acts.slots import Chances
from dasr.acts.turn import Turn
from dasr.dialogue.domain import Domain
from dasr.dialogue.grounding import Grounding
from dasr.dialogue.manager import Move
from dasr.dialogue.model import DialogueModel
from dasr.dialogue.options import DialogueOptions
from dasr.dialogue.policy import ACCEPT, AGAIN, QPolicy, Thresholds
from dasr.dialogue.simulation import Hear, Simulation, System
from dasr.dialogue.understanding import Observation, Understanding
from dasr.dialogue.user import Bank, Said
from dasr.lattice.hypothesis import Hypothesis
from dasr.pipeline.act_study import Labelled
from dasr.pipeline.banks import corpus_bank, spoken_bank
from dasr.pipeline.chat import in_context
from dasr.pipeline.model import Model
from dasr.pipeline.step import NotNeeded
from dasr.pipeline.turns import CorpusTurns

log = logging.getLogger(__name__)

MANAGER = "affective"
TEST_GOALS = 3  # one goal in this many is kept from training
PLAIN = Thresholds((0.3, 0.8, 0.8))  # the policy that the dev bank's word error is set with

Detect = Callable[[Said, str | None], tuple[Turn, Decision, Chances | None]]  # in a context


class DialogueStudy:
    """Everything is fitted on the dev set's turns, and scored on the test set's, with other goals."""

    def __init__(
        self, model: Path, corpus: CorpusTurns, options: DialogueOptions, confusions: tuple[float, float], jobs: int
    ) -> None:
        assert options.domain
        self.corpus, self.options, self.domain = corpus, options, Domain.read(options.domain)
        self.acts = ActModel.load(model / "acts", jobs)
        values, train = self.domain.values(self.acts.classes), corpus.sets["train"].turns
        vocabulary = frozenset(word for turn in train for word in lower_case(turn.word_transcript or ()))
        self.plain = Understanding(self.domain, values, vocabulary)
        self.spoken = options.speak > 0 and (model / "model.json").exists() and _has_espeak()
        banks = self._banks(Model(model, jobs) if self.spoken else None)
        self.detect: Detect = cache(self._detect)

        grounded = replace(self.plain, grounding=Grounding.fit([one.turn for one in banks["dev"].turns]))
        seen = [
            (grounded.observe(*self.detect(one, self.domain.contexts.get("ask"))), one.values)
            for one in banks["dev"].turns
        ]
        self.understanding = grounded.calibrated(seen)
        self.hear, self.simulations = self._hearing(self.understanding, self.detect), {}
        for name, bank in banks.items():
            goals = bank.goals(self.domain, values, options.least_ways)
            own = [goal for goal in goals if (crc32(str(goal).encode()) % TEST_GOALS == 0) == (name == "test")]
            if not own:
                raise NotNeeded(f'"{name}" has too few turns that name the domain\'s values to simulate a user')
            self.simulations[name] = Simulation(self.domain, values, bank, own, confusions, name)
        self.simulations["dev"] = self.simulations["dev"].at_word_error(options.word_error, System(self.hear, PLAIN))

    def run(self, folder: Path, acts: ActOptions) -> dict[str, Any]:
        options, (dev, test) = self.options, self.simulations.values()
        policy = QPolicy()
        systems = {
            MANAGER: dev.train(System(self.hear, policy), options.training_dialogues, options.reward == "published")
        }
        assert options.domain and self.understanding.grounding
        DialogueModel(self.understanding, policy).save(folder, options.domain)
        systems |= self._others(acts) if options.compare else {}
        # Word error depends on what a manager asks, so it is set with this one. The others get the same draws.
        test, *levels = (
            test.at_word_error(error, systems[MANAGER], options.test_dialogues)
            for error in (options.word_error, *options.sweep)
        )
        return {
            "source": "synthetic speech" if self.spoken else "the corpus's recognised turns",
            "banks": {
                name: {"goals": len(own.goals), **own.bank.figures()} for name, own in (("dev", dev), ("test", test))
            },
            "thresholds": self.understanding.grounding.thresholds,
            "systems": {name: test.figures(system, options.test_dialogues) for name, system in systems.items()},
            "sweep": {
                name: [level.figures(systems[name], options.test_dialogues) for level in levels]
                for name in (MANAGER, "fixed thresholds", "naive Bayes")
                if name in systems and levels
            },
        }

    def _others(self, acts: ActOptions) -> dict[str, System]:
        dev, count = self.simulations["dev"], self.options.training_dialogues
        ungrounded = System(self._hearing(self.plain, self.detect), QPolicy(actions=(ACCEPT, AGAIN)))
        return {
            "without emotion": dev.train(System(self.hear, QPolicy(), emotion=False), count),
            "without grounding": dev.train(ungrounded, count),
            "without history": dev.train(System(self.hear, QPolicy(), history=False), count),
            "published reward": dev.train(System(self.hear, QPolicy()), count, published_reward=True),
            "fixed thresholds": System(self.hear, dev.best_thresholds(System(self.hear, PLAIN))),
            "naive Bayes": System(
                self._hearing(self.plain, self._naive_bayes(acts)), Thresholds((0, 0, 0)), False, False
            ),
        }

    def _banks(self, model: Model | None) -> dict[str, Bank]:
        sets, options = {name: self.corpus.sets[name] for name in ("dev", "test")}, self.options
        if not model:
            return {name: Bank(corpus_bank(*own, self.plain)) for name, own in sets.items()}
        sizes = options.speak, options.snr
        return {name: Bank(spoken_bank(name, own.utterances, self.plain, model, *sizes)) for name, own in sets.items()}

    def _detect(self, said: Said, context: str | None) -> tuple[Turn, Decision, Chances | None]:
        turn = replace(said.turn, context=context, word_transcript=None)
        return turn, self.acts.predict([turn])[0], self.acts.slot_chances(turn)

    def _naive_bayes(self, options: ActOptions) -> Detect:
        """It reads the best hypothesis, and is sure of what it finds there."""
        train, dev = (Labelled.of(self.corpus.sets[name], options.left_out) for name in ("train", "dev"))
        detector = make_detector("naive_bayes", parameters_of("naive_bayes", options), self.acts.classes, 1, "cpu")
        detector.fit(*train[:2], *dev[:2])

        def detect(said: Said, _: str | None) -> tuple[Turn, Decision, None]:
            turn = Turn(said.turn.id, (Hypothesis(said.turn.word_list(1)[0].tokens),), ())
            act = str(detector.predict([turn])[0])
            return turn, Decision(act, {act: 1.0}, {}, []), None

        return detect

    def _hearing(self, understanding: Understanding, detect: Detect) -> Hear:
        @cache
        def observe(said: Said, context: str | None) -> Observation:
            return understanding.observe(*detect(said, context))

        def hear(said: Said, move: Move) -> Observation:
            return observe(said, in_context(move, self.domain))

        return hear


def _has_espeak() -> bool:
    if not (found := bool(shutil.which("espeak-ng"))):
        log.warning("espeak-ng is not installed, so the simulated user has only the corpus's own turns to say.")
    return found
