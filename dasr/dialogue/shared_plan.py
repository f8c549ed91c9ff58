"""The five models of the shared-plan paper's table 1, in each of its variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dasr.acts.features import Bag
from dasr.core.arrays import FloatArray, IntArray
from dasr.dialogue.clauses import Clause, Labels, feature_rows
from dasr.dialogue.maxent import NONE, MaxEnt

ACT, SUBTASK = range(2)
TRANSCRIBED, RECOGNISED = range(2)


class Task(NamedTuple):
    by_system: bool
    target: int
    hears: bool  # whether it reads the clause itself, and so classifies rather than predicts
    given: int | None = None  # the clause's other label, which it reads


TASKS = {
    "DACu": Task(False, ACT, hears=True),
    "STCu": Task(False, SUBTASK, hears=True, given=ACT),
    "STPs": Task(True, SUBTASK, hears=False),
    "DAPs": Task(True, ACT, hears=False, given=SUBTASK),
    "DAPu": Task(False, ACT, hears=False),
}


class Reading(NamedTuple):
    """What a variant's models read."""

    history: int  # clauses
    labelled: bool  # their acts and subtasks too


class Corpus:
    """Clauses in spoken order, by dialogue: as transcribed and, if given, as recognised. It holds no labels."""

    def __init__(self, versions: Sequence[Sequence[Clause]], names: Sequence[Sequence[str]]) -> None:
        """`names` lists the acts, and the subtasks."""
        self.versions, self.names, self.size = versions, names, len(versions[0])
        self.by_system = np.array([clause.by_system for clause in versions[0]])
        self.dialogues = np.unique([clause.dialogue for clause in versions[0]], return_inverse=True)[1]
        marks = [Bag.of({f"label {kind} {name}": 2.0}) for kind, own in enumerate(names) for name in own]
        self.features = feature_rows(versions, [*marks, Bag.of({"bias": 1.0})])
        self._first_labels = len(versions) * self.size + np.array([0, len(names[ACT])])

    def encode(self, labels: Sequence[Labels]) -> IntArray:
        """(clauses, 2)"""
        return np.array([[own.index(name) for own, name in zip(self.names, pair, strict=True)] for pair in labels])

    def examples(
        self, task: Task, reading: Reading, source: int, clauses: IntArray, labels: IntArray | None
    ) -> tuple[IntArray, IntArray]:
        """Their rows and tables. Each place in the history has a table for each speaker."""
        rows: list[IntArray] = [np.full(len(clauses), self.features.shape[0] - 1)]
        tables: list[IntArray] = [np.zeros(len(clauses), np.int64)]
        for back in range(0 if task.hears else 1, reading.history + 1):
            own = np.maximum(clauses - back, 0)
            places = [source * self.size + own]
            if labels is not None and back:
                places += list((self._first_labels + labels[own]).T)
            there = (clauses >= back) & (self.dialogues[own] == self.dialogues[clauses])
            rows += [np.where(there, place, NONE) for place in places]
            tables += [2 * back - self.by_system[own] if back else tables[0]] * len(places)
        if labels is not None and task.given is not None:
            rows.append(self._first_labels[task.given] + labels[clauses, task.given])
            tables.append(tables[0])
        return np.column_stack(rows), np.column_stack(tables)


@dataclass(frozen=True, eq=False)
class SharedPlan:
    corpus: Corpus
    reading: Reading
    models: dict[str, MaxEnt]

    @classmethod
    def train(cls, corpus: Corpus, reading: Reading, source: int, clauses: IntArray, labels: IntArray) -> "SharedPlan":
        models = {}
        for name, task in TASKS.items():
            own = clauses[corpus.by_system[clauses] == task.by_system]
            examples = corpus.examples(task, reading, source, own, labels if reading.labelled else None)
            sizes = len(corpus.names[task.target]), 2 * reading.history + 1
            models[name] = MaxEnt.fit(corpus.features, *examples, labels[own, task.target], *sizes)
        return cls(corpus, reading, models)

    def scores(self, name: str, source: int, clauses: IntArray, labels: IntArray | None) -> FloatArray:
        """(clauses, labels)"""
        return self.models[name].scores(*self.corpus.examples(TASKS[name], self.reading, source, clauses, labels))

    def decode(self, source: int, clauses: IntArray, oracle: IntArray | None = None) -> dict[str, IntArray]:
        """By task, a label for each of `clauses` that is its speaker's. They must be whole dialogues.

        Models that read labels take them from `oracle`, or else from their own earlier decisions.
        """
        labels = oracle if oracle is not None or not self.reading.labelled else self.labels(source, clauses)
        own = {name: clauses[self.corpus.by_system[clauses] == task.by_system] for name, task in TASKS.items()}
        return {name: self.scores(name, source, some, labels).argmax(axis=1) for name, some in own.items()}

    def labels(self, source: int, clauses: IntArray) -> IntArray:
        """(all clauses, 2), decided one clause after another: the user's by classifying, the system's by predicting."""
        labels, dialogues = np.zeros((self.corpus.size, 2), np.int64), self.corpus.dialogues[clauses]
        opens = np.flatnonzero(np.diff(dialogues, prepend=-1))
        places = np.arange(len(clauses)) - np.repeat(opens, np.diff(opens, append=len(clauses)))
        for now in np.split(clauses[np.argsort(places, kind="stable")], np.bincount(places).cumsum()[:-1]):
            for name in ("DACu", "STCu", "STPs", "DAPs"):
                if len(own := now[self.corpus.by_system[now] == TASKS[name].by_system]):
                    known = labels if self.reading.labelled else None
                    labels[own, TASKS[name].target] = self.scores(name, source, own, known).argmax(axis=1)
        return labels
