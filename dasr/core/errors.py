"""Mistakes that a user can correct. The command line shows them without a traceback."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path

MOST_LISTED = 20


class UserError(Exception):
    """Says where the problem is, what it is, and what to do about it."""


def line_error(path: Path | str, line: int, cause: str) -> UserError:
    return UserError(f"{path}, line {line}: {cause}")


def not_a_model(folder: Path | str, fault: str, advice: str) -> UserError:
    """The commonest cause is a work folder, given in place of its model."""
    inner = Path(folder, "model")
    return UserError(f"{folder} {fault}. {f'Did you mean {inner}?' if inner.is_dir() else advice}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    names = sorted(known)
    closest = difflib.get_close_matches(name, names, n=1)
    if closest:
        return f'Did you mean "{closest[0]}"?'
    return f"Choose from: {', '.join(names[:MOST_LISTED])}{', and more' * (len(names) > MOST_LISTED)}."


def listing(problems: Sequence[str], most: int = MOST_LISTED) -> str:
    """One indented line a problem, cut short when there are many."""
    lines = [f"  {problem}" for problem in problems[:most]]
    if len(problems) > most:
        lines.append(f"  and {len(problems) - most} more")
    return "\n".join(lines)
