#!/bin/sh
# Sets up .venv, or the folder that VENV names, and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
venv=${VENV:-$PWD/.venv}
[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check -e ".[test]"
PATH="$venv/bin:$PATH" exec "$venv/bin/python" -m pytest -n auto "$@"
