"""Tables of the figures that finished runs hold."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from process import FOLDER, markdown

from dasr.core.files import read_json
from dasr.pipeline.noisy import noisy_name
from dasr.report.summary import plan_table

SNRS = range(6, 25, 3)


@click.group(help=__doc__)
def main() -> None:
    pass


def act_figures(results: Mapping[str, Any]) -> dict[str, str]:
    acts = results["acts"]
    test = acts["evaluation"]["test"]
    final = test["detectors"]["act"]
    figures = {
        "Test turns": f"{sum(sum(row.values()) for row in final['confusions'].values()):,}",
        "**Final act**": f"**{final['accuracy']:.1f}**",
        "Its 95% interval": "{:.1f} to {:.1f}".format(*final["interval"]),
        "Its macro F1": f"{final['macro_f1']:.1f}",
        "Its calibration error": f"{test['calibration_error']:.3f}",
        "Slot F1": f"{test['slot_f1']:.1f}" if "slot_f1" in test else "",
    }
    ranked = sorted(test["detectors"].items(), key=lambda item: -item[1]["accuracy"])
    return figures | {f"`{name}`": f"{own['accuracy']:.1f}" for name, own in ranked if name != "act"}


@main.command()
@click.option("--run", "runs", type=(str, FOLDER), multiple=True, required=True, metavar="TITLE WORK")
def detectors(runs: list[tuple[str, Path]]) -> None:
    """Each detector on each run's test set."""
    columns = {title: act_figures(read_json(work / "results.json")) for title, work in runs}
    keys = dict.fromkeys(key for own in columns.values() for key in own)
    click.echo(markdown([{"": key} | {title: own.get(key, "") for title, own in columns.items()} for key in keys]))


@main.command()
@click.argument("work", type=FOLDER)
def follower(work: Path) -> None:
    """The follower's acts, from Map Task with acts.folds."""
    rates = read_json(work / "results.json")["acts"]["evaluation"]["folds"]["roles"]["follower"]
    click.echo(markdown([{"Final act": rates.pop("act")} | {f"`{name}`": rate for name, rate in rates.items()}], 1))


@main.command()
@click.argument("work", type=FOLDER)
def emotion(work: Path) -> None:
    """Each classifier, with one speaker left out at a time."""
    figures = read_json(work / "results.json")["emotion"]["evaluation"]["speakers left out"]["classifiers"]
    rows = [
        {"Classifier": f"`{name}`", "Accuracy": own["accuracy"]}
        | {"95% interval": "{:.1f} to {:.1f}".format(*own["interval"]), "Macro F1": own["macro_f1"]}
        for name, own in figures.items()
    ]
    click.echo(markdown(rows, 1))


@main.command()
@click.argument("work", type=FOLDER)
def plan(work: Path) -> None:
    """The shared-plan models, beside the paper's."""
    table = plan_table(read_json(work / "results.json"))
    assert table
    click.echo("\n".join([markdown([dict(zip(table.heading, row, strict=True)) for row in table.rows]), *table.notes]))


@main.command()
@click.argument("work", type=FOLDER)
def acceptance(work: Path) -> None:
    """Per cent of barista's orders accepted, by the level of the noise."""
    rates, rows = read_json(work / "results.json")["acts"]["acceptance"], []
    for name in ("test", "dev"):
        noisy = {str(snr): rates[noisy_name(name, snr)]["accepted"] for snr in SNRS}
        rows.append({"Noise, dB": name, **noisy, "Mean": fmean(noisy.values()), "None": rates[name]["accepted"]})
    click.echo(markdown(rows))


if __name__ == "__main__":
    main()
