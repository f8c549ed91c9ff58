"""Options of --cmd."""

from pydantic import Field

from dasr.core.options import Options


class ClusterOptions(Options):
    wait_seconds: float = Field(gt=0)
    workers: int = Field(ge=1, le=10_000)
    cores: int = Field(ge=1)
    memory: str
    walltime: str
    queue: str | None
    account: str | None
    interface: str | None
    directives: list[str]
