#!/usr/bin/env bash
# Runs the unit tests that have threads, and a few jobs with faults, under ThreadSanitizer. Options go to run.sh.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/../../deploy/setup.sh"
cd "$NH_ROOT"

install_build_tools
install_packages libcmocka-dev
unit_tests=(link_local wire_calls worker_spool)
# Optimising would take longer than it saves.
configure build-tsan -DNH_TESTS=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_{C,CXX}_FLAGS_DEBUG="-O0 -g1" -DNH_SANITIZE=thread
quietly cmake --build build-tsan --target nhctl nh-coordinator nh-worker "${unit_tests[@]}"

# Reports go to files, so that those of a process which a test kills count too.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
export TSAN_OPTIONS="suppressions='$NH_ROOT/tests/cluster/races.supp' log_path='$reports/race' atexit_sleep_ms=0"
# GCC 12's ThreadSanitizer cannot start where a new kernel's random addresses fall.
fixed=(setarch --addr-no-randomize)

# The interpreter is not instrumented, so there are no Python jobs.
NH_BUILD=build-tsan "${fixed[@]}" tests/cluster/run.sh --languages sql c --jobs 4 --rows 3000 "$@" &
status=0
"${fixed[@]}" ctest --test-dir build-tsan --parallel "$(nproc)" --output-on-failure --timeout 300 --no-tests=error \
    --tests-regex "^($(IFS='|' && echo "${unit_tests[*]}"))\$" || status=1
wait $! || status=1
if compgen -G "$reports/*" >/dev/null; then
    cat "$reports"/*
    status=1
fi
exit "$status"
