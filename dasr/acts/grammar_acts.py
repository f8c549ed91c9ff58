"""Acts and slots from a grammar, with nothing to train."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dasr.acts.decision import NOT_SURE, Decision
from dasr.acts.turn import Turn
from dasr.core.files import write_json
from dasr.corpus.utterance import Slot
from dasr.lang.grammar import Grammar
from dasr.lang.grammar_file import GRAMMAR

REJECTED = "rejected"
SETTINGS = "grammar.json"

Meaning = tuple[str, tuple[Slot, ...]]


@dataclass(frozen=True, eq=False)
class GrammarActs:
    """Hypotheses that mean the same pool their probability, so doubt about other words does not sway the slots."""

    grammar: Grammar
    threshold: float = 0.0
    hypotheses = 10

    def predict(self, turns: Sequence[Turn], threshold: float | None = None) -> list[Decision]:
        decisions = []
        for meanings in map(self._meanings, turns):
            scores = dict.fromkeys([*self.grammar.acts, REJECTED], 0.0)
            for (act, _), probability in meanings.items():
                scores[act] += probability / sum(meanings.values())
            act = max(scores, key=scores.__getitem__)
            _, slots = max((meaning for meaning in meanings if meaning[0] == act), key=meanings.__getitem__)
            sure = scores[act] >= (self.threshold if threshold is None else threshold)
            decisions.append(
                Decision(act if sure else NOT_SURE, scores, {"grammar": act}, [s._asdict() for s in slots])
            )
        return decisions

    def explain(self, turn: Turn, count: int = 5, acts: Mapping[str, str] = {}) -> dict[str, list[tuple[str, float]]]:
        meanings = sorted(self._meanings(turn).items(), key=lambda item: -item[1])[:count]
        return {
            "grammar": [(" ".join([act, *(f"{s.slot}={s.value}" for s in slots)]), p) for (act, slots), p in meanings]
        }

    def _meanings(self, turn: Turn) -> dict[Meaning, float]:
        meanings: dict[Meaning, float] = defaultdict(float)
        for hypothesis in turn.word_list(self.hypotheses):
            parse = self.grammar.parse(hypothesis.tokens) if hypothesis.tokens else None
            meanings[(parse.act, parse.slots) if parse else (REJECTED, ())] += hypothesis.posterior
        return meanings


def save_grammar_acts(folder: Path, grammar: Path, threshold: float) -> None:
    write_json(folder / SETTINGS, {"threshold": threshold})
    shutil.copyfile(grammar, folder / GRAMMAR)
