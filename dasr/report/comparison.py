"""Runs side by side, and whether each differs from the first by more than chance."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from dasr.acts.evaluation import mcnemar
from dasr.lang.scoring import percent
from dasr.report.cases import Case
from dasr.report.summary import Results
from dasr.report.table import Table

SIGNIFICANT = 0.05


class Run(NamedTuple):
    name: str
    results: Results
    options: Mapping[str, Any]  # those that its steps used
    cases: Mapping[str, Sequence[Case]]  # by set


class Difference(NamedTuple):
    """Of one run from the first, on the utterances that both have with the same reference."""

    utterances: int
    change: float  # in points
    p: float


class Comparison(NamedTuple):
    runs: list[str]
    options: dict[str, list[Any]]  # those that differ
    figures: dict[str, list[float | None]]  # such as "test word error"
    differences: dict[str, list[Difference | None]]  # for some of those

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Comparison":
        keys = sorted({key for run in runs for key in run.options})
        options = {key: [run.options.get(key) for run in runs] for key in keys}
        # An option of a step that only some runs have follows from another that differs.
        used = {key: [json.dumps(run.options[key]) for run in runs if key in run.options] for key in keys}
        options = {key: values for key, values in options.items() if len(set(used[key])) > 1}
        each = [_figures(run.results) for run in runs]
        figures = {name: [own.get(name) for own in each] for one in each for name in one}
        differences = {
            f"{name} {measure}": [None, *(test(_paired(cases, run.cases.get(name, ()))) for run in runs[1:])]
            for name, cases in runs[0].cases.items()
            for measure, test in (("word error", _word_difference), ("act accuracy", _act_difference))
            if f"{name} {measure}" in figures
        }
        return cls([run.name for run in runs], options, figures, differences)

    def __str__(self) -> str:
        rows = [[key, *map(json.dumps, values)] for key, values in self.options.items()]
        options = Table("Options that differ", ["option", *self.runs], rows, labels=1 + len(self.runs))
        rows = [[name, *("-" if x is None else f"{x:.2f}" for x in values)] for name, values in self.figures.items()]
        figures = Table("Results; rates in %", ["figure", *self.runs], rows, labels=1)
        rows = [
            [name, run, *_verdict(one)]
            for name, own in self.differences.items()
            for run, one in zip(self.runs[1:], own[1:], strict=True)
        ]
        note = f"Tests are paired: a t-test for words, and McNemar's for acts. Significant is p < {SIGNIFICANT}."
        tests = Table(f"Against {self.runs[0]}", ["figure", "run", "utterances", "change", "p", ""], rows, [note])
        parts = [options.text() if self.options else "No option differs.", figures.text(), *[tests.text()] * bool(rows)]
        return "\n\n".join(parts)


def _verdict(one: Difference | None) -> list[str]:
    if not one:
        return ["0", "-", "-", "not comparable"]
    return [str(one.utterances), f"{one.change:+.2f}", f"{one.p:.2g}", "not " * (one.p >= SIGNIFICANT) + "significant"]


def _figures(results: Results) -> dict[str, float]:
    figures, acts = dict[str, float](), results.get("acts", {})
    for name, units in results.get("models", {}).get(results.get("model"), {}).get("scores", {}).items():
        figures |= {f"{name} {unit[:-1]} error": own["error"] for unit, own in units.items() if "error" in own}
    if not acts.get("discovered"):
        figures |= {f"{name} act accuracy": own["act"] for name, own in acts.get("accuracy", {}).items()}
    for name, own in results.get("emotion", {}).get("accuracy", {}).items():
        figures[f"{name} emotion accuracy"] = list(own.values())[-1]
    for own in list(results.get("dialogue", {}).get("systems", {}).values())[:1]:
        figures["simulated dialogue success"] = own["success"]
    stages = results["stages"].values()
    peak = max((stage["peak_memory_mb"] for stage in stages), default=0)
    return figures | {"seconds": sum(stage["seconds"] for stage in stages), "peak memory, MB": peak}


def _paired(first: Sequence[Case], other: Sequence[Case]) -> list[tuple[Case, Case]]:
    by_id = {case.utterance.id: case for case in other}
    return [(case, by_id[case.utterance.id]) for case in first if case.utterance.id in by_id]


def _word_difference(pairs: Sequence[tuple[Case, Case]]) -> Difference | None:
    def reference(case: Case) -> list[str]:
        return [said for said, _ in case.pairs or () if said]

    pairs = [(a, b) for a, b in pairs if a.pairs is not None and b.pairs is not None and reference(a) == reference(b)]
    if len(pairs) < 2:
        return None
    changes = np.array([b.errors - a.errors for a, b in pairs])
    t = changes.mean() / max(changes.std(ddof=1) / len(changes) ** 0.5, 1e-12)
    change = percent(int(changes.sum()), sum(a.words for a, _ in pairs))
    return Difference(len(pairs), change, float(2 * stdtr(len(pairs) - 1, -abs(t))))


def _act_difference(pairs: Sequence[tuple[Case, Case]]) -> Difference | None:
    hits = [
        (a.right["act"], b.right["act"]) for a, b in pairs if a.right and b.right and a.utterance.act == b.utterance.act
    ]
    if not hits:
        return None
    first, other = np.array(hits).T
    return Difference(len(hits), percent(int(other.sum() - first.sum()), len(hits)), mcnemar(other, first))
