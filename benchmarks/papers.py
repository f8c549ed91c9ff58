"""Rebuilds a paper's tables on a recipe's corpus, or plots every detector's accuracy against word error.

A corpus with only text needs --set speak.enabled=true, and speak.conditions for the noisy columns.
"""

from pathlib import Path
from typing import Any, get_args

import click
import numpy as np
from matplotlib.figure import Figure
from process import markdown
from study import Study, accuracy, as_said, word_error

from dasr.acts.discovery import Clusters, Spectrum
from dasr.acts.evaluation import compare
from dasr.acts.options import DetectorName, DrdaFeatures, LsaFeatures
from dasr.core.files import write_lines
from dasr.lang.arpa import arpa_lines
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.text import EPSILON
from dasr.pipeline.act_study import Labelled, train

HISTORY_WEIGHTS = (0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
CLUSTERS = (10, 20, 38, 60, 100)
PAPERS_KERNEL = {"mark_ends": False, "length_weight": 0, "context_weights": [1], "form": "exact"}


def show(title: str, rows: list[dict[str, Any]]) -> None:
    click.echo(f"{title}\n\n{markdown(rows, 1)}")


def heard(study: Study) -> dict[str, Labelled]:
    """The test set, and its noisy copies."""
    return {name.removeprefix("test-"): own for name, own in study.sets.items() if name.startswith("test")}


def drda(study: Study) -> None:
    test = study.sets["test"]
    columns = {"40% kept": as_said(test, 0.4), "60% kept": as_said(test, 0.6), **heard(study), "said": as_said(test)}
    show("Table 5: word error", [{name: word_error(own.turns) for name, own in columns.items()}])
    own = study.sets["train"]
    spectrum = Spectrum(own.turns, study.corpus.classes, max(CLUSTERS))
    matches = [Clusters(spectrum, size).match(own.acts, *test[:2]) for size in CLUSTERS]
    show("Table 6: discovered acts, named from training labels", [m | {"nmi": str(m["nmi"])} for m in matches])

    bare: dict[str, Any] = {"history_weight": 0, "use_context": False}
    systems = {name: study.fit("drda_published", features=name, **bare) for name in get_args(DrdaFeatures)}
    systems["rules, history"] = published = study.fit("drda_published", use_context=False)
    systems["rules, history, known context"] = study.fit("drda_published")
    systems["the same, re-estimated"] = study.fit("drda")
    rows = [{"Features": k} | {name: accuracy(one, own) for name, own in columns.items()} for k, one in systems.items()]
    show("Table 7: feature sets", rows)

    by_weight = {}
    for weight in HISTORY_WEIGHTS:
        published.weights_["history"] = published.weights_["lexical"] * weight / (1 - weight)
        by_weight[str(weight)] = accuracy(published, test)
    show("Table 8: the history's weight", [by_weight])
    others: tuple[DetectorName, ...] = "naive_bayes", "cooccurrence", "word_svm", "maxent", "keyword_lsa"
    show("Table 9: other methods", [{name: accuracy(study.fit(name), test) for name in others}])


def affective(study: Study) -> None:
    """A turn follows a misunderstanding if the full detector got the turn before it wrong."""
    test, systems = study.sets["test"], {name: study.fit("lsa", features=name) for name in get_args(LsaFeatures)}
    right = {name: one.predict(test.turns) == np.array(test.acts) for name, one in systems.items()}
    right["transcripts"] = systems["class_ngrams"].predict(as_said(test).turns) == np.array(test.acts)
    wrong = {turn.id for turn, hit in zip(test.turns, right["class_ngrams"], strict=True) if not hit}
    after = np.array([turn.previous is not None and turn.previous.id in wrong for turn in test.turns])
    parts = {"All": after | True, "Base": ~after, "After a misunderstanding": after}
    rows = [
        {"Turns": name, "Number": int(chosen.sum())} | {key: 100 * hits[chosen].mean() for key, hits in right.items()}
        for name, chosen in parts.items()
        if chosen.any()
    ]
    show("Table II: feature sets", rows)


def phoneme_kernel(study: Study) -> None:
    test = study.sets["test"]
    systems: dict[str, tuple[DetectorName, dict[str, Any]]] = {
        "word_hmm": ("word_hmm", {}),
        "word_svm": ("word_svm", {}),
        "phone_svm, as published": ("phone_svm", PAPERS_KERNEL),
        "phone_svm": ("phone_svm", {}),
    }
    for title, said in (("transcripts", True), ("recognised speech", False)):
        if not said:
            for name, changes in (("exact match", {"softness": 0}), ("exact form", {"form": "exact"})):
                systems[f"phone_svm, {name}"] = "phone_svm", changes
            systems["phone_svm, landmarks"] = "phone_svm", {"form": "landmarks"}
            if test.turns[0].phone_graph:
                systems["phone_svm, whole lattices"] = "phone_svm", {"lattices": True}
        turns = as_said(test).turns if said else test.turns
        guesses = {key: study.fit(name, said, **own).predict(turns).tolist() for key, (name, own) in systems.items()}
        if not said and study.corpus.source == "speech":
            cheat = cheating(study)
            name = f"word_hmm, CHEATING language model ({word_error(cheat.sets['test'].turns):.1f}% word error)"
            guesses[name] = cheat.fit("word_hmm").predict(cheat.sets["test"].turns).tolist()
        rows = [
            {"System": name, "Accuracy": own["accuracy"], "Macro F1": own["macro_f1"], "p": str(own["mcnemar_p"])}
            for name, own in compare(test.acts, guesses, test.dialogues, "word_hmm").items()
        ]
        show(f"Table 2, on {title} ({word_error(turns):.1f}% word error); p is against word_hmm", rows)


def cheating(study: Study) -> Study:
    """The same run, with a language model that has seen the dev and test transcripts."""
    texts = [turn.word_transcript or () for name in ("train", "dev", "test") for turn in study.corpus.sets[name].turns]
    words = [EPSILON, *sorted({word for text in texts for word in text})]
    ids, work = {word: number for number, word in enumerate(words)}, study.work.with_name(f"{study.work.name}-cheating")
    if not (arpa := work / "cheating.arpa").exists():
        model = train_ngram([np.array([ids[word] for word in text], int) for text in texts], len(words), 3)
        write_lines(arpa, arpa_lines(model, words))
    settings = [*study.settings, f"lm.arpa={arpa}", "speak.conditions=[]", "decode.units=[words, phones]"]
    return Study(study.recipe, study.corpus_dir, work, settings)


def plot(study: Study, path: Path) -> None:
    more = ("lsa", "drda_published", "naive_bayes", "word_hmm", "word_svm")
    options = study.options.model_copy(update={"compare": more})
    model = train(study.sets["train"], study.sets["dev"], study.corpus.classes, options, study.executor)
    rows: list[dict[str, Any]] = []
    for name, own in ({"said": as_said(study.sets["test"])} | heard(study)).items():
        guesses = [decision.detectors | {"final": decision.best} for decision in model.predict(own.turns)]
        rates = {key: 100 * np.mean(np.array([one[key] for one in guesses]) == own.acts) for key in guesses[0]}
        rows.append({"Condition": name, "Word error": word_error(own.turns)} | rates)
    rows.sort(key=lambda row: row["Word error"])
    show("Accuracy against word error", rows)
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for name in list(rows[0])[2:]:
        style = "ko-" if name == "final" else "o-" if name in options.members else ".--"
        axes.plot([row["Word error"] for row in rows], [row[name] for row in rows], style, label=name, markersize=4)
    speech = "synthetic speech" if study.results["synthetic"] else "speech"
    axes.set(xlabel="word error, %", ylabel="act accuracy, %", title=f"{study.recipe}, recognised {speech}")
    figure.legend(loc="outside right center")
    figure.savefig(path, dpi=100)


TABLES = {"drda": drda, "affective": affective, "phoneme-kernel": phoneme_kernel}


@click.command(help=__doc__)
@click.argument("papers", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--recipe", default="demo")
@click.option("--corpus-dir", type=Path)
@click.option("--work-dir", type=Path, required=True)
@click.option("--set", "settings", multiple=True)
@click.option("--plot", "picture", type=Path, help="A PNG file to write.")
def main(papers: list[str], recipe: str, corpus_dir: Path, work_dir: Path, settings: list[str], picture: Path) -> None:
    study = Study(recipe, corpus_dir, work_dir, settings)
    for paper in papers:
        TABLES[paper](study)
    if picture:
        plot(study, picture)


if __name__ == "__main__":
    main()
