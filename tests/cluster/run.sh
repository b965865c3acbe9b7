#!/usr/bin/env bash
# Runs jobs on three hosts under random faults; --help lists the options. It needs root or sudo.
# NH_BUILD names a finished build to test; without it, build/ is brought up to date.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/../../deploy/setup.sh"
cd "$NH_ROOT"

install_packages iproute2 nftables postgresql-15 python3-psycopg
if [ -z "${NH_BUILD:-}" ]; then
    install_build_tools
    build build
fi

# Every process, link, mount and file of the test is in these namespaces, which end with it even after kill -9.
isolate=(setpriv --pdeathsig KILL unshare --net --mount --ipc --pid --mount-proc --kill-child)
[ "$(id -u)" = 0 ] || isolate=(sudo "${isolate[@]}")
# shellcheck disable=SC2016 # the inner shell expands them
exec "${isolate[@]}" env NH_BUILD="${NH_BUILD:-build}" TSAN_OPTIONS="${TSAN_OPTIONS:-}" PYTHONPATH=tests/e2e \
    PYTHONDONTWRITEBYTECODE=1 sh -ec '
        mount -t tmpfs -o mode=755 test /run
        mount -t tmpfs test /dev/shm
        /usr/bin/python3 -u tests/cluster/main.py "$@"
        exit # The shell stays as the first process, which reaps orphans.
    ' sh "$@"
