#!/usr/bin/env bash
# Installs what is missing, builds, and runs nhctl with the arguments. With none, counts the words of a sample.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/setup.sh"

install_build_tools
build "$NH_ROOT/build"
nhctl=$NH_ROOT/build/bin/nhctl
[ $# = 0 ] || exec "$nhctl" "$@"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$NH_ROOT"
"$nhctl" submit jobs/wordcount.c jobs/data/sample.txt "$scratch/counts"
say "the most frequent words of jobs/data/sample.txt, from jobs/wordcount.c:"
sed -n 1,10p "$scratch"/counts/part*
