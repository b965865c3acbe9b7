#!/usr/bin/env bash
# Times nohassle on a throw-away PostgreSQL, beside psql, psycopg and ADBC. See --help for the options.
set -euo pipefail
# shellcheck source=tests/bench/setup.sh
source "$(dirname "$0")/setup.sh"

# conda-forge's ADBC is built for Python 3.10, which is older than nohassle needs.
install_conda warehouse-peers python=3.10 python-duckdb=1.5 polars=1.44 pyarrow psycopg psycopg-c \
    adbc-driver-postgresql importlib_resources
server=$(mktemp -u)
trap '"$NH_ROOT/deploy/postgres.sh" stop "$server"' EXIT
NH_WAREHOUSE=$("$NH_ROOT/deploy/postgres.sh" start "$server")
export NH_WAREHOUSE
python "$NH_ROOT/tests/bench/warehouse.py" --peers "$NH_TOOLS/warehouse-peers/bin/python" "$@"
