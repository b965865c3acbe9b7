#!/usr/bin/env bash
# run.sh [SCALE]: runs the 22 TPC-H queries on nohassle and DuckDB, compares the answers and prints the times.
# The generator and the queries come from the TPC-H library in Trino's package, a 750 MB download.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/../../deploy/setup.sh"
scale=${1:-1}

install_build_tools
install_conda trino trino-server=434
install_conda tpch python=3.12 python-duckdb=1.5
build "$NH_ROOT/build"

plugin=$NH_TOOLS/trino/opt/trino-server/plugin/tpch
data=$NH_TOOLS/bench-data/tpch-$scale
if [ ! -d "$data" ]; then
    say "making the data"
    mkdir -p "$data.unfinished"
    "$NH_TOOLS/trino/bin/java" -cp "$plugin/*" "$NH_ROOT/tests/tpch/Generate.java" "$scale" "$data.unfinished"
    mv "$data.unfinished" "$data"
fi
PYTHONPATH=$NH_ROOT/build/python exec "$NH_TOOLS/tpch/bin/python" "$NH_ROOT/tests/tpch/check.py" \
    "$plugin"/tpch-1.*.jar "$data" "${@:2}"
