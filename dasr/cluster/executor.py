"""An executor that spreads its work over a Dask cluster. Items and their order are those of a local run."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.comm import get_address_host

from dasr.cluster import worker
from dasr.cluster.outbox import Outbox
from dasr.core.errors import UserError
from dasr.core.executor import Executor, Item, Result, in_order

TASKS = 16  # for each of the workers' threads, that a long list of items is dealt into
MOST_ITEMS = 64  # in a task
PATIENCE = 2.0  # seconds between checks that a worker is left


class ClusterExecutor(Executor):
    """`worker_device` is what --device would be there. It gives up after `wait_seconds` without any worker."""

    def __init__(self, local: Executor, client: Client, folder: Path, worker_device: str, wait_seconds: float) -> None:
        super().__init__(local.jobs, local.console, local.device, local.gpu_allowed)
        self._client, self._outbox, self._ranks = client, Outbox(folder), dict[str, int]()
        self._worker_device, self._wait_seconds = worker_device, wait_seconds

    def spread(self, function: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> Iterator[Result]:
        threads = self.threads()
        size = min(len(items) // (TASKS * len(threads)) + 1, MOST_ITEMS)
        results = self._run(partial(_some_items, function, items, size), -(-len(items) // size), threads)
        return iter(self.progress(chain.from_iterable(results), len(items), label))

    def spread_jobs(
        self, jobs_of: Callable[[Item], Sequence[Callable[[], Result]]], groups: Sequence[Item]
    ) -> Iterator[Result]:
        threads = self.threads()
        parts = -(-len(threads) // max(len(groups), 1))
        results = self._run(partial(_some_jobs, jobs_of, groups, parts), parts * len(groups), threads, placed=True)
        while dealt := list(islice(results, parts)):
            yield from (dealt[number % parts][number // parts] for number in range(sum(map(len, dealt))))

    def spread_processes(
        self, function: Callable[[Item, int, str], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        return self.spread(lambda item: function(item, 1, worker.own_device().name), items, label)

    def threads(self) -> list[str]:
        """Each worker's address, once for each of its threads."""
        deadline = time.monotonic() + self._wait_seconds
        while not (workers := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise UserError(
                    f"The cluster has had no worker for {self._wait_seconds:g} s. Start some, or raise "
                    "cluster.wait_seconds, and run again: the work so far is kept."
                )
            time.sleep(0.1)
        self._ranks = with_ranks(self._ranks, sorted(workers))
        return [address for address in sorted(workers) for _ in range(workers[address])]

    def _run(
        self, task: Callable[[int], list[Any]], tasks: int, threads: list[str], placed: bool = False
    ) -> Iterator[Any]:
        """A `placed` task goes to the same worker at every pass, since that may still hold its data."""
        call = worker.Call(self._outbox.send(task), self._worker_device, self._ranks)

        def submit(number: int) -> Future:
            place = {"workers": [threads[number % len(threads)]], "allow_other_workers": True} if placed else {}
            return self._client.submit(partial(worker.run_task, call), number, pure=False, **place)

        try:
            yield from in_order(map(submit, range(tasks)), 4 * len(threads), self._result)
        finally:
            call.path.unlink(missing_ok=True)

    def _result(self, future: Future) -> Any:
        while True:
            try:
                return self._outbox.receive(future.result(PATIENCE))
            except TimeoutError:
                if future.status == "error":
                    raise
                self.threads()
            except KilledWorker as error:
                raise UserError(f"A task killed several workers, perhaps for want of memory: {error}") from error


def with_ranks(ranks: dict[str, int], addresses: Sequence[str]) -> dict[str, int]:
    """A new worker gets the lowest number that no living one on its machine has."""
    ranks = {address: ranks[address] for address in addresses if address in ranks}
    for address in [address for address in addresses if address not in ranks]:
        taken = {rank for other, rank in ranks.items() if get_address_host(other) == get_address_host(address)}
        ranks[address] = next(rank for rank in count() if rank not in taken)
    return ranks


def _some_items(function: Callable[[Item], Result], items: Sequence[Item], size: int, number: int) -> list[Result]:
    return list(map(function, items[number * size : (number + 1) * size]))


def _some_jobs(
    jobs_of: Callable[[Item], Sequence[Callable[[], Result]]], groups: Sequence[Item], parts: int, number: int
) -> list[Result]:
    """A group's jobs are dealt out in turn, since neighbours cost about the same."""
    return [job() for job in jobs_of(groups[number // parts])[number % parts :: parts]]
