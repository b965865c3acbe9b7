#!/usr/bin/env bash
# Times jobs on data ten times their --memory, beside the same jobs with ample memory. See --help for the options.
set -euo pipefail
# shellcheck source=tests/bench/setup.sh
source "$(dirname "$0")/setup.sh"

exec python "$NH_ROOT/tests/bench/memory.py" --data "$NH_TOOLS/bench-data" "$@"
