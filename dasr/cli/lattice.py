"""`dasr lattice` and its subcommands."""

import json
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import dasr
from dasr.cli.options import PATH, Command, echo_errors, jobs_option

if TYPE_CHECKING:
    from dasr.exchange.archive import Archive

LATTICES = ["kaldi", "kaldi-binary", "slf", "openfst", "k2", "nbest", "confusion"]
BEST = ["text", "ctm", "words", "textgrid"]
_READING: dict[str, Any] = {
    "format": click.option("--from", "format", type=click.Choice(LATTICES), help="[default: what the content shows]"),
    "like": click.option("--like", type=PATH, metavar="DIR", help="Take symbols, scales and models from this export."),
    "symbols": click.option("--symbols", type=PATH, metavar="FILE", help="The symbol table, such as words.txt."),
    "acoustic_scale": click.option("--acoustic-scale", type=float, help="[default: the file's, or its folder's]"),
    "insertion_penalty": click.option("--insertion-penalty", type=float, help="A cost for each token."),
    "frame_shift": click.option("--frame-shift", type=float, help="In seconds.  [default: the folder's, or 0.01]"),
    "nj": jobs_option,
}
out_option = click.option(
    "-o", "--out", default="-", metavar="OUT", help="A file, or FOLDER/.  [default: standard output]"
)
to_option = click.option("--to", type=click.Choice(LATTICES), help="[default: OUT's suffix, or the input's format]")


@click.group()
def lattice() -> None:
    """Convert, search, rescore and inspect lattices.

    INPUT is an export's folder, a file or folder of lattices, or - for standard input, which is the default.
    """


def subcommand(function: Callable[..., None]) -> click.Command:
    """`function` gets the opened input first."""

    @wraps(function)
    def run(inputs: tuple[Path, ...], **options: Any) -> None:
        if not inputs and sys.stdin.isatty():
            raise click.UsageError("Name an INPUT, or pipe lattices in.")
        function(dasr.open_lattices(*inputs or ["-"], **{name: options.pop(name) for name in _READING}), **options)

    command: click.Command = click.command(cls=Command)(run)
    command.params.append(click.Argument(["inputs"], metavar="[INPUT]...", type=PATH, nargs=-1))
    lattice.add_command(command)
    for option in _READING.values():
        option(command)
    return command


@subcommand
@out_option
@click.option("--to", type=click.Choice([*LATTICES, "posteriors", *BEST]), help="[default: OUT's suffix]")
def convert(archive: "Archive", out: str, to: str | None) -> None:
    """Write lattices in another format."""
    archive.write(out, to)


@subcommand
@out_option
@click.option("--to", type=click.Choice(BEST), help="words is JSON, with times and phones.  [default: text]")
@click.option("--mbr", is_flag=True, help="Take the tokens of least expected error, not the best path's.")
def best(archive: "Archive", out: str, to: str | None, mbr: bool) -> None:
    """Write each lattice's best tokens."""
    by_suffix = {".ctm": "ctm", ".TextGrid": "textgrid", ".jsonl": "words"}
    archive.write(out, to or by_suffix.get(Path(out.removesuffix(".gz")).suffix, "text"), mbr=mbr)


@subcommand
@out_option
@click.option("-n", "--n", "count", default=10, show_default=True, help="Hypotheses in a list.")
def nbest(archive: "Archive", out: str, count: int) -> None:
    """Write the best distinct token sequences, as JSON lines."""
    archive.write(out, "nbest", nbest=count)


@subcommand
@out_option
@to_option
@click.option("--lm", type=PATH, required=True, metavar="ARPA", help="The new model.")
@click.option("--old-lm", metavar="ARPA|none|all", help="What comes out of the graph scores.  [default: the folder's]")
@click.option("--exact", is_flag=True, help="Back off only where the new model lacks the n-gram.")
def rescore(archive: "Archive", out: str, to: str | None, lm: Path, old_lm: str | None, exact: bool) -> None:
    """Replace the language model's scores by another's."""
    archive.rescore(lm, old_lm, exact).write(out, to)


@subcommand
@out_option
@to_option
@click.option("--beam", type=float, required=True, help="In scaled log-likelihood.")
def prune(archive: "Archive", out: str, to: str | None, beam: float) -> None:
    """Keep the paths that are within a beam of the best."""
    archive.prune(beam).write(out, to)


@subcommand
@out_option
def confusion(archive: "Archive", out: str) -> None:
    """Write confusion networks, as JSON lines."""
    archive.write(out, "confusion")


@subcommand
@click.option("--ref", type=PATH, required=True, metavar="FILE", help="The references, as Kaldi text.")
@click.option("-o", "--out", type=PATH, metavar="FILE", help="Write the closest paths too.")
def oracle(archive: "Archive", ref: Path, out: Path | None) -> None:
    """Print the error of the paths closest to the references."""
    echo_errors(archive.oracle(ref, out))


@subcommand
@click.option("-o", "--out", type=PATH, metavar="FILE", help="A .svg, .png, .pdf or .dot.  [default: DOT, printed]")
@click.option("--id", "key", help="The utterance.  [default: the first]")
@click.option("--most-arcs", type=click.IntRange(1, 5000), default=50, show_default=True, help="Beside the best path.")
def draw(archive: "Archive", out: Path | None, key: str | None, most_arcs: int) -> None:
    """Draw one lattice, with Graphviz."""
    from dasr.exchange.drawing import save_drawing

    entry = archive[key] if key else next(iter(archive))
    if out:
        save_drawing(entry.draw(most_arcs), out)
    else:
        click.echo(entry.draw(most_arcs).source, nl=False)


@subcommand
def info(archive: "Archive") -> None:
    """Print sizes and scales as JSON, and verify a folder's checksums."""
    click.echo(json.dumps(archive.summary(), indent=2))
