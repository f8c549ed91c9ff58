#!/usr/bin/env bash
# Installs what the tests need, and runs them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
venv=$(tools/install.sh test)
export OMP_WAIT_POLICY=passive  # or else the two processes' idle threads spin against each other
exec "$venv/bin/python" -m pytest --numprocesses 2 --dist loadgroup "$@"
