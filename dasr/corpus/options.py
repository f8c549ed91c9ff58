"""Options of corpus readers, and of the sets made from what they read."""

from pathlib import Path

from pydantic import Field

from dasr.core.options import Options


class CorpusOptions(Options):
    reader: str
    dir: Path | None
    url: str | None
    parts: list[str] | None
    synthetic: bool
    allow_commands: bool
    respell: dict[str, str]
    held_out: float = Field(gt=0, le=0.4)
    seed: int = Field(ge=0)
