"""Timing whole processes, and running dasr as one."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import psutil

SAMPLE_SECONDS = 0.25
FOLDER = click.Path(path_type=Path, resolve_path=True)


class Usage(NamedTuple):
    seconds: float
    megabytes: int  # the peak of the process and its children together


def timed(command: Sequence[str | Path], log: Path, folder: Path | None = None, env: Mapping[str, str] = {}) -> Usage:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        start, peak, sampled = time.perf_counter(), 0, 0.0
        process = psutil.Popen(
            list(map(str, command)), cwd=folder, env=os.environ | dict(env), stdout=output, stderr=output
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.01)
            if time.perf_counter() - sampled > SAMPLE_SECONDS:
                peak, sampled = max(peak, _memory(process)), time.perf_counter()
    if ended[1]:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(ended[1]), f"see {log}")
    # A child's own record of its peak starts from ours, so it counts only if it is higher.
    recorded = ended[2].ru_maxrss * (ended[2].ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return Usage(round(time.perf_counter() - start, 2), max(peak >> 20, recorded >> 10))


def _memory(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0


def run_dasr(
    corpus: Path, work: Path, settings: Mapping[str, object], *flags: str, env: Mapping[str, str] = {}
) -> tuple[dict[str, Any], Usage]:
    """Runs the custom recipe. Returns its results.json."""
    command: list[str | Path] = [
        sys.executable,
        "-m",
        "dasr",
        "run",
        "--recipe",
        "custom",
        "--corpus-dir",
        corpus,
        "--work-dir",
        work,
    ]
    options = [f"--set={key}={value}" for key, value in settings.items()]
    usage = timed([*command, *flags, *options], work.with_name(f"{work.name}.log"), env=env)
    return json.loads((work / "results.json").read_text()), usage


def seconds(results: Mapping[str, Any], *steps: str) -> float:
    """The time of the steps whose names start so."""
    return round(sum(step["seconds"] for name, step in results["stages"].items() if name.startswith(steps)), 2)


def markdown(rows: Sequence[Mapping[str, object]], decimals: int = 2) -> str:
    cells = [
        [f"{value:.{decimals}f}" if isinstance(value, float) else str(value) for value in row.values()] for row in rows
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in [list(rows[0]), ["---"] * len(rows[0]), *cells]) + "\n"
