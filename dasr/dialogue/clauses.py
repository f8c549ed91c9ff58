"""The clauses of some dialogues, as the shared-plan models read them, and the tree that they build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from dasr.acts.entities import lower_case
from dasr.acts.features import Bag, matrix, vocabulary
from dasr.acts.parser import parse
from dasr.acts.sentences import Sentence, ngrams
from dasr.lang.text import BEGIN, END

LEAST_CLAUSES = 3  # with a feature, for it to be kept
LENGTH_POWER = 0.15  # a long clause's features are weakened by this power of their number


class Clause(NamedTuple):
    id: str
    dialogue: str
    by_system: bool
    words: Sentence


class Labels(NamedTuple):
    act: str
    subtask: str


def derive_subtasks(acts: Sequence[str], opening: Sequence[str], preparing: Sequence[str]) -> list[str]:
    """Of one dialogue. Each is named after the act that opens it, and starts with any that prepare it."""
    subtasks: list[str] = []
    for act in acts:
        subtasks.append(act if act in opening else subtasks[-1] if subtasks else "")
    for index in range(len(acts) - 2, -1, -1):
        if acts[index] in preparing or not subtasks[index]:
            subtasks[index] = subtasks[index + 1]
    return [subtask or "none" for subtask in subtasks]


@cache
def supertags(words: Sentence) -> Sentence:
    """No supertagger is maintained, so each word gets its tag and its phrase."""
    return tuple(f"{tag}/{phrase}" for phrase, tag in parse(words)) if words else ()


@cache
def _features(words: Sentence) -> Bag:
    framed = (BEGIN, *supertags(words), END)
    tags = tuple(tag.partition("/")[0] for tag in framed)
    grams = {"word": ngrams((BEGIN, *words, END), 3), "tag": ngrams(tags, 3), "supertag": ngrams(framed, 2)}
    names = {f"{kind} {' '.join(gram)}": None for kind, own in grams.items() for gram in own}
    return Bag.of(dict.fromkeys(names, len(names) ** -LENGTH_POWER))


def feature_rows(versions: Sequence[Sequence[Clause]], labels: Sequence[Bag]) -> csr_matrix:
    """Each version of the clauses, and then the `labels`."""
    bags = [_features(lower_case(clause.words)) for clauses in versions for clause in clauses]
    return matrix([*bags, *labels], np.union1d(vocabulary(bags, LEAST_CLAUSES * len(versions)), vocabulary(labels, 1)))


@dataclass
class Plan:
    """A dialogue's tree of subtasks, acts and clauses. Each clause joins the open subtask, or opens another."""

    subtasks: list[dict[str, Any]] = field(default_factory=list)

    def add(self, clause: Clause, labels: Labels) -> None:
        if not self.subtasks or self.subtasks[-1]["subtask"] != labels.subtask:
            self.subtasks.append({"subtask": labels.subtask, "acts": []})
        tagged: Mapping[str, Any] = {"words": clause.words, "supertags": supertags(lower_case(clause.words))}
        speaker = "system" if clause.by_system else "user"
        self.subtasks[-1]["acts"].append({"id": clause.id, "speaker": speaker, "act": labels.act, **tagged})
