"""A dialogue with a finished model, by text or by sound."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dasr.acts.model import ActModel
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray
from dasr.core.errors import UserError, not_a_model
from dasr.corpus.audio import Source, read_span
from dasr.dialogue.domain import Domain
from dasr.dialogue.grounding import LEVELS
from dasr.dialogue.manager import Move
from dasr.dialogue.model import DESCRIPTION, FOLDER, DialogueModel
from dasr.dialogue.policy import ACTIONS
from dasr.dialogue.wording import wording
from dasr.pipeline.classify import Classifier
from dasr.pipeline.model import Model

RATE = 16000
LONGEST_SECONDS = 30  # of a turn
QUIETEST = 1e-3  # the peak of a turn that is not silence


def in_context(move: Move, domain: Domain) -> str | None:
    """The act that the detectors know this move by."""
    return domain.contexts.get("answer" if move.kind in ("details", "bye") else move.kind)


@dataclass(frozen=True)
class Reply:
    text: str
    ended: bool
    heard: str  # the best hypothesis
    understood: str  # the same, with Filler for each rejected word
    grounding: list[tuple[str, str]]  # each word's level
    act: str
    emotion: str | None
    misunderstanding: bool  # whether the turn showed that the system's last move was wrong
    belief: dict[str, tuple[str, float]]
    reason: str
    values: dict[str, float]  # each action's Q, where the policy chose


class Chat:
    """`welcome` opens the dialogue. After a reply that has `ended`, the next turn starts a new one."""

    def __init__(self, folder: Path | str, nj: int | None = None) -> None:
        self.folder, self._nj = Path(folder), nj
        if not (self.folder / FOLDER / DESCRIPTION).is_file():
            raise not_a_model(folder, "has no dialogue manager", "Stage 11 trains one for a recipe with a domain.")
        self._classifier = Classifier(folder, nj=nj)
        assert isinstance(self._classifier.acts, ActModel)
        self._acts = self._classifier.acts
        self._model = DialogueModel.load(self.folder / FOLDER, self._acts.classes)
        self._domain, self._manager = self._model.understanding.domain, self._model.manager()
        self._ears: Any = None
        self.welcome = wording(self._manager.move, self._domain)

    def prepare_to_listen(self) -> None:
        """Loads and warms up what sound needs, which the first spoken turn would otherwise wait for."""
        if self._ears:
            return
        emotions, noise = None, np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
        model = Model(self.folder, self._nj)
        for home in (self.folder / FOLDER, self.folder):
            if not emotions and (home / "emotion").is_dir():
                from dasr.pipeline.emotions import Emotions  # librosa and torch take seconds to import

                emotions = Emotions(home)
                emotions.of_samples(noise + np.sin(np.arange(RATE, dtype=np.float32) / 20))
        self._acts.predict([*model.hear([noise], RATE), self._classifier.turn("a")])
        self._ears = model, emotions

    def say(self, text: str) -> Reply:
        return self._reply(self._classifier.turn(text), None)

    def play(self, path: Path | str) -> Reply:
        with Source(str(path)).open() as file:
            if file.frames > LONGEST_SECONDS * file.samplerate:
                raise UserError(f"{path} lasts over {LONGEST_SECONDS} s, which is the limit for a turn.")
            return self.hear(read_span(file, RATE, 0, None, None))

    def hear(self, samples: FloatArray) -> Reply:
        """At 16 kHz."""
        self.prepare_to_listen()
        model, emotions = self._ears
        if np.abs(samples).max(initial=0) < QUIETEST:
            return self.say("")
        feelings = model.executor.start(emotions.of_samples, samples) if emotions else None
        (turn,) = model.hear([samples[: LONGEST_SECONDS * RATE]], RATE)
        return self._reply(turn, feelings.result() if feelings else None)

    def _reply(self, turn: Turn, feeling: Any) -> Reply:
        manager = self._manager
        turn = replace(turn, context=in_context(manager.move, self._domain), alone=False)
        seen = self._model.understanding.observe(turn, self._acts.predict([turn])[0], self._acts.slot_chances(turn))
        move = manager.step(replace(seen, negative=feeling.negative if feeling else None))
        if move.kind == "bye":
            self._manager = self._model.manager()
        best = {slot: manager.belief.best(slot) for slot in manager.belief.slots}
        values = zip(ACTIONS, self._model.policy.values(move.decision[0]), strict=True) if move.decision else ()
        return Reply(
            wording(move, self._domain),
            move.kind == "bye",
            " ".join(turn.word_list(1)[0].tokens),
            seen.sentence,
            [(word, LEVELS[level]) for word, level in seen.words],
            seen.act,
            feeling.emotion if feeling else None,
            manager.misunderstood,
            {slot: (value, round(p, 3)) for slot, (value, p) in best.items() if value},
            move.reason,
            {action: round(value, 2) for action, value in values},
        )
