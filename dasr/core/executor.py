"""One pool of threads. Results come back in order, so sums do not depend on the number of jobs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain
from operator import call
from typing import TYPE_CHECKING, Any, TypeVar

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


def in_order(futures: Iterable[Any], ahead: int, wait: Callable[[Any], Result]) -> Iterator[Result]:
    """Draws lazily started futures only so far `ahead` of its consumer, which bounds memory."""
    pending = deque[Any]()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) > ahead:
                yield wait(pending.popleft())
        while pending:
            yield wait(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


class Executor:
    """Shows progress bars if it is given a console that is a terminal.

    `device` does the dense maths. `gpu_allowed` says whether other libraries may take a GPU. The methods named `spread`
    are those that a cluster takes over: their functions must change nothing but files.
    """

    def __init__(
        self, jobs: int | None = None, console: "Console | None" = None, device: Device = CPU, gpu_allowed: bool = False
    ) -> None:
        self.device, self.gpu_allowed = device, gpu_allowed
        self.jobs = jobs or available_cores()
        self.console = console
        self._pool = ThreadPoolExecutor(self.jobs)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> Iterator[Result]:
        """As `stream`, with a progress bar if there is a label."""
        return iter(self.progress(self.stream(function, items), len(items), label))

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`function` must not use the executor."""
        with _blas().limit(limits=1):  # the threads are ours: BLAS must not start its own inside each
            yield from in_order((self.start(function, item) for item in items), 3 * self.jobs, Future.result)

    def start(self, function: Callable[[Item], Result], item: Item) -> Future[Result]:
        return self._pool.submit(function, item)

    def spread(self, function: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> Iterator[Result]:
        return self.map(function, items, label)

    def spread_jobs(
        self, jobs_of: Callable[[Item], Sequence[Callable[[], Result]]], groups: Sequence[Item]
    ) -> Iterator[Result]:
        """The results of each group's jobs. A process that takes any of them asks for them all, and can keep what
        they share."""
        return chain.from_iterable(self.map(call, jobs_of(group)) for group in groups)

    def spread_processes(
        self, function: Callable[[Item, int, str], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        """For work that is mostly Python. `function` is also given its number of threads, and its device's name."""
        from joblib import Parallel, delayed

        workers = min(self.jobs, len(items))
        tasks = (delayed(function)(item, self.jobs // workers, self.device.name) for item in items)
        return iter(self.progress(Parallel(workers, return_as="generator")(tasks), len(items), label))

    def progress(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
        if not (label and self.console and self.console.is_terminal):
            return items
        from rich.progress import track

        return track(items, f"    {label}", total=total, console=self.console, transient=True)
