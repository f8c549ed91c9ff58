"""Subcommands and their options."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

import click

import dasr
from dasr.cli.chat import chat
from dasr.cli.lattice import lattice
from dasr.cli.options import PATH, Command, Group, device_option, echo_errors, jobs_option
from dasr.core.errors import UserError

STAGE = click.IntRange(0, 12)
commands_option = click.option("--allow-commands", is_flag=True, help="Run the shell commands in wav.scp.")
speaker_option = click.option("--same-speaker", is_flag=True, help="The files are one speaker's, so adapt on them all.")


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(dasr.__version__, prog_name="dasr")
def main() -> None:
    """Speech to word and phone lattices to dialogue acts."""


main.add_command(chat)
main.add_command(lattice)


@main.command()
@click.option("--recipe", default="demo", show_default=True, metavar="NAME|DIR", help="A recipe's name or folder.")
@click.option("--corpus-dir", type=PATH, metavar="DIR", help="The corpus. The work folder remembers it.")
@click.option("--work-dir", type=PATH, metavar="DIR", help="Where everything is written.  [default: work/RECIPE]")
@click.option("--stage", type=STAGE, metavar="N", help="Redo this stage and the later ones.")
@click.option("--stop-stage", type=STAGE, default=12, metavar="N", help="The last stage to run.")
@jobs_option
@device_option(default="auto")
@click.option(
    "--cmd", default="local", metavar="local|slurm|URL", help="Where jobs run: here, on Slurm, or on a Dask scheduler."
)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change an option of conf/defaults.yaml.")
@click.pass_obj
def run(only: str | None, /, **options: Any) -> None:
    """Run a recipe's stages that are missing or stale."""
    from dasr.report.summary import summary

    if table := summary(dasr.run(only=only, **options)):
        click.echo(table)


def run_step(script: str) -> None:
    """Runs one step's script alone, with the options of `dasr run`."""
    description = sys.modules["__main__"].__doc__
    params = [param for param in run.params if param.name not in ("stage", "stop_stage")]
    Command(Path(script).name, callback=run.callback, params=params, help=description).main(obj=Path(script).name)


@main.command()
@click.argument("model", type=PATH)
@click.argument("audio", type=PATH, nargs=-1, required=True)
@speaker_option
@jobs_option
@device_option(default="cpu")
def recognize(model: Path, audio: tuple[Path, ...], same_speaker: bool, nj: int | None, device: str) -> None:
    """Print words, phones and act of each AUDIO file, as JSON lines."""
    failed = False
    for result in dasr.Model(model, nj, device).stream(audio, same_speaker):
        if isinstance(result, UserError):
            failed = True
            click.echo(f"Error: {result}", err=True)
        else:
            click.echo(json.dumps(result.to_json(), ensure_ascii=False))
    sys.exit(int(failed))


@main.command()
@click.argument("model", type=PATH)
@click.argument("inputs", metavar="DATA|AUDIO...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--out", type=PATH, required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--backend", type=click.Choice(["dasr", "k2"]), default="dasr", show_default=True, help="The search.")
@click.option("--k2-python", type=PATH, metavar="FILE", help="A Python that has k2, if this one does not.")
@speaker_option
@commands_option
@jobs_option
@device_option(default="auto")
def decode(model: Path, inputs: tuple[Path, ...], out: Path, nj: int | None, device: str, **options: Any) -> None:
    """Export lattices and acts for a Kaldi data directory, or for audio files."""
    failed = dasr.decode_audio(dasr.Model(model, nj, device), *inputs, out=out, **options)
    for key, reason in failed.items():
        click.echo(f'Error: "{key}" has an empty lattice: {reason}', err=True)
    click.echo("\n".join(map(str, sorted(out.iterdir()))))
    sys.exit(int(bool(failed)))


@main.command()
@click.argument("model", type=PATH)
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@click.option("--dialogue", is_flag=True, help="Lines of text are one dialogue's turns; an empty line starts another.")
@click.option("--explain", is_flag=True, help="Add the rules, phones and words behind each detector's act.")
@click.option("--threshold", type=click.FloatRange(0, 1), help='Answer "not sure" below this probability.')
@click.option("--acoustic-scale", type=float, help="For lattices that do not state theirs.")
@jobs_option
def classify(model: Path, file: Path, threshold: float | None, nj: int | None, **options: Any) -> None:
    """Print the act and slots of each line of text, N-best list or lattice in FILE, as JSON lines."""
    for row in dasr.Classifier(model, threshold, nj).classify_file(file, **options):
        click.echo(json.dumps(row, ensure_ascii=False))


@main.command()
@click.argument("model", type=PATH)
@click.argument("audio", type=PATH, nargs=-1, required=True)
@device_option(default="cpu")
def emotion(model: Path, audio: tuple[Path, ...], device: str) -> None:
    """Print the emotion of each AUDIO file, as JSON lines."""
    emotions, failed = dasr.Emotions(model, device), False
    for path in audio:
        try:
            click.echo(json.dumps({"id": path.stem, **emotions.of_file(path)._asdict()}, ensure_ascii=False))
        except UserError as error:
            failed = True
            click.echo(f"Error: {error}", err=True)
    sys.exit(int(failed))


@main.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@click.argument("out", type=PATH)
@commands_option
@jobs_option
def align(model: Path, data: Path, out: Path, allow_commands: bool, nj: int | None) -> None:
    """Write word and phone times for the Kaldi data directory DATA."""
    if failed := dasr.align(dasr.Model(model, nj), data, out, allow_commands):
        click.echo(f"Warning: {len(failed)} utterance(s) did not align. See {out / 'failed.txt'}.", err=True)
    click.echo("\n".join(str(out / name) for name in ("words.ctm", "phones.ctm", "textgrids")))


@main.command()
@click.argument("reference", metavar="REF", type=PATH)
@click.argument("hypothesis", metavar="HYP", type=PATH)
def score(reference: Path, hypothesis: Path) -> None:
    """Print the error rates of one Kaldi text file against another."""
    echo_errors(dasr.score(reference, hypothesis))


@main.command()
@click.argument("work_dirs", metavar="WORK WORK...", type=PATH, nargs=-1, required=True)
def compare(work_dirs: tuple[Path, ...]) -> None:
    """Show runs side by side: the options that differ, and whether the results do."""
    click.echo(str(dasr.compare(*work_dirs)))


@main.command("new-recipe")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--step", "steps", multiple=True, metavar="NAME", help="Copy a step to edit, such as 04_train_mono.")
def new_recipe(folder: Path, steps: tuple[str, ...]) -> None:
    """Make a recipe folder to start from."""
    click.echo("\n".join(map(str, dasr.new_recipe(folder, steps))))
    click.echo(f"Run it with: dasr run --recipe {shlex.quote(str(folder.absolute()))} --corpus-dir CORPUS", err=True)
