"""What the subcommands share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dasr.core.errors import UserError

if TYPE_CHECKING:
    from dasr.lang.scoring import Errors


class Command(click.Command):
    """Shows a user's mistake, or the system's refusal, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from error


class Group(click.Group):
    command_class = Command


PATH = click.Path(path_type=Path)
jobs_option = click.option("--nj", type=click.IntRange(1, 1024), metavar="N", help="Threads.  [default: all cores]")
DEVICE = click.Choice(["auto", "cpu", "cuda"])
device_option = partial(click.option, "--device", type=DEVICE, show_default=True, help="For dense maths.")


def echo_errors(e: "Errors") -> None:
    """As Kaldi's compute-wer prints them."""
    from dasr.lang.scoring import percent

    click.echo(
        f"%WER {e.rate:.2f} [ {e.total} / {e.tokens}, {e.insertions} ins, {e.deletions} del, {e.substitutions} sub ]"
    )
    click.echo(f"%SER {percent(e.wrong_utterances, e.utterances):.2f} [ {e.wrong_utterances} / {e.utterances} ]")
