"""A pretrained model through our decoder, beside transformers' own pipeline. WORK is a finished run with that model."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import click
import numpy as np
from process import FOLDER, markdown

import dasr
from dasr.acoustic.interface import Scores
from dasr.core.arrays import FloatArray, runs
from dasr.corpus.utterance import Utterance, read_utterances
from dasr.features.cepstra import Cepstra
from dasr.features.speech import Speech
from dasr.lang.scoring import Errors
from dasr.lang.text import scored_words
from dasr.neural.alphabet import SPACE, Alphabet
from dasr.neural.ctc import ENCODER, PretrainedModel
from dasr.neural.hub import library
from dasr.neural.runtime import threads

Result = TypeVar("Result")


def timed(run: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def read_set(work: Path, name: str) -> tuple[list[Utterance], Speech]:
    utterances = read_utterances(work / "data/manifests", name)
    return utterances, Speech.read(Cepstra.load(work / f"data/features/{name}"), utterances)


def network_scores(model: dasr.Model, speech: Speech) -> list[Scores]:
    def run(batch: slice) -> list[Scores]:
        return model.recognizer.acoustic.scores(speech[batch], list(model.readouts), None, model.executor.device)

    return [
        one for part in model.executor.map(run, runs(speech.lengths, model.recognizer.batch_frames)) for one in part
    ]


def greedy(scores: FloatArray, alphabet: Alphabet) -> str:
    columns = (column for column, _ in groupby(scores.argmax(axis=1).tolist()))
    return "".join(" " if c == alphabet.delimiter else alphabet.tokens[c] for c in columns).replace(SPACE, " ")


@click.command(help=__doc__)
@click.argument("work", type=FOLDER)
@click.option("--set", "name", default="test")
@click.option("--every", default=1, help="Take every so many utterances.")
@click.option("--device", default="cpu")
def main(work: Path, name: str, every: int, device: str) -> None:
    model, (utterances, speech) = dasr.Model(work / "model", device=device), read_set(work, name)
    utterances, speech = utterances[::every], speech[::every]
    recognizer, acoustic, files = model.recognizer, model.recognizer.acoustic, [u.audio.location for u in utterances]
    assert isinstance(acoustic, PretrainedModel)
    plain = library().pipeline("automatic-speech-recognition", str(acoustic.folder / ENCODER), device=device)

    def by_pipeline(indexes: range) -> list[str]:
        with threads(model.executor.jobs):
            return [plain(speech.samples(index, acoustic.sample_rate))["text"] for index in indexes]

    def error(texts: Sequence[str]) -> float:
        pairs = zip((u.text or "" for u in utterances), texts, strict=True)
        return Errors.sum(Errors.between(*(scored_words(text.split()) for text in pair)) for pair in pairs).rate

    def search(scores: Scores) -> None:
        for unit, matrix in scores.items():
            recognizer.lattice(unit, matrix)

    by_pipeline(range(3))
    model.recognize(*files[:8])
    theirs, their_seconds = timed(lambda: by_pipeline(range(len(speech))))
    ours, our_seconds = timed(lambda: model.recognize(*files))
    scores, network_seconds = timed(lambda: network_scores(model, speech))
    _, search_seconds = timed(lambda: list(model.executor.map(search, scores)))
    joined = [" ".join(result.text for result in parts) for _, parts in groupby(ours, lambda result: result.id)]
    rows = [
        ("transformers' pipeline", their_seconds, error(theirs)),
        ("dasr recognize", our_seconds, error(joined)),
        ("Its network alone, greedy", network_seconds, error([greedy(s["words"], acoustic.alphabet) for s in scores])),
        (f"Its search alone, of {' and '.join(model.readouts)}", search_seconds, ""),
    ]
    click.echo(f"{np.sum(speech.lengths) / 100:.0f} s of speech\n")
    click.echo(markdown([dict(zip(["System", "Seconds", "Word error"], row, strict=True)) for row in rows]))


if __name__ == "__main__":
    main()
