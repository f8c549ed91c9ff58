"""The wheel, and the install script."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Stands in for Python and pip. It is killed in its first install, after making half a package.
PYTHON = """#!/bin/bash
venv=$(dirname "$(dirname "$0")")
[[ "$*" == *"pip install"* ]] || exit 0
echo "$*" >>"$venv/calls"
[ ! -e "$venv/lib/python3/site-packages/half.dist-info" ] || exit 1
if [ ! -e "$venv/killed" ]; then
  sleep 0.05; touch "$venv/killed"; mkdir -p "$venv/lib/python3/site-packages/half.dist-info"; kill -9 $PPID $$
fi
printf '#!/bin/sh\\necho "$PWD $*"' >"$venv/bin/dasr"; chmod +x "$venv/bin/dasr"
"""


def test_the_wheel_has_one_top_level_name_and_runs_from_any_folder_with_no_compiler(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(tmp_path / "site")
    assert {name.partition("/")[0] for name in names if ".dist-info" not in name} == {"dasr"}
    assert "dasr/report/templates/page.js" in names
    assert not [name for name in names if "__pycache__" in name]
    command, env = [sys.executable, "-m", "dasr"], os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PATH": ""}
    said = subprocess.check_output([*command, "run", "--stop-stage=2"], cwd=tmp_path, env=env, stderr=subprocess.STDOUT)
    assert f"{tmp_path}/site/dasr/recipes/demo/corpus" in said.decode()
    subprocess.run([*command, "new-recipe", "mine"], cwd=tmp_path, env=env, check=True)


@pytest.mark.parametrize("activated", [False, True])
def test_an_interrupted_install_repairs_itself_from_another_folder(tmp_path, activated):
    (checkout := tmp_path / "a checkout/tools").mkdir(parents=True)
    for name in ("run.sh", "tools/install.sh", "pyproject.toml"):
        shutil.copy(ROOT / name, checkout.parent / name)
    venv = tmp_path / "mine" if activated else checkout.parent / ".venv"
    (venv / "bin").mkdir(parents=True)
    (venv / "bin/python").write_text(PYTHON)
    (venv / "bin/python").chmod(0o755)
    (older := venv / "lib/python3/site-packages/older.dist-info").mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "DASR_TORCH": "torch==1"} | ({"VIRTUAL_ENV": str(venv)} if activated else {})

    def run():
        return subprocess.run([checkout.parent / "run.sh", "--nj", "1"], cwd=tmp_path, env=env, capture_output=True)

    assert run().returncode
    assert run().stdout.decode() == run().stdout.decode() == f"{tmp_path} run --nj 1\n"
    assert [call.split()[4] for call in (venv / "calls").read_text().splitlines()] == ["torch==1"] * 2 + ["--editable"]
    assert older.exists()
    assert (checkout.parent / ".venv").exists() != activated
