"""The time and memory that a step takes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from numba.core import event

from dasr.core.memory import release

SAMPLE_SECONDS = 0.02


@contextmanager
def measure() -> Iterator[dict[str, float]]:
    """Fills the dictionary on leaving. `compile_seconds` is the part of `seconds` spent compiling kernels."""
    usage: dict[str, float] = {}
    release()
    process, stop = psutil.Process(), threading.Event()
    peak = process.memory_info().rss

    def sample() -> None:
        nonlocal peak
        while not stop.wait(SAMPLE_SECONDS):
            peak = max(peak, process.memory_info().rss)

    sampler, compiling, start = (
        threading.Thread(target=sample, daemon=True),
        event.TimingListener(),
        time.perf_counter(),
    )
    sampler.start()
    try:
        with event.install_listener("numba:compile", compiling):
            yield usage
    finally:
        stop.set()
        sampler.join()
    usage["seconds"] = round(time.perf_counter() - start, 3)
    usage["compile_seconds"] = round(compiling.duration, 3) if compiling.done else 0.0
    usage["peak_memory_mb"] = round(peak / 2**20)
