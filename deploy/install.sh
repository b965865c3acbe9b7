#!/usr/bin/env bash
# Installs what is missing, builds, and copies nohassle to a folder: by default /opt/nohassle, where the units look.
set -euo pipefail
# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/setup.sh"

prefix=${1:-/opt/nohassle}
install_build_tools
build "$NH_ROOT/build"
umask 022 # The services run as another user.
copy=(cmake --install "$NH_ROOT/build" --prefix "$prefix")
if mkdir -p "$prefix" 2>/dev/null && [ -w "$prefix" ]; then quietly "${copy[@]}"; else quietly as_root "${copy[@]}"; fi
say "installed in $prefix"
