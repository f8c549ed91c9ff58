import os
import shutil
from pathlib import Path

import pytest
from corpora import QUICK, write_small_corpus
from hypothesis import HealthCheck, settings

import dasr

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For pytest-xdist: one process makes the demo, and each file's other tests stay together."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("demo" if "demo" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The work folder of the default run, and its results."""
    work = tmp_path_factory.mktemp("demo")
    return work, dasr.run(work_dir=work, device="cpu")


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A small corpus of Kaldi data directories, and its finished work folder. Tests must not change them."""
    root = tmp_path_factory.mktemp("small")
    write_small_corpus(root / "corpus")
    dasr.run("custom", root / "corpus", root / "work", settings=QUICK, device="cpu")
    return root / "corpus", root / "work"


def peer(variable, installed, what):
    """Where an environment variable, or else .ci/peers, has put a peer."""
    path = Path(os.environ.get(variable) or Path(__file__).parents[1] / ".peers" / installed)
    if not path.exists():
        pytest.skip(f"{what} is not installed: run .ci/peers, or set {variable}")
    return path


@pytest.fixture(scope="session")
def kaldi_bin():
    return peer("KALDI_BIN", "kaldi/bin", "Kaldi")


@pytest.fixture(scope="session")
def k2_python():
    return peer("K2_PYTHON", "k2/bin/python", "k2")


@pytest.fixture
def work(small, tmp_path):
    return shutil.copytree(small[1], tmp_path / "work")


@pytest.fixture
def corpus(small, tmp_path):
    return shutil.copytree(small[0], tmp_path / "corpus")
