"""`dasr chat`."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import dasr
from dasr.cli.options import PATH, Command, jobs_option
from dasr.core.errors import UserError

if TYPE_CHECKING:
    from dasr.pipeline.chat import Chat, Reply


@click.command(cls=Command)
@click.argument("model", type=PATH)
@click.argument("audio", type=PATH, nargs=-1)
@click.option("--microphone", is_flag=True, help="Listen for each turn, until a pause.")
@click.option("--speak/--no-speak", default=None, help="With espeak-ng.  [default: at a terminal, if it is installed]")
@click.option(
    "--explain", is_flag=True, help="Show what was heard, its grounding, act and emotion, and why this reply."
)
@click.option("--json", "as_json", is_flag=True, help="Print all that as a JSON line for each turn.")
@jobs_option
def chat(
    model: Path,
    audio: tuple[Path, ...],
    microphone: bool,
    speak: bool | None,
    explain: bool,
    as_json: bool,
    nj: int | None,
) -> None:
    """Hold a dialogue. Its turns are the AUDIO files, or else lines of text or of audio files' names."""
    if speak and not shutil.which("espeak-ng"):
        raise UserError("--speak needs espeak-ng. Install it, for example with: apt install espeak-ng")
    aloud = bool(sys.stdout.isatty() and shutil.which("espeak-ng")) if speak is None else speak
    dialogue = dasr.Chat(model, nj)

    def tell(text: str) -> None:
        if not as_json:
            click.echo(f"System: {text}")
        if aloud:
            subprocess.run(["espeak-ng", "--stdin"], input=text.encode(), stderr=subprocess.DEVNULL)

    if microphone or audio:
        dialogue.prepare_to_listen()
    tell(dialogue.welcome)
    for reply in _listened(dialogue) if microphone else map(dialogue.play, audio) if audio else _typed(dialogue):
        if as_json:
            click.echo(json.dumps(asdict(reply), ensure_ascii=False))
        elif explain:
            click.echo("\n".join(f"  {name + ':':11}{text}" for name, text in _explained(reply).items() if text))
        tell(reply.text)
        if reply.ended:
            break


def _typed(dialogue: "Chat") -> Iterator["Reply"]:
    from dasr.core.files import decoded_lines
    from dasr.corpus.audio import AUDIO_SUFFIXES

    lines = decoded_lines(sys.stdin.buffer, "stdin")
    while True:
        click.echo("You: " * sys.stdin.isatty(), nl=False, err=True)
        if (line := next(lines, None)) is None:
            return
        try:
            yield dialogue.play(line[1]) if line[1].lower().endswith(AUDIO_SUFFIXES) else dialogue.say(line[1])
        except UserError as error:
            click.echo(f"Error: {error}", err=True)


def _listened(dialogue: "Chat") -> Iterator["Reply"]:
    from dasr.corpus.microphone import record_turn
    from dasr.pipeline.chat import LONGEST_SECONDS, RATE

    while True:
        click.echo("Listening...", err=True)
        yield dialogue.hear(record_turn(RATE, LONGEST_SECONDS))


def _explained(reply: "Reply") -> dict[str, str | None]:
    return {
        "heard": reply.heard or "nothing",
        "grounding": ", ".join(f"{word} ({level})" for word, level in reply.grounding),
        "act": reply.act + ", after a misunderstanding" * reply.misunderstanding,
        "emotion": reply.emotion or "not heard",
        "belief": ", ".join(f"{slot} {value} ({p:.2f})" for slot, (value, p) in reply.belief.items()),
        "why": reply.reason,
        "Q": ", ".join(f"{action} {value:.1f}" for action, value in reply.values.items()),
    }
