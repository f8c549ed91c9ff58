"""How dasr's training and decoding scale with threads, and its training with the amount of speech."""

import filecmp
from pathlib import Path

import click
from process import FOLDER, markdown, run_dasr, seconds
from versus_kaldi import same_sizes

from dasr.core.files import keyed_lines, write_lines

TRAINING = ("02", "04", "05", "06")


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
@click.option("--leaves", default=2000)
@click.option("--gaussians", default=10000)
@click.option("--copies", default=10)
@click.option("--nj", default=2)
def main(corpus: Path, work: Path, leaves: int, gaussians: int, copies: int, nj: int) -> None:
    settings = same_sizes(leaves, gaussians) | {"decode.compare": "[]"}
    repeat(corpus, copies, work / "repeated")
    rows = []
    for name, data, jobs, last in (("one", corpus, 1, 9), ("many", corpus, nj, 9), ("large", work / "repeated", nj, 6)):
        results, usage = run_dasr(data, work / name, settings, "--nj", str(jobs), "--stop-stage", str(last))
        rows.append(
            {"Hours": results["sets"]["train"]["hours"], "Threads": jobs, "Training, s": seconds(results, *TRAINING)}
            | {"Decoding, s": seconds(results, "08_decode.") or "", "Peak, MB": usage.megabytes}
        )
    files = ["model/acoustic.npz", "export/test/words/lat.txt.gz"]
    same = filecmp.cmpfiles(work / "one", work / "many", files, shallow=False)[0] == files
    click.echo(f"{markdown(rows)}\nThe same model and lattices, byte for byte, with 1 and {nj} threads: {same}")


if __name__ == "__main__":
    main()
