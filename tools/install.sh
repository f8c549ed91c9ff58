#!/usr/bin/env bash
# Makes .venv, with the extras named as arguments. Does nothing if they are in place and pyproject.toml is unchanged.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
wanted="$root $(cksum <"$root/pyproject.toml")"

for extra in core "$@"; do
  # The stamp is written last, so an interrupted install runs again.
  [ "$(cat "$venv/installed-$extra" 2>/dev/null)" = "$wanted" ] || missing=1
done
[ -n "${missing:-}" ] || exit 0

if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
  for python in ${PYTHON:-python3 python3.13 python3.12 python3.11} ""; do
    [ -n "$python" ] || { echo "dasr needs Python 3.11 or newer. Install it, or set PYTHON to its path." >&2; exit 1; }
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  "$python" -m venv --clear "$venv"
fi
echo "Installing dasr into $venv. The first time, this takes a few minutes." >&2
extras=$(IFS=,; echo "$*")
"$venv/bin/python" -m pip install --quiet --editable "$root${extras:+[$extras]}" >&2
for extra in core "$@"; do
  echo "$wanted" >"$venv/installed-$extra"
done
