"""The `dasr` command. Each subcommand imports what it needs when it runs, so that help is quick."""

import atexit
import gc

from dasr.cli.commands import main, run_step

__all__ = ["launch", "main", "run_step"]


def launch() -> None:
    """As a process of its own. At its usual pace, collecting garbage would take a fifth of a short command."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    main(prog_name="dasr")
