#!/usr/bin/env bash
# Runs a recipe, installing dasr on first use. See ./run.sh --help.
set -euo pipefail
root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
extra=
[[ " $* " != *" --cmd"* || " $* " == *" --cmd"[\ =]"local "* ]] || extra=cluster
venv=$("$root/tools/install.sh" $extra)
exec "$venv/bin/dasr" run "$@"
