"""One pool of threads. Results come back in order, so sums do not depend on the number of jobs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from threadpoolctl import ThreadpoolController

from dasr.core.device import CPU, Device

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


class Executor:
    """Shows progress bars if it is given a console that is a terminal.

    `device` does the dense maths. `gpu_allowed` says whether other libraries may take a GPU.
    """

    def __init__(
        self, jobs: int | None = None, console: "Console | None" = None, device: Device = CPU, gpu_allowed: bool = False
    ) -> None:
        self.device, self.gpu_allowed = device, gpu_allowed
        self.jobs = jobs or available_cores()
        self._console = console
        self._pool = ThreadPoolExecutor(self.jobs)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> Iterator[Result]:
        """As `stream`, with a progress bar if there is a label."""
        return iter(self.progress(self.stream(function, items), len(items), label))

    def start(self, function: Callable[[Item], Result], item: Item) -> Future[Result]:
        return self._pool.submit(function, item)

    def progress(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
        if not (label and self._console and self._console.is_terminal):
            return items
        from rich.progress import track

        return track(items, f"    {label}", total=total, console=self._console, transient=True)

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Runs only a little ahead of its consumer, which bounds memory. `function` must not use the executor."""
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
