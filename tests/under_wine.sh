#!/usr/bin/env bash
# Runs tests with CPython for Windows under Wine. It needs wine and micromamba on PATH, on x86-64 Linux.
# Arguments go to pytest, in place of the usual selection.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/.venv/windows

for program in wine micromamba; do
  command -v "$program" >/dev/null || { echo "$program is not on PATH. Install it first." >&2; exit 2; }
done

if ! cmp -s constraints.txt "$home/constraints.txt"; then
  rm -rf "$home/python"
  micromamba create --yes --quiet --prefix "$home/python" --platform win-64 --channel conda-forge python=3.13
  # pip judges a package's conditions by the system that it runs on, so what only Windows needs is named.
  .venv/bin/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
    .venv/bin/python -m pip install --quiet --no-compile --target "$home/python/Lib/site-packages" \
      --platform win_amd64 --python-version 3.13 --only-binary :all: --constraint constraints.txt \
      --requirement /dev/stdin colorama tzdata hypothesis pytest pytest-xdist
  cp constraints.txt "$home/constraints.txt"
fi
# Wine 8 lacks two functions that Python calls where it finds them, and can do without.
echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$home/python/Lib/site-packages/wine.pth"
rm -f "$home/python/DLLs/_wmi.pyd"
printf 'Z:%s/generator\n' "$PWD" >"$home/python/Lib/site-packages/ledgerpress.pth"

export WINEPREFIX="$home/wine" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml=;ucrtbase=n,b"
export WINEPATH="Z:$home/python;Z:$home/python/Library/bin"
# Wine has no git and no browser, so the selection is what needs neither, less the slow simulation of imports.
[ $# -gt 0 ] ||
  set -- tests/test_windows.py tests/test_api.py tests/append tests/leaks/test_published_text.py -k "not no_sequence_of_imports"
# Python under Wine cannot start with its output sent to a file, so that goes through a pipe.
wine "$home/python/python.exe" -m pytest -p no:cacheprovider "$@" </dev/null 2>&1 | cat
