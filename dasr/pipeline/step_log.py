"""A step's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class _File(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is for the step to report."""


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Everything is added to the file, and warnings are shown as well."""
    path.parent.mkdir(exist_ok=True)
    file, screen = _File(path, encoding="utf-8"), logging.StreamHandler()
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    screen.setFormatter(logging.Formatter("     Warning: %(message)s"))
    screen.addFilter(lambda record: record.levelno == logging.WARNING)
    logger = logging.getLogger("dasr")
    before = logger.handlers, logger.level, logger.propagate
    logger.handlers, logger.propagate = [file, screen], False
    logger.setLevel(logging.INFO)
    try:
        yield
    except Exception:
        logger.exception("The step failed.")
        raise
    finally:
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)
        with suppress(OSError):
            file.close()
