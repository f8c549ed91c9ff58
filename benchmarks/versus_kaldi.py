"""Trains and decodes with dasr and with Kaldi, on the same data, lexicon, language model and model sizes."""

import random
import statistics
from pathlib import Path
from typing import Any

import click
from kaldi import Kaldi
from process import markdown, run_dasr, seconds

from dasr.core.files import write_json
from dasr.corpus.utterance import read_utterances

MODELS = ("mono", "tri1", "tri2", "tri3")
STEPS = {"mono": "04_train_mono", "tri1": "05_train_tri1", "tri2": "05_train_tri2", "tri3": "06_train_tri3"}
FOLDER = click.Path(path_type=Path, resolve_path=True)


def same_sizes(leaves: int, gaussians: int) -> dict[str, object]:
    sizes = {f"{model}.{key}": n for model in MODELS[1:] for key, n in (("leaves", leaves), ("gaussians", gaussians))}
    return {**sizes, "mono.gaussians": 1000, "decode.units": "[words]", "decode.compare": f"[{', '.join(MODELS)}]"}


def compare(corpus: Path, work: Path, kaldi: Kaldi, leaves: int, gaussians: int, seed: int) -> dict[str, Any]:
    """One ordering of the data. Where dev is carved, the seed chooses it too, and Kaldi gets what is left."""
    settings = same_sizes(leaves, gaussians) | {"corpus.seed": seed}
    write_json(work / "settings.json", settings)
    results, usage = run_dasr(corpus, work / "dasr", settings, "--nj", str(kaldi.jobs), "--device", "cpu")
    train, test = (read_utterances(work / "dasr/data/manifests", name) for name in ("train", "test"))
    speakers = sorted({utterance.speaker for utterance in train})
    random.Random(seed).shuffle(speakers)
    kaldi.write_set("train", train, {speaker: rank for rank, speaker in enumerate(speakers)})
    kaldi.write_set("test", test)
    kaldi.prepare_lang(corpus / "lexicon.txt", corpus / "lm.arpa")

    # Pairs of (Kaldi, dasr). dasr's features include reading the corpus, and the dev set, which Kaldi does not have.
    times = {"features": (kaldi.features("train", "test").seconds, seconds(results, "01", "02"))}
    errors = {}
    for below, model in zip((None, *MODELS), MODELS, strict=False):
        ours = results["models"][model]
        times[f"{model} training"] = (
            kaldi.train(model, below, leaves, gaussians).seconds,
            seconds(results, STEPS[model]),
        )
        times[f"{model} graph"] = kaldi.graph(model).seconds, seconds(results, f"08_build_graphs.{model}")
        decoding, decoded = kaldi.decode(model)
        times[f"{model} decoding"] = (
            decoding.seconds,
            seconds(results, f"08_decode.{model}") - ours["decode_seconds"]["dev"],
        )
        errors[model] = kaldi.word_error(decoded), ours["scores"]["test"]["words"]["error"]
        click.echo(f"{work.name} {model}: {errors[model]} {list(times.items())[-3:]}", err=True)
    totals = {
        "Audio to tri3": [key for key in times if key.endswith(("features", "training"))],
        "Features; mono and tri1 training, graphs and decoding": [
            k for k in times if k.startswith(("features", "mono", "tri1"))
        ],
    }
    sums = {name: tuple(map(sum, zip(*(times[key] for key in keys), strict=True))) for name, keys in totals.items()}
    compiling = sum(step["compile_seconds"] for step in results["stages"].values())
    return {"seconds": times | sums, "errors": errors, "dasr_megabytes": usage.megabytes, "compiling": compiling}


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
) -> None:
    if cold:
        results, _ = run_dasr(corpus, work / "cold", {}, "--nj", str(nj), env={"NUMBA_CACHE_DIR": str(work / "cache")})
        click.echo(f"First-run compilation: {sum(s['compile_seconds'] for s in results['stages'].values()):.1f} s\n")
    runs = []
    for seed in range(orderings):
        kaldi = Kaldi.create(kaldi_bin, kaldi_s5, work / str(seed) / "kaldi", nj)
        runs.append(compare(corpus, work / str(seed), kaldi, leaves, gaussians, seed))
        write_json(work / "figures.json", runs)

    def means(kind: str) -> dict[str, list[float]]:
        return {
            key: [statistics.fmean(run[kind][key][side] for run in runs) for side in (0, 1)] for key in runs[0][kind]
        }

    click.echo(
        markdown([{"Seconds": key, "Kaldi": a, "dasr": b, "Ratio": a / b} for key, (a, b) in means("seconds").items()])
    )
    click.echo(markdown([{"Word error, %": key, "Kaldi": a, "dasr": b} for key, (a, b) in means("errors").items()]))
    click.echo(f"dasr's peak memory: {max(run['dasr_megabytes'] for run in runs)} MB")
    click.echo(f"Compilation within dasr's times: {sum(run['compiling'] for run in runs):.1f} s")


if __name__ == "__main__":
    main()
