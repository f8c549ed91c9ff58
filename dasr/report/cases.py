"""Each utterance of a set beside what a run made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import kaldialign

from dasr.core.files import keyed_lines, read_json_lines
from dasr.corpus.utterance import Utterance
from dasr.lang.text import scored_words, tokens


@dataclass(eq=False)
class Case:
    utterance: Utterance
    heard: Sequence[str] | None  # the best hypothesis, if there was a recogniser
    decision: dict[str, Any] | None  # its line of acts.jsonl

    @cached_property
    def pairs(self) -> list[tuple[str, str]] | None:
        """The reference's words aligned with the hypothesis's, as they are scored. A gap is ""."""
        if self.heard is None or self.utterance.text is None:
            return None
        return kaldialign.align(scored_words(tokens(self.utterance.text)), scored_words(self.heard), "")

    @cached_property
    def errors(self) -> int:
        return sum(said != heard for said, heard in self.pairs or ())

    @cached_property
    def words(self) -> int:
        return sum(bool(said) for said, _ in self.pairs or ())

    @cached_property
    def right(self) -> dict[str, bool]:
        """By detector, and under "act" for the final act at its likeliest. Empty without a label or a decision."""
        if not self.decision or self.utterance.act is None:
            return {}
        scores = self.decision["scores"]
        acts = self.decision["detectors"] | {"act": max(scores, key=scores.get)}
        return {name: act == self.utterance.act for name, act in acts.items()}


def read_cases(utterances: Sequence[Utterance], export: Path) -> list[Case]:
    """`export` is a set's folder."""
    best, acts = export / "words/best.txt", export / "acts.jsonl"
    heard = {key: text.split() for key, (_, text) in keyed_lines(best).items()} if best.exists() else {}
    decisions = {row["id"]: row for row in read_json_lines(acts)} if acts.exists() else {}
    return [Case(utterance, heard.get(utterance.id), decisions.get(utterance.id)) for utterance in utterances]
