#!/usr/bin/env bash
# Runs a recipe, installing dasr on first use. See ./run.sh --help.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
"$root/tools/install.sh"
exec "$root/.venv/bin/dasr" run "$@"
