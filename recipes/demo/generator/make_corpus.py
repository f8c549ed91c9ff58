"""Generate the synthetic demo corpus."""

import shutil
import sys
from pathlib import Path

import click
import numpy as np
from corpus_files import remove_unused_audio, write_dialogue, write_tables
from domain import load_domain
from plan import SEED, Dialogue, plan_corpus

from dasr.corpus.synthesis import SLOPES, Samples, add_noise, speak, with_margins

CORPUS = Path(__file__).resolve().parents[1] / "corpus"


def record(dialogue: Dialogue, seed: int) -> list[Samples]:
    """Speak each of the user's turns, with one kind of noise for the whole dialogue."""
    random = np.random.default_rng([seed, *dialogue.name.encode()])
    kind = str(random.choice(list(SLOPES)))
    return [
        add_noise(with_margins(speak(turn.sentence, dialogue.speaker, random), random), kind, random)
        for turn in dialogue.user_turns
    ]


@click.command()
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), default=CORPUS, help="The corpus folder.")
@click.option("--seed", type=click.IntRange(min=0), default=SEED, show_default=True, help="Fixes the text and noise.")
def main(output: Path, seed: int) -> None:
    """Generate the synthetic demo corpus, replacing the recipe's own unless --output is given."""
    if shutil.which("espeak-ng") is None:
        raise click.ClickException("espeak-ng is not on the PATH. Install it, for example with: apt install espeak-ng")
    domain = load_domain()
    rows = []
    with click.progressbar(list(plan_corpus(domain, seed)), label="Speaking", file=sys.stderr) as dialogues:
        for dialogue in dialogues:
            rows += write_dialogue(output, dialogue, record(dialogue, seed))
    write_tables(output, rows, domain.classes)
    remove_unused_audio(output, rows)
    click.echo(f"Wrote {len(rows)} turns to {output}")


if __name__ == "__main__":
    main()
