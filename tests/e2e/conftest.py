"""Fixtures: `nhctl` runs jobs embedded, and `anywhere` repeats a test in each of the three ways to run."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "cluster")

from cluster import Cluster  # noqa: E402
from harness import BUILD, Nhctl, sanitizer_flags, wait_until  # noqa: E402


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def nhctl(request, tmp_path, shared_cache):
    """Afterwards, checks that no process or temporary file is left."""
    work = tmp_path / "work"
    work.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith("NH_")}
    # Short, because a socket's path must be.
    with tempfile.TemporaryDirectory(prefix="nh") as temporary:
        env.update(TMPDIR=temporary, XDG_CACHE_HOME=str(shared_cache), E2E_TEST_FOLDER=str(work))
        env["XDG_STATE_HOME"] = str(tmp_path / "states")
        env["CC"] = " ".join(["cc", *sanitizer_flags()])
        runner = Nhctl(work, Path(temporary), env)
        failures = request.session.testsfailed
        yield runner
        try:
            # The processes of a test that has failed may never end.
            wait_until(lambda: request.session.testsfailed > failures or not runner.processes())
        finally:
            for pid in runner.processes():
                os.kill(pid, signal.SIGKILL)
        assert not list(runner.temporary.iterdir())


@pytest.fixture
def start_cluster(nhctl):
    """Starts a coordinator and two workers, which later commands use."""
    daemons = []

    def start(*worker_options):
        socket = nhctl.temporary / "coordinator.sock"
        url = f"ipc://{socket}"
        daemons.append(nhctl.start("--listen", url, program=BUILD / "bin/nh-coordinator", cwd="/"))
        wait_until(socket.exists)
        for _ in range(2):
            options = ["--coordinator", url, "--threads", 1, *worker_options]
            daemons.append(nhctl.start(*options, program=BUILD / "bin/nh-worker", cwd="/"))
        nhctl.env["NH_COORDINATOR"] = url
        # The daemons catch signals by the time that they can run this.
        nhctl("sql", "SELECT count(*) FROM range(10)")

    yield start
    for daemon in reversed(daemons):
        daemon.terminate()
        _, errors = daemon.communicate()
        assert daemon.returncode in (0, -signal.SIGTERM), errors


@pytest.fixture(scope="session")
def credentials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credentials")
    subprocess.run([BUILD / "bin/nhctl", "cluster", "init", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def tls_cluster(nhctl, credentials, tmp_path):
    """Nothing runs until the test calls `start`, or starts the daemons one by one."""
    cluster = Cluster(nhctl, credentials, tmp_path)
    yield cluster
    cluster.stop()


@pytest.fixture(params=["embedded", "workers", "cluster"])
def deploy(request, nhctl, start_cluster):
    """Makes `nhctl` run jobs in one of the three ways, with a memory limit if one is given."""

    def configure(memory=None):
        if request.param == "cluster":
            start_cluster(*(["--memory", memory] if memory else []))
        elif memory:
            nhctl.env["NH_MEMORY"] = memory
        if request.param == "workers":
            nhctl.env["NH_WORKERS"] = "2"
        return nhctl

    return configure


@pytest.fixture
def anywhere(deploy):
    return deploy()
