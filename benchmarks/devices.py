"""Each step's seconds with several numbers of threads, and with a GPU."""

from pathlib import Path

import click
from process import FOLDER, markdown, run_dasr, seconds

STEPS = {
    "Features": "02",
    "mono": "04",
    "tri1": "05_train_tri1",
    "tri2": "05_train_tri2",
    "tri3": "06",
    "Graphs": "08_build",
    "Decoding": "08_decode.",
    "Scoring": "09",
}


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.argument("setups", nargs=-1, required=True, metavar="DEVICE:THREADS...")
def main(corpus: Path, work: Path, setups: tuple[str, ...]) -> None:
    rows = []
    for setup in setups:
        device, jobs = setup.split(":")
        results, usage = run_dasr(
            corpus,
            work / f"{device}{jobs}",
            {"acts.discovery.when": "never"},
            "--device",
            device,
            "--nj",
            jobs,
            "--stage=0",
        )
        rows.append(
            {"Device": device, "Threads": jobs}
            | {name: seconds(results, prefix) for name, prefix in STEPS.items()}
            | {"Whole run": usage.seconds, "Word error": results["models"]["tri3"]["scores"]["test"]["words"]["error"]}
        )
    click.echo(markdown(rows))


if __name__ == "__main__":
    main()
