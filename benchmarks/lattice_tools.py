"""Times each `dasr lattice` operation beside its Kaldi program, as whole processes, on a large archive.

EXPORT is an export's folder of word lattices, such as export/test/words. The archive is that many copies of them, under
new ids. REF is their references, as Kaldi text, and ARPA a model to rescore with.
"""

import shlex
import sys
import time
from pathlib import Path

import click
from process import FOLDER, markdown, timed

import dasr
from dasr.core.files import keyed_lines, write_lines
from dasr.exchange.kaldi_binary import kaldi_binary
from dasr.lattice.bundle import Bundle


def repeat(export: Path, reference: Path, copies: int, folder: Path) -> None:
    archive = dasr.open_lattices(export)
    entries, texts = list(archive), keyed_lines(reference)
    labels = {token: str(label) for label, token in archive.description.symbols.items()}
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "in.ark").open("wb") as file:
        file.writelines(kaldi_binary(Bundle.of((f"{n:05d}-{e.id}", e.lattice) for e in entries)) for n in range(copies))
    dasr.open_lattices(folder / "in.ark").write(folder / "in.txt.gz")
    rows = [(f"{n:05d}-{entry.id}", texts[entry.id][1].split()) for n in range(copies) for entry in entries]
    write_lines(folder / "ref.txt", (" ".join([key, *words]) for key, words in rows))
    write_lines(
        folder / "ref.int", (" ".join([key, *(labels.get(w, str(len(labels))) for w in words)]) for key, words in rows)
    )
    write_lines(folder / "words.txt", [*archive.description.symbols.lines(), f"#0 {len(labels)}"])


def operations(export: str, arpa: str, scale: str) -> dict[str, tuple[str, str]]:
    """Kaldi's command and ours. Kaldi's grammars are compiled beforehand, and we read the ARPA files."""
    rescore = "lattice-lmrescore --lm-scale=-1 ark:in.ark old.fst ark:- | lattice-lmrescore ark:- new.fst ark:-"
    return {
        "convert: binary to binary": ("lattice-copy ark:in.ark ark:-", "convert in.ark"),
        "convert: binary to text": ("lattice-copy ark:in.ark ark,t:-", "convert in.ark --to kaldi"),
        "convert: gzipped text to binary": (
            "lattice-copy 'ark:gunzip -c in.txt.gz|' ark:-",
            "convert in.txt.gz --to kaldi-binary",
        ),
        "convert: to OpenFst": (
            f"lattice-to-fst {scale} --lm-scale=1 --rm-eps=false ark:in.ark ark,t:-",
            "convert in.ark --to openfst",
        ),
        "convert: to posteriors": (
            f"lattice-arc-post {scale} {export}/transitions.mdl ark:in.ark -",
            "convert in.ark --to posteriors",
        ),
        "info": ("lattice-depth ark:in.ark ark,t:-", "info in.ark"),
        "prune": (f"lattice-prune {scale} --beam=4 ark:in.ark ark:-", "prune in.ark --beam 4"),
        "best": (f"lattice-best-path {scale} ark:in.ark ark,t:-", "best in.ark"),
        "best --mbr": (f"lattice-mbr-decode {scale} ark:in.ark ark,t:-", "best in.ark --mbr"),
        "best --to ctm": (f"lattice-to-ctm-conf {scale} --decode-mbr=false ark:in.ark -", "best in.ark --to ctm"),
        "confusion": (f"lattice-mbr-decode {scale} ark:in.ark ark:/dev/null '' ark,t:-", "confusion in.ark"),
        "nbest": (f"lattice-to-nbest {scale} --n=10 ark:in.ark ark:-", "nbest in.ark"),
        "oracle": ("lattice-oracle ark:in.ark ark:ref.int ark,t:-", "oracle in.ark --ref ref.txt"),
        "rescore": (rescore, f"rescore in.ark --lm {arpa}"),
    }


@click.command(help=__doc__)
@click.argument("export", type=FOLDER)
@click.argument("reference", metavar="REF", type=FOLDER)
@click.argument("arpa", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--kaldi-bin", type=FOLDER, required=True, help="The folder of Kaldi's programs.")
@click.option("--copies", default=100)
@click.option("--fewer", default=10, help="Copies for nbest, oracle and rescore, where Kaldi is slowest.")
@click.option("--only", default="", help="Just the operations whose names hold this.")
def main(
    export: Path, reference: Path, arpa: Path, work: Path, kaldi_bin: Path, copies: int, fewer: int, only: str
) -> None:
    def run(command: str, count: int) -> tuple[float, int]:
        script = f"PATH={shlex.quote(str(kaldi_bin))}:$PATH; ({command}) >/dev/null"
        return timed(["bash", "-eo", "pipefail", "-c", script], work / "last.log", work / str(count))

    for count in (1, fewer, copies):
        repeat(export, reference, count, work / str(count))
    like, new = shlex.quote(str(export)), shlex.quote(str(arpa))
    for name, model in (("old", f"{like}/lm.arpa.gz"), ("new", new)):
        grammar = "arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt - | fstproject --project_type=output"
        run(f"gunzip -cf {model} | {grammar} | fstarcsort >{name}.fst", fewer)
    archive, rows = dasr.open_lattices(export), []
    scale = f"--acoustic-scale={archive.summary()['acoustic_scale']}"
    for name, (theirs, ours) in operations(like, new, scale).items():
        if only in name:
            count = fewer if name in ("nbest", "oracle", "rescore") else copies
            ours = f"{shlex.quote(sys.executable)} -m dasr lattice {ours} --like {like} --insertion-penalty 0"
            run(ours, 1)  # compiles the kernels
            (kaldi, _), (seconds, large), (alone, _) = (run(c, count) for c in (theirs, ours, f"{ours} --nj 1"))
            rows.append(
                {"Operation": name, "Copies": count, "Kaldi, s": kaldi, "dasr, s": seconds, "Ratio": kaldi / seconds}
            )
            rows[-1] |= {"On one thread": kaldi / alone, "MB": large, "MB for one copy": run(ours, 1)[1]}
            click.echo(rows[-1], err=True)
    click.echo(markdown(rows))

    densest, times = max(archive, key=lambda entry: entry.lattice.num_arcs), []
    for _ in range(6):
        start = time.perf_counter()
        found = densest.nbest(1000)
        times.append(time.perf_counter() - start)
    click.echo(f"The {len(found)} best of {densest.lattice.num_arcs} arcs: {1000 * sorted(times)[3]:.1f} ms")


if __name__ == "__main__":
    main()
