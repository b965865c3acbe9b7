# shellcheck shell=bash
# Sourced by the benchmarks: builds, and puts the peers on the path.
# shellcheck source=deploy/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/setup.sh"

install_build_tools
install_packages time
install_conda peers python=3.12 duckdb-cli=1.5 python-duckdb=1.5 polars=1.44 numpy pyarrow
build "$NH_ROOT/build"
# Installed packages have their bytecode, so ours must be free to keep its own.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPATH=$NH_ROOT/build/python
export PATH=$NH_TOOLS/peers/bin:$PATH
