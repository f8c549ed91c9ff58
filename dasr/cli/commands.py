"""Subcommands and their options."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

import dasr
from dasr.core.errors import UserError


class _Command(click.Command):
    """Shows a user's mistake, or the system's refusal, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from error


PATH = click.Path(path_type=Path)
STAGE = click.IntRange(0, 12)
jobs_option = click.option("--nj", type=click.IntRange(1, 1024), metavar="N", help="Threads.  [default: all cores]")
DEVICE = click.Choice(["auto", "cpu", "cuda"])
device_option = partial(click.option, "--device", type=DEVICE, show_default=True, help="For dense maths.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(dasr.__version__, prog_name="dasr")
def main() -> None:
    """Speech to word and phone lattices to dialogue acts."""


main.command_class = _Command


@main.command()
@click.option("--recipe", default="demo", show_default=True, metavar="NAME|DIR", help="A recipe's name or folder.")
@click.option("--corpus-dir", type=PATH, metavar="DIR", help="The corpus. The work folder remembers it.")
@click.option("--work-dir", type=PATH, metavar="DIR", help="Where everything is written.  [default: work/RECIPE]")
@click.option("--stage", type=STAGE, metavar="N", help="Redo this stage and the later ones.")
@click.option("--stop-stage", type=STAGE, default=12, metavar="N", help="The last stage to run.")
@jobs_option
@device_option(default="auto")
@click.option("--cmd", type=click.Choice(["local"]), default="local", expose_value=False, help="Where jobs run.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change an option of conf/defaults.yaml.")
@click.pass_obj
def run(only: str | None, /, **options: Any) -> None:
    """Run a recipe's stages that are missing or stale."""
    from dasr.pipeline.results import summary

    if table := summary(dasr.run(only=only, **options)):
        click.echo(table)


def run_step(script: str) -> None:
    """Runs one step's script alone, with the options of `dasr run`."""
    description = sys.modules["__main__"].__doc__
    params = [param for param in run.params if param.name not in ("stage", "stop_stage")]
    _Command(Path(script).name, callback=run.callback, params=params, help=description).main(obj=Path(script).name)


@main.command()
@click.argument("model", type=PATH)
@click.argument("audio", type=PATH, nargs=-1, required=True)
@click.option("--same-speaker", is_flag=True, help="The files are one speaker's, so normalise and adapt on all.")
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
@click.argument("data", type=PATH)
@click.argument("out", type=PATH)
@click.option("--allow-commands", is_flag=True, help="Run the shell commands in wav.scp.")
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
    from dasr.lang.scoring import percent

    e = dasr.score(reference, hypothesis)
    click.echo(
        f"%WER {e.rate:.2f} [ {e.total} / {e.tokens}, {e.insertions} ins, {e.deletions} del, {e.substitutions} sub ]"
    )
    click.echo(f"%SER {percent(e.wrong_utterances, e.utterances):.2f} [ {e.wrong_utterances} / {e.utterances} ]")
