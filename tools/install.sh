#!/usr/bin/env bash
# Installs dasr, with the extras named as arguments, unless that is done. Prints the environment's folder.
#
# DASR_VENV   the environment; by default .venv if it exists, or else an activated one, or else a new .venv
# DASR_TORCH  pip's arguments for the torch to install first, such as a build without CUDA
# PYTHON      the interpreter of a new environment
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
active=${VIRTUAL_ENV:-}
[ -n "$active" ] || [ "${CONDA_DEFAULT_ENV:-base}" = base ] || active=${CONDA_PREFIX:-}
[ ! -e "$root/.venv" ] || active=
venv=$(realpath -ms "${DASR_VENV:-${active:-$root/.venv}}")
stamps=$venv/.dasr
wanted="$root $(cksum <"$root/pyproject.toml")"
echo "$venv"
exec >&2

installed() {
  for extra in core "$@"; do
    [ "$(cat "$stamps/$extra" 2>/dev/null)" = "$wanted" ] || return 1
  done
  [ -x "$venv/bin/dasr" ] && [ ! -e "$stamps/unfinished" ]
}
! installed "$@" || exit 0
mkdir -p "$stamps"
exec 9>"$stamps/lock"
flock 9 # another run may be installing
! installed "$@" || exit 0

if [ -e "$stamps/unfinished" ]; then
  # pip would take a package that it was killed in for a whole one. INSTALLER is among the last files that it writes.
  find "$venv"/lib/python*/site-packages -maxdepth 1 -name '*.dist-info' -newer "$stamps/unfinished" \
    ! -exec test -e {}/INSTALLER \; -exec rm -rf {} + 2>/dev/null || true
else
  touch "$stamps/unfinished"
fi

suits() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
if ! "$venv/bin/python" -c '' 2>/dev/null; then
  for python in ${PYTHON:-python3 python3.13 python3.12 python3.11} ""; do
    [ -n "$python" ] || { echo "dasr needs Python 3.11 or newer. Install it, or set PYTHON to its path."; exit 1; }
    ! suits "$python" || break
  done
  find "$venv/bin" -maxdepth 1 -name 'python*' -xtype l -delete 2>/dev/null || true
  "$python" -m venv "$venv"
fi
suits "$venv/bin/python" || { echo "$venv has a Python older than 3.11. Deactivate it, or set DASR_VENV."; exit 1; }
"$venv/bin/python" -m pip --version >/dev/null 2>&1 || "$venv/bin/python" -m ensurepip --default-pip

echo "Installing dasr into $venv. The first time, this takes a few minutes."
# shellcheck disable=SC2086
[ -z "${DASR_TORCH:-}" ] || "$venv/bin/python" -m pip install --quiet $DASR_TORCH
extras=$(IFS=,; echo "$*")
"$venv/bin/python" -m pip install --quiet --editable "$root${extras:+[$extras]}"
"$venv/bin/python" -m compileall -q "$root/dasr" || true # as pip does for what it copies
for extra in core "$@"; do
  echo "$wanted" >"$stamps/$extra"
done
rm "$stamps/unfinished"
