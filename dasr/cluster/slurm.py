"""Starting workers as Slurm jobs."""

import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
from dask_jobqueue import SLURMCluster

from dasr.cluster.options import ClusterOptions
from dasr.core.errors import UserError, suggest

LOOPBACK = "127.0.0.1"


def require_slurm(options: ClusterOptions) -> None:
    """The scheduler runs here, and listens beyond this machine only on an interface that the user names."""
    if not (shutil.which("sbatch") and shutil.which("sinfo")):
        raise UserError("--cmd slurm needs Slurm's sbatch and sinfo, which are not on the PATH.")
    interfaces = psutil.net_if_addrs()
    if options.interface and options.interface not in interfaces:
        raise UserError(
            f'cluster.interface: there is no "{options.interface}". {suggest(options.interface, interfaces)}'
        )
    queue = [f"--partition={options.queue}"] if options.queue else []
    done = subprocess.run(["sinfo", "--noheader", "--format=%n", *queue], capture_output=True, text=True)
    if done.returncode or not done.stdout.strip():
        raise UserError(f"Slurm lists no nodes. {done.stderr.strip() or 'Is cluster.queue right?'}")
    here = {"localhost", socket.gethostname().partition(".")[0]}
    if not options.interface and not {node.partition(".")[0] for node in done.stdout.split()} <= here:
        raise UserError(
            "Slurm's nodes are other machines, and dasr listens only on this one unless told. Name the network "
            f"that they share with --set cluster.interface=NAME. This machine has: {', '.join(interfaces)}."
        )


def slurm_cluster(options: ClusterOptions, gpu: bool, private: Path, logs: Path) -> SLURMCluster:
    """With no jobs yet. Connections use TLS, with keys that are made for this run and kept in `private`."""
    address = {"interface": options.interface} if options.interface else {"host": LOOPBACK}
    return SLURMCluster(
        cores=options.cores,
        processes=1,
        memory=options.memory,
        walltime=options.walltime,
        queue=options.queue,
        account=options.account,
        job_name="dasr",
        job_extra_directives=[
            f"--output={shlex.quote(str(logs))}/worker-%j.log",
            *["--gres=gpu:1"] * gpu,
            *options.directives,
        ],
        python=shlex.quote(sys.executable),
        nanny=False,
        # Slurm enforces the memory, and mapped features must not count against it.
        worker_extra_args=[
            "--memory-limit 0",
            "--no-dashboard",
            f"--dashboard-address {LOOPBACK}:0",
            *[f"--host {LOOPBACK}"] * (not options.interface),
        ],
        security=True,
        shared_temp_directory=str(private),
        scheduler_options=address | {"port": 0, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
    )


def start_jobs(cluster: SLURMCluster, count: int) -> None:
    """A job that ends is replaced. One that no node could run is refused first, since it would wait for ever."""
    trial = subprocess.run(["sbatch", "--test-only"], input=cluster.job_script(), capture_output=True, text=True)
    if trial.returncode:
        raise UserError(f"Slurm refuses the workers' job. Check the options under cluster.\n{trial.stderr.strip()}")
    cluster.adapt(minimum_jobs=count, maximum_jobs=count)
