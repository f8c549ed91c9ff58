"""Trains and decodes with dasr and with Kaldi, on the same data, lexicon, language model and model sizes."""

import random
import shutil
import statistics
from pathlib import Path

import click
from kaldi import Kaldi
from process import FOLDER, markdown, run_dasr, seconds

from dasr.core.files import read_json, write_json
from dasr.corpus.utterance import read_utterances

MODELS = ("mono", "tri1", "tri2", "tri3")
STEPS = {"mono": "04_train_mono", "tri1": "05_train_tri1", "tri2": "05_train_tri2", "tri3": "06_train_tri3"}


def same_sizes(leaves: int, gaussians: int) -> dict[str, object]:
    sizes = {f"{model}.{key}": n for model in MODELS[1:] for key, n in (("leaves", leaves), ("gaussians", gaussians))}
    decoding = {"search.words.beam": 13, "decode.units": "[words]", "decode.compare": f"[{', '.join(MODELS)}]"}
    return {**sizes, "mono.gaussians": 1000, **decoding}


Figures = dict[str, dict[str, float]]  # "seconds" and "errors", by row


def dasr_side(corpus: Path, work: Path, settings: dict[str, object], jobs: int) -> Figures:
    """Its features include reading the corpus, and the dev set, which Kaldi does not have."""
    shutil.rmtree(work / "dasr", ignore_errors=True)
    write_json(work / "settings.json", settings)
    results, usage = run_dasr(corpus, work / "dasr", settings, "--nj", str(jobs), "--device", "cpu")
    times, errors = {"features": seconds(results, "01", "02")}, {}
    for model, ours in results["models"].items():
        times[f"{model} training"] = seconds(results, STEPS[model])
        times[f"{model} graph"] = seconds(results, f"08_build_graphs.{model}")
        times[f"{model} decoding"] = seconds(results, f"08_decode.{model}") - ours["decode_seconds"]["dev"]
        errors[model] = ours["scores"]["test"]["words"]["error"]
    compiling = sum(step["compile_seconds"] for step in results["stages"].values())
    return {"seconds": with_totals(times), "errors": errors, "usage": {"MB": usage.megabytes, "compiling": compiling}}


def kaldi_side(corpus: Path, work: Path, kaldi: Kaldi, leaves: int, gaussians: int, seed: int) -> Figures:
    """Where dasr has carved dev, Kaldi gets what is left. The seed orders the speakers."""
    train, test = (read_utterances(work / "dasr/data/manifests", name) for name in ("train", "test"))
    speakers = sorted({utterance.speaker for utterance in train})
    random.Random(seed).shuffle(speakers)
    kaldi.write_set("train", train, {speaker: rank for rank, speaker in enumerate(speakers)})
    kaldi.write_set("test", test)
    kaldi.prepare_lang(corpus / "lexicon.txt", corpus / "lm.arpa")
    times, errors = {"features": kaldi.features("train", "test").seconds}, {}
    for below, model in zip((None, *MODELS), MODELS, strict=False):
        times[f"{model} training"] = kaldi.train(model, below, leaves, gaussians).seconds
        times[f"{model} graph"] = kaldi.graph(model).seconds
        decoding, decoded = kaldi.decode(model)
        times[f"{model} decoding"], errors[model] = decoding.seconds, kaldi.word_error(decoded)
    return {"seconds": with_totals(times), "errors": errors}


def with_totals(times: dict[str, float]) -> dict[str, float]:
    training = sum(time for key, time in times.items() if key.endswith(("features", "training")))
    early = sum(time for key, time in times.items() if key.startswith(("features", "mono", "tri1")))
    return times | {"Audio to tri3": training, "Features; mono and tri1 training, graphs and decoding": early}


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--kaldi-bin", type=FOLDER, required=True, help="The folder of Kaldi's programs.")
@click.option("--kaldi-s5", type=FOLDER, required=True, help="egs/wsj/s5 in a Kaldi checkout.")
@click.option("--leaves", type=int, required=True)
@click.option("--gaussians", type=int, required=True)
@click.option("--orderings", default=1, help="Report means over this many orderings of the data.")
@click.option("--nj", default=2)
@click.option("--cold", is_flag=True, help="First time a run with no compiled kernels.")
@click.option("--again", is_flag=True, help="Redo dasr's side alone, beside the figures of Kaldi's that WORK holds.")
def main(
    corpus: Path,
    work: Path,
    kaldi_bin: Path,
    kaldi_s5: Path,
    leaves: int,
    gaussians: int,
    orderings: int,
    nj: int,
    cold: bool,
    again: bool,
) -> None:
    if cold:
        results, _ = run_dasr(corpus, work / "cold", {}, "--nj", str(nj), env={"NUMBA_CACHE_DIR": str(work / "cache")})
        click.echo(f"First-run compilation: {sum(s['compile_seconds'] for s in results['stages'].values()):.1f} s\n")
    runs = []
    for seed in range(orderings):
        folder = work / str(seed)
        ours = dasr_side(corpus, folder, same_sizes(leaves, gaussians) | {"corpus.seed": seed}, nj)
        if not again:
            kaldi = Kaldi.create(kaldi_bin, kaldi_s5, folder / "kaldi", nj)
            write_json(folder / "kaldi.json", kaldi_side(corpus, folder, kaldi, leaves, gaussians, seed))
        runs.append((read_json(folder / "kaldi.json"), ours))
        click.echo(f"Ordering {seed}: Kaldi {runs[-1][0]['errors']}, dasr {ours['errors']}", err=True)

    def means(kind: str) -> dict[str, list[float]]:
        return {
            key: [statistics.fmean(run[side][kind][key] for run in runs) for side in (0, 1)] for key in runs[0][0][kind]
        }

    click.echo(
        markdown([{"Seconds": key, "Kaldi": a, "dasr": b, "Ratio": a / b} for key, (a, b) in means("seconds").items()])
    )
    click.echo(markdown([{"Word error, %": key, "Kaldi": a, "dasr": b} for key, (a, b) in means("errors").items()]))
    click.echo(f"dasr's peak memory is {max(ours['usage']['MB'] for _, ours in runs)} MB.")
    click.echo(f"Its times hold {sum(ours['usage']['compiling'] for _, ours in runs):.1f} s of compilation.")


if __name__ == "__main__":
    main()
