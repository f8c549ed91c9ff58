"""From --cmd to an executor."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dask
from distributed import Client

from dasr import __version__
from dasr.cluster import worker
from dasr.cluster.executor import ClusterExecutor
from dasr.cluster.options import ClusterOptions
from dasr.core.errors import UserError, listing
from dasr.core.executor import Executor

CONNECT_SECONDS = 10
SETTINGS = {"distributed.scheduler.http.routes": [], "distributed.admin.tick.limit": "1h"}


@contextmanager
def connect(
    cmd: str, options: ClusterOptions, local: Executor, worker_device: str, private: Path, logs: Path
) -> Iterator[ClusterExecutor]:
    """`cmd` is "slurm", or a scheduler's address. `private` is a folder that the workers share, and is emptied."""
    shutil.rmtree(private, ignore_errors=True)
    private.mkdir(mode=0o700, parents=True)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=private, ignore_cleanup_errors=True)))
        if cmd == "slurm":
            from dasr.cluster.slurm import require_slurm, slurm_cluster, start_jobs

            require_slurm(options)
            logs.mkdir(exist_ok=True)
            cluster = stack.enter_context(slurm_cluster(options, worker_device == "cuda", private, logs))
            client = stack.enter_context(Client(cluster, set_as_default=False))
            start_jobs(cluster, options.workers)
        else:
            try:
                client = stack.enter_context(Client(cmd, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError, RuntimeError, TypeError) as error:
                raise UserError(f"--cmd {cmd}: no Dask scheduler answers there: {error}") from error
        executor = ClusterExecutor(local, client, folder, worker_device, options.wait_seconds)
        executor.threads()
        _check_workers(client, folder)
        try:
            yield executor
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                client.run(worker.forget, on_error="ignore")


def _check_workers(client: Client, folder: Path) -> None:
    def fault(wanted: str, path: str) -> str | None:
        """It is sent whole, since a worker may lack dasr."""
        import importlib.util
        import pathlib

        if not importlib.util.find_spec("dasr"):
            return "dasr is not installed there"
        if (version := importlib.import_module("dasr").__version__) != wanted:
            return f"it has dasr {version}, and this is {wanted}"
        return None if pathlib.Path(path).is_dir() else f"it cannot see {path}"

    found = client.run(fault, __version__, str(folder), on_error="ignore")
    if faults := [f"{address}: {cause}" for address, cause in found.items() if cause]:
        raise UserError(
            f"Workers need this dasr, this user's rights, and the work folder at the same path:\n{listing(faults)}"
        )
