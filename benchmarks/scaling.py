"""How dasr's time, memory and disk grow with the amount of training speech, at its default model sizes."""

import shutil
from pathlib import Path

import click
from process import FOLDER, markdown, run_dasr, seconds

from dasr.core.files import keyed_lines, write_lines


def repeat(corpus: Path, copies: int, folder: Path) -> None:
    """The training set again and again, under new utterance and speaker ids."""
    for file in ("wav.scp", "text", "utt2spk"):
        table = keyed_lines(corpus / "train" / file)
        lines = (
            f"{n}-{key} {f'{n}-' * (file == 'utt2spk')}{rest}"
            for n in range(copies)
            for key, (_, rest) in table.items()
        )
        write_lines(folder / "train" / file, lines)
    for path in corpus.iterdir():
        if path.name != "train":
            (folder / path.name).symlink_to(path)


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--copies", default=10)
@click.option("--nj", default=2)
def main(corpus: Path, work: Path, copies: int, nj: int) -> None:
    shutil.rmtree(work, ignore_errors=True)
    repeat(corpus, copies, work / "repeated")
    rows = []
    for name, data in (("once", corpus), ("large", work / "repeated")):
        results, usage = run_dasr(data, work / name, {}, f"--nj={nj}", "--stop-stage=6", "--device=cpu")
        disk = sum(path.stat().st_size for path in (work / name).rglob("*") if path.is_file())
        rows.append(
            {"Hours": results["sets"]["train"]["hours"], "Gaussians": results["models"]["tri3"]["gaussians"]}
            | {"Features, s": seconds(results, "02"), "Training, s": seconds(results, "04", "05", "06")}
            | {"Peak, MB": usage.megabytes, "Disk, MB": disk >> 20}
        )
    click.echo(markdown(rows, 0))


if __name__ == "__main__":
    main()
