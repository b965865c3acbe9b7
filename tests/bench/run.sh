#!/usr/bin/env bash
# Makes seeded data, runs nohassle, DuckDB and Polars in turn, checks that they agree, and prints the figures.
# See --help for the options.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/../../deploy/setup.sh"

install_build_tools
install_packages time
install_conda peers python=3.12 duckdb-cli=1.5 python-duckdb=1.5 polars=1.44 numpy
build "$NH_ROOT/build"
# Installed packages have their bytecode, so ours must be free to keep its own.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPATH=$NH_ROOT/build/python
PATH=$NH_TOOLS/peers/bin:$PATH exec python "$NH_ROOT/tests/bench/bench.py" --data "$NH_TOOLS/bench-data" "$@"
