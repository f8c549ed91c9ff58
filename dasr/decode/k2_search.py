"""The beam search, done by k2. Its wheels are tied to one build of torch, so it runs in a process of its own."""

import logging
import multiprocessing
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.decode import k2_worker
from dasr.decode.k2_worker import Message
from dasr.lattice.assemble import FINAL, Draft, Fault, assemble
from dasr.lattice.lattice import Lattice
from dasr.search.beam_search import SearchOptions
from dasr.search.graph import Arcs, Graph, without_epsilons

log = logging.getLogger(__name__)

Backend = Literal["dasr", "k2"]


@dataclass(frozen=True, eq=False)
class _K2Graph:
    """A graph with no epsilons, whose final costs are arcs with no id."""

    arcs: Arcs

    @classmethod
    def of(cls, graph: Graph) -> Self:
        arcs, finals = without_epsilons(graph)
        numbers = np.arange(len(finals) + 1, dtype=np.int32)  # k2 starts at state 0, and ends at the highest
        numbers[[0, graph.start]] = graph.start, 0
        ends = np.flatnonzero(np.isfinite(finals))
        none = np.zeros(len(ends), np.int32)
        arcs += Arcs(ends, none + len(finals), none, none - 1, none, finals[ends])
        arcs = arcs._replace(source=numbers[arcs.source], target=numbers[arcs.target])
        return cls(arcs.take(np.argsort(arcs.source, kind="stable")))

    def table(self) -> IntArray:
        arcs = self.arcs
        return np.column_stack([arcs.source, arcs.target, arcs.pdfs, (-arcs.costs).view(np.int32)]).astype(np.int32)

    def lattice(self, states: IntArray, origins: IntArray, scores: FloatArray) -> Lattice | None:
        """From k2's arcs: their states, and the graph's arcs that they follow. None if they hold no whole path."""
        if not len(origins):
            return None
        arcs = self.arcs.take(origins)
        frames, rows = (arcs.ids > 0).astype(np.int32), np.arange(len(origins))
        source, target = np.ascontiguousarray(states[:, 0]), np.where(frames, states[:, 1], FINAL).astype(np.int32)
        # Each row's pdf rides through as its acoustic score, until the states have their times.
        columns = source, target, arcs.words, arcs.pdfs.clip(0).astype(float), -arcs.costs.astype(float), frames
        try:
            lattice = assemble([""], Draft(np.array([0, len(rows)]), np.array([0]), *columns, rows, arcs.ids)).union
        except Fault:
            return None
        times = lattice.times[lattice.source].clip(max=len(scores) - 1)
        return replace(lattice, acoustic=scores[times, lattice.acoustic.astype(int)] * lattice.durations)


class _Worker:
    def __init__(self, python: Path, gpu_allowed: bool, cleanup: ExitStack) -> None:
        self.python, self.graphs = python, set[str]()
        self._log = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._connection, theirs = multiprocessing.Pipe()
        command = [str(python), k2_worker.__file__, str(theirs.fileno()), str(gpu_allowed)]
        with theirs:
            try:
                process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdout=self._log, stderr=self._log)
            except OSError as error:
                raise UserError(f"{python} cannot be run as the Python that has k2: {error.strerror}.") from error
        self._process = process
        for action in (self._connection.close, process.wait, process.kill):
            cleanup.callback(action)
        advice = "Install the k2 build that matches its torch, or name a Python that has one: see docs/lattices.md."
        self.device = self.ask(None, f"k2 does not load in {python}. {advice}")["device"]

    def ask(self, message: Message | None, failure: str = "k2 stopped while decoding.") -> Message:
        try:
            if message:
                k2_worker.send(self._connection, message)
            return k2_worker.receive(self._connection)
        except (EOFError, OSError):
            status = self._process.wait()
            self._log.seek(0)
            lines = [line for line in self._log.read().decode(errors="replace").splitlines() if line[:1].strip()]
            said = "\n  ".join(line for line in lines[-6:] if not line.startswith("Traceback"))
            raise UserError(f"{failure}\n  {said or f'Its status is {status}.'}") from None


class K2Search:
    """One worker for a GPU, or one for each job on the CPU. `figures` counts arcs and fallbacks, by graph."""

    def __init__(self, python: Path | None, executor: Executor, cleanup: ExitStack) -> None:
        first = _Worker(python or Path(sys.executable), executor.gpu_allowed, cleanup)
        others = [_Worker(first.python, False, cleanup) for _ in range((executor.jobs - 1) * (first.device == "cpu"))]
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in (first, *others):
            self._idle.put(worker)
        self._graphs: dict[str, _K2Graph] = {}
        self._lock = threading.Lock()
        self.figures: dict[str, dict[str, int]] = {}
        log.info("k2 runs on the %s.", "GPU" if first.device == "cuda" else "CPU")

    def __call__(
        self, name: str, graph: Graph, scores: Sequence[FloatArray], options: SearchOptions
    ) -> list[Lattice | None]:
        """As `beam_search.search`, for a batch. None where k2 finds no path. A name keeps its first graph."""
        converted, lattices = self._graph(name, graph), list[Lattice | None]([None] * len(scores))
        if heard := [index for index, matrix in enumerate(scores) if len(matrix)]:
            batch = {"name": name, "lengths": np.array([len(scores[index]) for index in heard])} | options.model_dump()
            batch["scores"] = np.concatenate(scores) * np.float32(options.acoustic_scale)
            worker = self._idle.get()
            try:
                if name not in worker.graphs:
                    worker.ask({"name": name, "arcs": converted.table()})
                    worker.graphs.add(name)
                found = worker.ask(batch)
            finally:
                self._idle.put(worker)
            for index, arcs in zip(heard, map(slice, found["offsets"], found["offsets"][1:]), strict=True):
                lattices[index] = converted.lattice(found["states"][arcs], found["origin"][arcs], scores[index])
        with self._lock:
            self.figures[name]["left_empty"] += lattices.count(None)
        return lattices

    def _graph(self, name: str, graph: Graph) -> _K2Graph:
        with self._lock:
            if name not in self._graphs:
                self._graphs[name] = _K2Graph.of(graph)
                sizes = len(graph.arcs), len(self._graphs[name].arcs.ids)
                self.figures[name] = {"arcs": sizes[0], "arcs_without_epsilons": sizes[1], "left_empty": 0}
                log.info("Removing epsilons takes the graph of %s from %d arcs to %d.", name, *sizes)
            return self._graphs[name]


@contextmanager
def open_backend(backend: Backend, python: Path | None, executor: Executor) -> Iterator[K2Search | None]:
    """None stands for our own search."""
    with ExitStack() as cleanup:
        yield K2Search(python, executor, cleanup) if backend == "k2" else None
