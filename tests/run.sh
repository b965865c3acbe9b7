#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test, on the optimised build and under ASan and UBSan.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/../deploy/setup.sh"
cd "$NH_ROOT"

install_build_tools
install_packages libcmocka-dev python3-pytest python3-pytest-xdist

run_tests() {
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --timeout 300 --no-tests=error
    # Debian's interpreter is the one that has the packages above.
    NH_BUILD=$1 /usr/bin/python3 -m pytest -q -n "$(nproc)" tests/e2e
}

build build -DNH_TESTS=ON
run_tests build
build build-asan -DNH_TESTS=ON -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_C_FLAGS_DEBUG=-O1 -g1" -DNH_SANITIZE=address,undefined
run_tests build-asan
