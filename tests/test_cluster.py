"""Runs on a Dask cluster of worker processes, on loopback."""

import os
import shutil
import signal
import threading
import time

import psutil
import pytest
from corpora import QUICK, outputs
from distributed import Client, LocalCluster

import dasr
from dasr.cluster.connect import connect
from dasr.cluster.executor import with_ranks
from dasr.cluster.slurm import slurm_cluster
from dasr.cluster.worker import take_gpu
from dasr.core.executor import Executor
from dasr.pipeline.recipe import Recipe
from dasr.pipeline.settings import load_config


def options(*settings):
    return load_config(Recipe.find("custom"), settings).cluster


def local_cluster(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


def test_a_run_that_loses_a_worker_gives_a_local_runs_bytes(cluster, small, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        victim = next(iter(client.run(os.getpid).values()))

    def kill():
        while not any(tmp_path.glob(".dasr/partial/08_decode.*/**/words/0*.npz")) and not done.is_set():
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)

    done, killer = threading.Event(), threading.Thread(target=kill)
    killer.start()
    try:
        dasr.run(
            "custom", small[0], tmp_path, stop_stage=9, settings=QUICK, device="cpu", cmd=cluster.scheduler_address
        )
        assert not psutil.pid_exists(victim)
    finally:
        done.set()
        killer.join()
    assert outputs(tmp_path) == {name: content for name, content in outputs(small[1]).items() if "acts" not in name}
    assert not any((tmp_path / ".dasr/cluster").iterdir())


def test_tasks_run_in_the_workers_in_order_and_a_failure_is_shown(cluster, tmp_path):
    def task(number):
        if number == 77:
            raise dasr.UserError("number 77 is bad")
        return number, os.getpid()

    with connect(cluster.scheduler_address, options(), Executor(1), "cpu", tmp_path / "private", tmp_path) as executor:
        numbers, pids = zip(*executor.spread(task, range(70)), strict=True)
        assert numbers == tuple(range(70))
        assert os.getpid() not in pids
        assert list(executor.spread_processes(lambda *given: given, "ab")) == [("a", 1, "cpu"), ("b", 1, "cpu")]
        with pytest.raises(dasr.UserError, match="number 77 is bad"):
            list(executor.spread(task, range(100)))


def test_a_cluster_without_workers_and_a_mistyped_cmd_are_refused(small, tmp_path):
    with local_cluster(0) as empty, pytest.raises(dasr.UserError, match=r"no worker for 0\.2 s"):
        dasr.run("custom", small[0], tmp_path, settings=["cluster.wait_seconds=0.2"], cmd=empty.scheduler_address)
    with pytest.raises(dasr.UserError, match="expected local, slurm"):
        dasr.run("custom", small[0], tmp_path, cmd="slrum")


def test_each_worker_of_a_machine_takes_another_gpu(monkeypatch):
    a, b, c, d = "tcp://one:1", "tcp://one:2", "tcp://two:1", "tcp://one:3"
    assert (ranks := with_ranks({}, [a, b, c])) == {a: 0, b: 1, c: 0}
    assert with_ranks(ranks, [b, c, d]) == {b: 1, c: 0, d: 0}
    for listed, rank, taken in (("4,6", 1, "6"), ("4", 3, "4"), (None, 5, "1")):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed) if listed else monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        take_gpu(rank, lambda: 4)
        assert os.environ["CUDA_VISIBLE_DEVICES"] == taken


def test_slurms_job_script_and_a_scheduler_on_loopback(tmp_path):
    def listening():
        return {one.laddr for one in psutil.Process().net_connections() if one.status == psutil.CONN_LISTEN}

    before = listening()
    with slurm_cluster(options("cluster.queue=short", "cluster.cores=3"), True, tmp_path, tmp_path) as cluster:
        script = cluster.job_script()
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
    for part in (
        "-p short",
        "--cpus-per-task=3",
        "--gres=gpu:1",
        "tls://127.0.0.1:",
        "--nthreads 3",
        "--host 127.0.0.1",
    ):
        assert part in script


def test_other_nodes_need_an_interface_to_be_named(small, tmp_path, monkeypatch):
    for name in ("sinfo", "sbatch"):
        (tmp_path / name).write_text("#!/bin/sh\necho node7\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(dasr.UserError, match=r"--set cluster\.interface=NAME"):
        dasr.run("custom", small[0], tmp_path / "work", cmd="slurm")


@pytest.mark.skipif(not os.environ.get("DASR_TEST_SLURM"), reason="set DASR_TEST_SLURM=1 to submit jobs to this Slurm")
def test_a_run_on_slurm(small, work):
    shutil.rmtree(work / "exp/tri3")
    settings = [*QUICK, "cluster.workers=2", "cluster.cores=1", "cluster.memory=2GB", "cluster.wait_seconds=120"]
    dasr.run("custom", small[0], work, settings=settings, device="cpu", cmd="slurm")
    assert outputs(work) == outputs(small[1])
    assert len(list((work / "log").glob("worker-*.log"))) == 2
