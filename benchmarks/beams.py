"""Word error against decoding time over several beams, and oracle error against lattice depth, for dasr and Kaldi.

WORK is the folder that versus_kaldi.py filled.
"""

import shutil
from pathlib import Path
from typing import Any

import click
from kaldi import Kaldi, archive
from matplotlib.figure import Figure
from process import FOLDER, markdown, run_dasr, seconds

from dasr.core.files import read_json

LATTICE_BEAMS = (2, 3, 4, 5, 6, 7)


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.argument("plot", type=FOLDER)
@click.option("--model", default="tri2", type=click.Choice(["mono", "tri1", "tri2"]))
@click.option("--beams", default="9,11,13")
@click.option("--wider", default=16.0, help="One more beam, for dasr alone.")
@click.option("--nj", default=2)
def main(corpus: Path, work: Path, plot: Path, model: str, beams: str, wider: float, nj: int) -> None:
    kaldi, ours = Kaldi(work / "0/kaldi", nj), work / "beams"
    shutil.copytree(work / "0/dasr", ours, dirs_exist_ok=True)
    settings = read_json(work / "0/settings.json") | {"decode.compare": "[]", "decode.model": model}
    speeds: list[dict[str, Any]] = []
    shared = sorted(map(float, beams.split(",")))
    for beam in [*shared, wider]:
        results, _ = run_dasr(corpus, ours, settings | {"search.words.beam": beam}, "--nj", str(nj), "--stage", "8")
        figures = results["models"][model]
        time = seconds(results, f"08_decode.{model}") - figures["decode_seconds"]["dev"]
        speeds.append(
            {"System": "dasr", "Beam": beam, "Seconds": time, "Error": figures["scores"]["test"]["words"]["error"]}
        )
        if beam not in shared:
            break
        shutil.copytree(ours / "export/test/words", ours / "same_beam", dirs_exist_ok=True)
        usage, decoded = kaldi.decode(model, beam)
        speeds.append({"System": "Kaldi", "Beam": beam, "Seconds": usage.seconds, "Error": kaldi.word_error(decoded)})

    # At the widest beam. Both sides' lattices are word-aligned, and pruned by Kaldi at its decoding scale.
    aligned, exported = kaldi.folder / "aligned", ours / "export/test/words"
    aligned.mkdir(exist_ok=True)
    aligner = f"lattice-align-words data/lang/phones/word_boundary.int exp/{model}/final.mdl"
    kaldi.run("align", f"{aligner} {archive(decoded)} 'ark:|gzip -1 >aligned/lat.1.gz'")
    words = kaldi.folder / "data/lang/words.txt"
    sources = {
        "dasr": (ours / "same_beam", exported / "symbols.txt"),
        f"dasr, beam {wider:g}": (exported, exported / "symbols.txt"),
        "Kaldi": (aligned, words),
        "Kaldi, unaligned": (decoded, words),
    }
    depths: list[dict[str, Any]] = []
    for name, (folder, symbols) in sources.items():
        for width in LATTICE_BEAMS[: None if name.startswith("dasr") else -1]:
            depth, error = kaldi.oracle(
                archive(folder, f"lattice-prune --acoustic-scale=0.0833 --beam={width}"), symbols
            )
            depths.append({"System": name, "Lattice beam": width, "Depth": depth, "Error": error})
    click.echo(markdown(sorted(speeds, key=lambda row: row["System"])))
    click.echo("Oracle error, with depth in brackets, by the lattice beam:\n")
    cells = {(row["System"], row["Lattice beam"]): f"{row['Error']:.1f} ({row['Depth']:.1f})" for row in depths}
    click.echo(
        markdown([{"Lattices": name} | {str(n): cells.get((name, n), "") for n in LATTICE_BEAMS} for name in sources])
    )

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = (
        (speeds, "Seconds", "decoding time, s", "word error, %"),
        (depths, "Depth", "lattice depth", "oracle error, %"),
    )
    for axes, (rows, key, across, up) in zip(figure.subplots(1, 2), panels, strict=True):
        for name in dict.fromkeys(row["System"] for row in rows):
            axes.plot(
                *zip(*((row[key], row["Error"]) for row in rows if row["System"] == name), strict=True),
                "o-",
                label=name,
            )
        axes.set(xscale="log", xlabel=across, ylabel=up)
        axes.legend()
    figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    main()
