"""Choosing between the CPU, a GPU and a cluster."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dasr.acoustic.gmm import Gmms
from dasr.acoustic.transforms import weighted_scatter
from dasr.core.device import CPU, Device, TorchDevice, gpu_absence
from dasr.core.errors import UserError
from dasr.core.executor import Executor
from dasr.features.mfcc import FeatureOptions, Mfcc
from dasr.pipeline.ledger import PRIVATE

if TYPE_CHECKING:
    from rich.console import Console

    from dasr.pipeline.config import Config

LEAST_SPEEDUP = 1.2  # a closer race is noise


@contextmanager
def open_executor(
    config: "Config", jobs: int | None, device: str, cmd: str, root: Path, console: "Console"
) -> Iterator[Executor]:
    """For a run in the work folder `root`. With a cluster, "cuda" is about its workers: there may be no GPU here."""
    own = "cpu" if cmd != "local" and device == "cuda" and gpu_absence() else device
    chosen, reason = choose_device(own, jobs, neural=config.neural.kind is not None)
    local = Executor(jobs, console, chosen, gpu_allowed=device != "cpu")
    console.print(f"{local.jobs} job(s). {reason}")
    if cmd == "local":
        yield local
        return
    try:
        from dasr.cluster.connect import connect
    except ModuleNotFoundError as error:
        raise UserError(f"--cmd {cmd} needs {error.name}. Install dasr with its extra, cluster.") from error
    console.print("Waiting for workers." + " squeue shows their jobs." * (cmd == "slurm"))
    remote = "cuda" if device == "cuda" else "cpu" if chosen.name == "cpu" else "auto"
    with connect(cmd, config.cluster, local, remote, root / PRIVATE / "cluster", root / "log") as executor:
        yield executor


def choose_device(name: str, jobs: int | None, neural: bool = False) -> tuple[Device, str]:
    """The device for "auto", "cpu" or "cuda", and a sentence that says why. A `neural` model needs no trial."""
    if name == "cpu":
        return CPU, "Using the CPU."
    if absence := gpu_absence():
        if name == "cuda":
            raise UserError(f"--device cuda needs a GPU, but {absence}. Use --device cpu.")
        return CPU, f"Using the CPU: {absence}."
    gpu = TorchDevice("cuda")
    if name == "cuda" or neural:
        return gpu, "Using the GPU."
    speedup = trial_seconds(CPU, jobs) / trial_seconds(gpu, jobs)
    reason = f"in a trial the GPU had {speedup:.1f} times the speed of the CPU's threads."
    return (gpu, f"Using the GPU: {reason}") if speedup >= LEAST_SPEEDUP else (CPU, f"Using the CPU: {reason}")


def trial_seconds(device: Device, jobs: int | None) -> float:
    """Features, scores and statistics of seven-second utterances, from every thread at once, transfers included."""
    rng, executor = np.random.default_rng(0), Executor(jobs)
    samples, features = rng.standard_normal(112_000, np.float32), rng.standard_normal((700, 40), np.float32)
    gmms = Gmms(
        np.arange(0, 16_001, 8), np.full(16_000, 1 / 8), rng.standard_normal((16_000, 40)), np.ones((16_000, 40))
    )
    mfcc = Mfcc(FeatureOptions(sample_rate=16000, cepstra=13, mel_bins=23, dither=1, mean_prior_frames=0), device)

    def work(_: int) -> None:
        mfcc(samples)
        gmms.log_likelihoods(features, device)
        weighted_scatter(features, features, device)

    for rounds in (1, 4):  # the first warms up
        start = time.perf_counter()
        list(executor.map(work, range(rounds * executor.jobs)))
    return time.perf_counter() - start
