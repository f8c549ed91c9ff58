"""The `dasr` command. Each subcommand imports what it needs when it runs, so that help is quick."""

from dasr.cli.commands import main, run_step

__all__ = ["main", "run_step"]
