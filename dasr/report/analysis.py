"""What the report finds in a set's cases, beyond results.json."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, pairwise, zip_longest
from statistics import fmean
from zlib import crc32

import numpy as np

from dasr.acts.evaluation import bootstrap_interval
from dasr.lang.scoring import percent
from dasr.report.cases import Case
from dasr.report.chart import Chart
from dasr.report.table import Table

LEAST_SPEAKERS = 10  # to resample them, and not utterances
MOST_ROWS = 40
ERROR_GROUPS = 4
CALIBRATION_BINS = 10
LEAST_TURNS = 5  # for a point of a chart


def word_error(cases: Sequence[Case]) -> tuple[float, list[float], str] | None:
    """The rate, its 95% interval, and what that resamples."""
    if not (scored := [case for case in cases if case.pairs is not None]):
        return None
    by_speaker = len({case.utterance.speaker for case in scored}) >= LEAST_SPEAKERS
    groups = [case.utterance.speaker if by_speaker else case.utterance.id for case in scored]
    errors, words = np.array([(case.errors, case.words) for case in scored]).T
    interval = bootstrap_interval(errors, groups, words)
    return percent(int(errors.sum()), int(words.sum())), interval, "speakers" if by_speaker else "utterances"


def speaker_table(cases: Sequence[Case]) -> Table | None:
    groups = defaultdict(list)
    for case in cases:
        groups[case.utterance.speaker].append(case)
    rows = []
    for speaker, own in groups.items():
        words, hits = sum(case.words for case in own), [case.right["act"] for case in own if case.right]
        error, accuracy = percent(sum(case.errors for case in own), words), percent(sum(hits), len(hits))
        if words or hits:
            cells = f"{error:.1f}" if words else "-", f"{accuracy:.1f}" if hits else "-"
            rows.append(((-error, accuracy), [speaker, str(len(own)), str(words), *cells]))
    worst = [row for _, row in sorted(rows)[:MOST_ROWS]]
    notes = [f"The worst {MOST_ROWS} of {len(rows):,}."] * (len(rows) > MOST_ROWS)
    heading = ["speaker", "utterances", "words", "word error", "act accuracy"]
    return Table("By speaker; in %", heading, worst, notes, labels=1) if rows else None


def confusion_table(cases: Sequence[Case]) -> Table | None:
    counts = Counter(pair for case in cases for pair in case.pairs or () if pair[0] != pair[1])
    rows = [[said or "(inserted)", heard or "(deleted)", str(count)] for (said, heard), count in counts.most_common(20)]
    return Table("The commonest confusions", ["said", "heard", "times"], rows) if rows else None


def accuracy_chart(cases: Sequence[Case]) -> Chart | None:
    """The utterances with no word error are one point. The rest are grouped by their own."""
    scored = sorted((case for case in cases if case.right and case.words), key=lambda case: case.errors / case.words)
    clean = sum(not case.errors for case in scored)
    edges = np.linspace(clean, len(scored), 1 + np.clip((len(scored) - clean) // LEAST_TURNS, 1, ERROR_GROUPS))
    groups = [scored[first:stop] for first, stop in pairwise([0, *edges.round().astype(int)]) if first < stop]
    errors = [percent(sum(case.errors for case in own), sum(case.words for case in own)) for own in groups]
    lines = {
        name: [
            (error, 100 * fmean(case.right[name] for case in own)) for error, own in zip(errors, groups, strict=True)
        ]
        for name in (groups[0][0].right if groups else ())
    }
    return Chart("Accuracy against word error", "word error, %", "accuracy, %", lines) if lines else None


def calibration_chart(cases: Sequence[Case]) -> Chart | None:
    bins = defaultdict(list)
    for case in cases:
        if case.right and case.decision:
            sureness = max(case.decision["scores"].values())
            bins[min(int(sureness * CALIBRATION_BINS), CALIBRATION_BINS - 1)].append((sureness, case.right["act"]))
    points = [tuple(100 * np.mean(own, axis=0)) for _, own in sorted(bins.items()) if len(own) >= LEAST_TURNS]
    lines = {"act": points, "perfect": [(0, 0), (100, 100)]}
    return Chart("Calibration", "probability of the final act, %", "accuracy, %", lines) if points else None


def sample(cases: Sequence[Case], count: int) -> list[Case]:
    """Mostly those with a wrong act or a wrong word, from every act. Any first part of it is as mixed as the whole."""
    shuffled = sorted(cases, key=lambda case: crc32(case.utterance.id.encode()))
    wrong_acts = _by_turns([case for case in shuffled if not case.right.get("act", True)])
    rest = [case for case in shuffled if case.right.get("act", True)]
    flawed = _by_turns([case for case in rest if case.errors or not all(case.right.values())])
    right = _by_turns([case for case in rest if not case.errors and all(case.right.values())])
    return _dealt([wrong_acts[::2], flawed, wrong_acts[1::2], right])[:count]


def _by_turns(cases: Sequence[Case]) -> list[Case]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.utterance.act].append(case)
    return _dealt(groups.values())


def _dealt(piles: Collection[Sequence[Case]]) -> list[Case]:
    return list(filter(None, chain.from_iterable(zip_longest(*piles))))
