"""The time to classify one turn, and the time and memory of clustering and of the phone SVM on many turns.

The many turns are generated: each joins the start of one training transcript to the end of another with the same act.
"""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from process import markdown, seconds
from study import Study

import dasr
from dasr.acts.discovery import Clusters, Spectrum
from dasr.acts.phone_svm import PhoneSvm
from dasr.acts.turn import Turn
from dasr.core.files import read_json
from dasr.lattice.hypothesis import Hypothesis
from dasr.pipeline.usage import measure


def latencies(study: Study) -> list[dict[str, object]]:
    """Each test turn in its dialogue, one call a turn, from word hypotheses to a decision."""
    classifier, turns = dasr.Classifier(study.work / "model"), study.sets["test"].turns[:1000]
    classifier.classify("hello qwxz")  # loads the tagger, the kernels and the guesser of pronunciations
    made, times = dict[str, Turn](), defaultdict(list)
    for turn in sorted(turns, key=lambda turn: (len(turn.id), turn.id)):
        start, previous = time.perf_counter(), made.get(turn.previous.id) if turn.previous else None
        made[turn.id] = classifier.turn(turn.words, previous, turn.context, turn.context_slots, turn.role)
        classifier.classify(made[turn.id])
        times["A test turn, with its hypotheses"].append(time.perf_counter() - start)
    words = [word for turn in turns for word in turn.word_transcript or ()]
    for first in range(0, min(len(words) - 210, 4000), 200):
        for name, count in (("200 words", 1), ("200 words, 10 hypotheses", 10)):
            start = time.perf_counter()
            lists = [
                Hypothesis(tuple(words[first + n + count : first + n + count + 200]), posterior=1 / count)
                for n in range(count)
            ]
            classifier.classify(classifier.turn(lists))
            times[name].append(time.perf_counter() - start)
    return [
        {"Input": name, "Mean, ms": 1000 * np.mean(own), "95th percentile": 1000 * np.percentile(own, 95)}
        for name, own in times.items()
    ]


def generated(study: Study, count: int) -> tuple[list[Turn], list[str]]:
    rng, (turns, acts, _), by_act = np.random.default_rng(0), study.sets["train"], defaultdict(list)
    for turn, act in zip(turns, acts, strict=True):
        by_act[act].append(turn)
    chosen, made = rng.integers(len(turns), size=count), []
    for number, index in enumerate(chosen):
        one, other, cut = turns[index], by_act[acts[index]][rng.integers(len(by_act[acts[index]]))], rng.random()
        pairs = (one.word_transcript, other.word_transcript), (one.phone_transcript, other.phone_transcript)
        words, phones = (
            a[: round(cut * len(a))] + b[round(cut * len(b) / 2) :] for a, b in ((a or (), b or ()) for a, b in pairs)
        )
        made.append(replace(Turn(str(number), (Hypothesis(words),), (Hypothesis(phones),)), context=one.context))
    return made, [acts[index] for index in chosen]


@click.command(help=__doc__)
@click.argument("recipe")
@click.argument("work", type=Path)
@click.option("--turns", default=100_000, help="0 leaves out the large runs.")
def main(recipe: str, work: Path, turns: int) -> None:
    click.echo(f"The recipe's steps take {seconds(read_json(work / 'results.json'), ''):.0f} s.\n")
    study = Study(recipe, None, work, [])
    click.echo(markdown(latencies(study), 1))
    if not turns:
        return
    many, acts = generated(study, turns)
    with measure() as clustering:
        spectrum = Spectrum(many, study.corpus.classes, 61)
        Clusters(spectrum, 60).describe()
    with measure() as svm:
        PhoneSvm(n_jobs=study.executor.jobs).fit(many, acts)
    rows = [
        {"Job": name, "Seconds": u["seconds"], "Peak, MB": u["peak_memory_mb"]}
        for name, u in (("60 clusters", clustering), ("phone_svm", svm))
    ]
    click.echo(f"On {turns:,} generated turns, {len(spectrum.repeats):,} of them distinct:\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
