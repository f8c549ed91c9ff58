"""One pool of threads. Results come back in order, so sums do not depend on the number of jobs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from rich.console import Console
from rich.progress import track
from threadpoolctl import ThreadpoolController

from dasr.core.device import CPU, Device

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


class Executor:
    """Shows progress bars if it is given a console that is a terminal."""

    def __init__(self, jobs: int | None = None, console: Console | None = None, device: Device = CPU) -> None:
        self.device = device
        self.jobs = jobs or available_cores()
        self._console = console
        self._pool = ThreadPoolExecutor(self.jobs)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> Iterator[Result]:
        """Runs only a little ahead of its consumer, which bounds memory. `function` must not call `map`."""
        return iter(self.progress(self._run(function, items), len(items), label))

    def progress(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
        if not (label and self._console and self._console.is_terminal):
            return items
        return track(items, f"    {label}", total=total, console=self._console, transient=True)

    def _run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        with _blas().limit(limits=1):  # the threads are ours: BLAS must not start its own inside each
            try:
                for item in items:
                    pending.append(self._pool.submit(function, item))
                    if len(pending) > 3 * self.jobs:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                for future in pending:
                    future.cancel()
