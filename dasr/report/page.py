"""report.html: one page that needs no server or network."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from dasr.report import analysis, summary
from dasr.report.cases import Case
from dasr.report.chart import Chart
from dasr.report.summary import Results
from dasr.report.table import Table

MOST_BYTES = 19_500_000
MOST_ACTS = 20  # in a confusion matrix
MOST_CLUSTERS = 100
LONGEST_LABEL = 200

_TEMPLATES = Environment(
    loader=PackageLoader("dasr.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["brief"] = lambda text: text if len(text) <= LONGEST_LABEL else f"{text[:LONGEST_LABEL]}…"


class Headline(NamedTuple):
    name: str
    value: float
    interval: Sequence[float]
    detail: str


class Matrix(NamedTuple):
    """A classifier's confusions among the commonest labels. A last column holds all the others."""

    name: str
    labels: list[str]
    rows: list[list[int]]
    hidden: int  # labels

    @classmethod
    def of(cls, name: str, confusions: Mapping[str, Mapping[str, int]]) -> "Matrix":
        sizes = Counter({label: sum(row.values()) for label, row in confusions.items()})
        labels = [label for label, _ in sizes.most_common(MOST_ACTS)]
        rows = [[confusions[label].get(guess, 0) for guess in labels] for label in labels]
        rows = [[*row, sizes[label] - sum(row)] for label, row in zip(labels, rows, strict=True)]
        return cls(name, labels, rows, len(sizes) - len(labels))


def render(
    results: Results, name: str, cases: Sequence[Case], clusters: Sequence[Results], exhibits: Iterable[dict[str, Any]]
) -> tuple[str, int]:
    """The page for the set `name`, and how many of the `exhibits` it has room for."""
    acts = results.get("acts", {}).get("evaluation", {}).get(name, {})
    emotions = results.get("emotion", {}).get("evaluation", {}).get(name, {}).get("classifiers", {})
    content = {
        "results": results,
        "set": name,
        "total": len(cases),
        "headlines": _headlines(results, cases, acts, emotions),
        "corpus": summary.corpus_table(results.get("sets", {})),
        "recognition": summary.recognition_table(results),
        "speakers": analysis.speaker_table(cases),
        "confusions": analysis.confusion_table(cases),
        "acts": summary.act_table(results),
        "significance": _significance(acts.get("detectors", {})),
        "matrices": [Matrix.of(key, own["confusions"]) for key, own in reversed(acts.get("detectors", {}).items())],
        "charts": list(filter(None, [analysis.accuracy_chart(cases), analysis.calibration_chart(cases)])),
        "clusters": clusters[:MOST_CLUSTERS],
        "emotions": summary.emotion_table(results),
        "emotion_matrices": [Matrix.of(key, own["confusions"]) for key, own in reversed(emotions.items())],
        "dialogues": summary.dialogue_table(results),
        "sweep": _sweep(results.get("dialogue", {}).get("sweep", {})),
        "plans": summary.plan_table(results),
        "stages": results["stages"],
    }
    template, kept = _TEMPLATES.get_template("page.html"), []
    room = MOST_BYTES - len(template.render(content, exhibits=[]).encode())
    for one in exhibits:
        text = htmlsafe_json_dumps(one, separators=(",", ":"))
        if (room := room - len(text) - 1) < 0:
            break
        kept.append(text)
    return template.render(content, exhibits=kept), len(kept)


def _headlines(results: Results, cases: Sequence[Case], acts: Results, emotions: Results) -> list[Headline]:
    headlines = []
    if error := analysis.word_error(cases):
        headlines.append(Headline("Word error", *error[:2], f"{results.get('model', 'given output')}; over {error[2]}"))
    if acts:
        final = acts["detectors"]["act"]
        title = "Agreement with discovered acts" if results["acts"].get("discovered") else "Act accuracy"
        headlines.append(Headline(title, final["accuracy"], final["interval"], f"{acts['turns']:,} turns"))
    for key, own in list(emotions.items())[-1:]:
        headlines.append(Headline("Emotion accuracy", own["accuracy"], own["interval"], key))
    for own in list(results.get("dialogue", {}).get("systems", {}).values())[:1]:
        detail = f"simulated user; {own['turns']} turns"
        headlines.append(Headline("Dialogue success", own["success"], own["success_interval"], detail))
    return headlines


def _significance(detectors: Results) -> Table | None:
    rows = [
        [
            name,
            f"{own['accuracy']:.1f}",
            "{:.1f} to {:.1f}".format(*own["interval"]),
            f"{own['macro_f1']:.1f}",
            f"{own['mcnemar_p']:.2g}",
        ]
        for name, own in detectors.items()
    ]
    note = "p is McNemar's, against the final act. Below 0.05, the difference is unlikely to be chance."
    heading = ["detector", "accuracy", "95% interval", "macro F1", "p"]
    return Table("Significance", heading, rows, [note], labels=1) if rows else None


def _sweep(sweep: Results) -> Chart | None:
    lines = {name: [(level["word_error"], level["success"]) for level in own] for name, own in sweep.items()}
    return Chart("Success against word error", "word error, %", "success, %", lines) if lines else None
