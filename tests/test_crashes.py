"""Runs that die, and resume to the bytes of one that did not."""

import json
import multiprocessing
import random
import resource
import signal
import time

from corpora import QUICK, outputs

import dasr

KILLS = 20
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["dasr.pipeline.runner", "dasr.pipeline.act_study", "dasr.acts.network_training"])


def start(corpus, work, most_bytes=resource.RLIM_INFINITY):
    process = PROCESSES.Process(target=run, args=(corpus, work, most_bytes))
    process.start()
    return process


def run(corpus, work, most_bytes):
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, resource.RLIM_INFINITY))
    try:
        dasr.run("custom", corpus, work, settings=QUICK, device="cpu")
    except dasr.UserError as error:
        raise SystemExit(3 if "Make room and run again" in str(error) else 4) from None


def delivered_files_are_whole(work, finished):
    return outputs(work).items() <= outputs(finished).items()


def test_a_run_that_is_killed_at_random_moments(small, tmp_path):
    steps = json.loads((small[1] / "results.json").read_text())["stages"]
    seconds = {name: step["seconds"] - step["compile_seconds"] for name, step in steps.items() if step["seconds"] > 0.1}
    rng, killed = random.Random(0), 0
    for name in sorted(rng.choices(list(seconds), k=KILLS)):
        log, begun, process = tmp_path / f"log/{name}.log", time.monotonic(), start(small[0], tmp_path)
        while process.is_alive() and not log.exists():
            time.sleep(0.002)
            begun = time.monotonic()
        time.sleep(max(begun + rng.uniform(0, min(seconds[name], 2)) - time.monotonic(), 0))
        process.kill()
        process.join()
        killed += process.exitcode == -signal.SIGKILL
        assert delivered_files_are_whole(tmp_path, small[1])
    assert killed >= KILLS - 3  # the last may come too late
    run(small[0], tmp_path, resource.RLIM_INFINITY)
    assert outputs(tmp_path) == outputs(small[1])


def test_a_run_whose_writes_fail(small, tmp_path):
    """A limit on the size of files stands in for a full disk: a write is cut short, and then fails."""
    for most_bytes in (100, 3000, 100_000, 2_000_000):
        (process := start(small[0], tmp_path, most_bytes)).join()
        assert process.exitcode == 3
        assert delivered_files_are_whole(tmp_path, small[1])
    dasr.run("custom", small[0], tmp_path, stop_stage=8, settings=QUICK, device="cpu")
    (process := start(small[0], tmp_path, 20_000)).join()
    assert process.exitcode == 3
    dasr.run("custom", small[0], tmp_path, stop_stage=9, settings=QUICK, device="cpu")
    assert outputs(tmp_path) == {name: content for name, content in outputs(small[1]).items() if "acts" not in name}
