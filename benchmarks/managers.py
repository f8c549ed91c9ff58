"""The dialogue managers' table and their success against word error, from runs with dialogue.compare and a sweep;
and how soon a spoken turn is answered."""

import json
import time
from pathlib import Path

import click
import matplotlib.pyplot as plt
import numpy as np
from process import FOLDER, markdown

import dasr
from dasr.corpus.utterance import read_utterances
from dasr.features.speech import read_samples
from dasr.pipeline.chat import RATE


def latencies(work: Path) -> str:
    chat, seconds = dasr.Chat(work / "model"), []
    chat.prepare_to_listen()
    for utterance in read_utterances(work / "data/manifests", "test")[:100]:
        samples, start = read_samples(utterance, RATE), time.perf_counter()
        chat.hear(samples)
        seconds.append(time.perf_counter() - start)
    return "A spoken turn, in ms: median {:.0f}, 95th percentile {:.0f}, most {:.0f}".format(
        *1000 * np.percentile(seconds, [50, 95, 100])
    )


@click.command(help=__doc__)
@click.argument("works", metavar="WORK...", type=FOLDER, nargs=-1, required=True)
@click.option("--plot", type=click.Path(path_type=Path), default="dialogues.png")
def main(works: tuple[Path, ...], plot: Path) -> None:
    figure, axes = plt.subplots(2, len(works), figsize=(4.5 * len(works), 5.5), sharex="col", squeeze=False)
    for work, column in zip(works, axes.T, strict=True):
        results = json.loads((work / "results.json").read_text())
        rows = [
            {"Manager": name, "Word error": f"{own['word_error']:.1f}"}
            | {"Success": "{:.1f} ({:.1f} to {:.1f})".format(own["success"], *own["success_interval"])}
            | {"Turns": "{:.2f} ({:.2f} to {:.2f})".format(own["turns"], *own["turns_interval"]), "Score": own["score"]}
            for name, own in results["dialogue"]["systems"].items()
        ]
        bank = results["dialogue"]["banks"]["test"]
        facts = (
            f"{bank['goals']} goals; {bank['turns']:,} turns with {bank['word_error']:.1f}% word error before the tilt"
        )
        click.echo(f"`{results['recipe']}`, through {results['dialogue']['source']}: {facts}.\n\n{markdown(rows)}")
        if (work / "model/model.json").exists():
            click.echo(latencies(work))
        for axis, key in zip(column, ("success", "turns"), strict=True):
            for name, levels in results["dialogue"]["sweep"].items():
                axis.plot([own["word_error"] for own in levels], [own[key] for own in levels], "o-", label=name)
            axis.set_ylabel("Success, %" if key == "success" else "Turns")
        column[0].set_title(f"{results['recipe']}, simulated user")
        column[1].set_xlabel("Word error, %")
    axes[0, 0].legend()
    figure.tight_layout()
    figure.savefig(plot, dpi=80)


if __name__ == "__main__":
    main()
