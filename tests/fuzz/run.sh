#!/usr/bin/env bash
# run.sh [--seconds N] [TARGET...]: runs each libFuzzer target, or those named, under ASan and UBSan.
# Inputs that reached new code, and any that failed, stay in build-fuzz/TARGET.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/../../deploy/setup.sh"
cd "$NH_ROOT"

seconds=600
if [ "${1:-}" = --seconds ]; then
    seconds=$2
    shift 2
fi
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(basename -s .c tests/fuzz/fuzz_*.c | sed 's/^fuzz_//')

install_build_tools
install_packages clang libclang-rt-dev libcmocka-dev
# Unlike GCC, Clang does not define the macro by which our allocators know of ASan.
quietly cmake -S . -B build-fuzz -G Ninja -DCMAKE_PREFIX_PATH="$NH_TOOLS/nng" -DCMAKE_C_COMPILER=clang \
    -DCMAKE_CXX_COMPILER=clang++ -DNH_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
    "-DCMAKE_C_FLAGS_DEBUG=-O1 -g1 -D__SANITIZE_ADDRESS__" -DNH_SANITIZE=fuzzer-no-link,address,undefined
mkdir -p build-fuzz/sql/corpus
awk -v RS= '{ sub(/^[^\n]*\n/, ""); sub(/\n----.*/, ""); file = "build-fuzz/sql/corpus/" NR; print > file; close(file) }' \
    tests/sql/*.test
# Public files have the encodings and old layouts that our writer, which makes the other samples, does not use.
mkdir -p build-fuzz/parquet/corpus
if [ -d ../shared/formats/parquet ]; then
    find ../shared/formats/parquet -name '*.parquet' -size -9k -exec cp -f -t build-fuzz/parquet/corpus {} +
fi

scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
for target in "${targets[@]}"; do
    folder=$NH_ROOT/build-fuzz/$target
    quietly cmake --build build-fuzz --target "fuzz_$target"
    mkdir -p "$folder/corpus"
    # With that variable, a failed assertion aborts, which libFuzzer reports with its input.
    (cd "$scratch" && CMOCKA_TEST_ABORT=1 "$NH_ROOT/build-fuzz/bin/fuzz_$target" -max_total_time="$seconds" -max_len=8192 \
        -len_control=0 -timeout=20 -verbosity=0 -print_funcs=0 \
        -print_final_stats=1 -artifact_prefix="$folder/" "$folder/corpus")
done
