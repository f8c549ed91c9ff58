"""A local run beside one on a Dask cluster with the same cores, and one that loses a worker in mid-training."""

import os
import shutil
import signal
import threading
import time
from pathlib import Path

import click
from distributed import Client, LocalCluster
from process import FOLDER, markdown, run_dasr, seconds

TITLES = {"local": "Threads", "cluster": "Workers", "killed": "Workers, one killed", "local-again": "Threads, again"}
STEPS = {"Features": ["02"], "Training": ["04", "05", "06"], "Decoding": ["08_decode"], "Scoring": ["09"]}


def delivered(work: Path) -> dict[Path, bytes]:
    paths = (path for top in ("export", "model") for path in (work / top).rglob("*") if path.is_file())
    return {path.relative_to(work): path.read_bytes() for path in paths}


def kill_during(log: Path, pid: int) -> None:
    while not (log.exists() and "Iteration 5" in log.read_text()):
        time.sleep(0.1)
    os.kill(pid, signal.SIGKILL)


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--nj", default=2)
def main(corpus: Path, work: Path, nj: int) -> None:
    shutil.rmtree(work, ignore_errors=True)
    flags, runs = ["--stop-stage=9", "--device=cpu", f"--nj={nj}"], {}
    for name in TITLES:
        if name.startswith("local"):
            runs[name] = run_dasr(corpus, work / name, {}, *flags)
            continue
        addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=nj, threads_per_worker=1, **addresses) as own, Client(own) as client:
            if name == "killed":
                victim = work / name / "log/05_train_tri2.log", min(client.run(os.getpid).values())
                threading.Thread(target=kill_during, args=victim, daemon=True).start()
            runs[name] = run_dasr(corpus, work / name, {}, *flags, f"--cmd={own.scheduler_address}")
    local = (runs["local"][1].seconds + runs["local-again"][1].seconds) / 2  # the machine's speed drifts
    rows = [
        {"Seconds": TITLES[name], **{key: seconds(results, *steps) for key, steps in STEPS.items()}}
        | {"Whole run": usage.seconds, "Overhead": "" if "local" in name else f"{usage.seconds / local - 1:.0%}"}
        | {"Same bytes": "yes" if delivered(work / name) == delivered(work / "local") else "no"}
        for name, (results, usage) in runs.items()
    ]
    click.echo(markdown(rows, 1))


if __name__ == "__main__":
    main()
