"""The recipes' error rates at their defaults, and adapting the LibriSpeech task's model to AN4."""

from pathlib import Path

import click
from process import FOLDER, markdown

import dasr

KEYS = {"error": "error", "mbr_error": "with MBR", "oracle_error": "oracle", "depth": "density"}
ADAPTATIONS = {
    "None": "adapt.iterations=0",
    "Unsupervised": "adapt.supervised=false",
    "Supervised": "adapt.supervised=true",
}


@click.command(help=__doc__)
@click.argument("an4", type=FOLDER)
@click.argument("task", type=FOLDER)
@click.argument("work", type=FOLDER)
def main(an4: Path, task: Path, work: Path) -> None:
    rows, ladder = [], ["decode.compare=[mono, tri1, tri2]", "decode.train_utterances=2"]
    for name, recipe, corpus in (("demo", "demo", None), ("an4", "an4", an4), ("librispeech", "custom", task)):
        results = dasr.run(recipe, corpus, work / name, stop_stage=9, settings=ladder if corpus else [])
        for model, figures in results["models"].items():
            scores = figures.get("scores", {}).get("test", {})
            cells = {f"{unit[:-1].title()} {KEYS[key]}": own[key] for unit, own in scores.items() for key in KEYS}
            rows += [{"Corpus": name + ", synthetic" * results["synthetic"], "Model": model} | cells] if cells else []
    click.echo(markdown(rows, 1))
    rows = []
    for name, setting in ADAPTATIONS.items():
        settings = [f"adapt.model={work / 'librispeech/model'}", "decode.units=[words]", setting]
        results = dasr.run("an4", an4, work / "adapted", stop_stage=9, settings=settings)
        error = results["models"]["mllr"]["scores"]["test"]["words"]["error"]
        rows.append({"MLLR on AN4's training speech": name, "Word error": error})
    click.echo(markdown(rows, 1))


if __name__ == "__main__":
    main()
