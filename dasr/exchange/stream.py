"""Bundles of lattices, read lazily and passed through steps in threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.exchange.description import Description
from dasr.exchange.entry import Entry
from dasr.exchange.inputs import Inputs
from dasr.lattice.bundle import Bundle

Result = TypeVar("Result")
PARALLEL_ARCS = 2500  # on smaller lattices, threads lose more by passing the GIL around than their kernels gain
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class Stream:
    inputs: Inputs
    description: Description
    executor: Executor
    steps: tuple[Callable[[Bundle], Bundle], ...]

    def map(self, function: Callable[[Entry], Result]) -> Iterator[Result]:
        """In threads, in order. `function` must not read an archive."""
        return (result for results in self.map_bundles(lambda b: self.each(b, function)) for result in results)

    def map_bundles(self, function: Callable[[Bundle], Result]) -> Iterator[Result]:
        def run(bundle: Bundle) -> Result:
            try:
                for step in self.steps:
                    bundle = step(bundle)
                return function(bundle)
            except UserError as error:
                raise UserError(f"{bundle.file}{error if isinstance(error, _EntryError) else f': {error}'}") from None

        return self.executor.stream(run, self.inputs.bundles(self.description))

    def each(self, bundle: Bundle, function: Callable[[Entry], Result]) -> list[Result]:
        results, small = [], bundle.union.num_arcs < PARALLEL_ARCS * len(bundle.keys)
        with _ONE_AT_A_TIME if small else nullcontext():
            for key, lattice in bundle:
                try:
                    results.append(function(Entry(key, lattice, self.description, bundle.weights)))
                except UserError as error:
                    raise _EntryError(f', utterance "{key}": {error}') from None
        return results


class _EntryError(UserError):
    """Its text goes on from the name of a file."""
