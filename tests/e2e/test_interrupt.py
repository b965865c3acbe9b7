"""Ctrl-C and SIGTERM end nhctl with status 130, whatever it is doing. The fixture checks that nothing is left."""

import os
import signal

import pytest
from harness import TEST_JOBS, wait_until

ENDLESS = "SELECT id % 7 AS k, sum(id % 3) AS n FROM range(1000000000000000) GROUP BY k"
LOCAL = pytest.mark.parametrize("workers", ["", "2"], ids=["embedded", "workers"])


def interrupt(nhctl, process, number=signal.SIGINT):
    process.send_signal(number)
    assert nhctl.finish(process, status=130).stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_during_a_write(anywhere, number):
    process = anywhere.start("sql", "--output", "out", ENDLESS)
    wait_until(lambda: list(anywhere.work.iterdir()))
    interrupt(anywhere, process, number)
    assert not list(anywhere.work.iterdir())
    assert anywhere("sql", "--format", "csv", "SELECT count(*) AS n FROM range(5)").stdout == "n\n5\n"


def test_of_the_whole_process_group(nhctl):
    process = nhctl.start("sql", "--workers", 2, "--output", "out", ENDLESS, start_new_session=True)
    wait_until(lambda: list(nhctl.work.iterdir()))
    os.killpg(process.pid, signal.SIGINT)
    assert nhctl.finish(process, status=130).stderr == ""
    assert not list(nhctl.work.iterdir())


@LOCAL
def test_while_blocked_on_a_pipe(nhctl, workers):
    process = nhctl.start("sql", "--format", "csv", "SELECT * FROM range(1000000000)", env={"NH_WORKERS": workers})
    assert process.stdout.readline() == "id\n"
    process.send_signal(signal.SIGINT)
    wait_until(lambda: process.poll() is not None)
    assert nhctl.finish(process, status=130).stderr == ""


@LOCAL
@pytest.mark.parametrize("place", ["main", "function"])
def test_in_the_jobs_own_endless_loop(nhctl, workers, place):
    process = nhctl.start("submit", TEST_JOBS / "stuck.c", place, env={"NH_WORKERS": workers})
    wait_until((nhctl.work / "stuck").exists)
    interrupt(nhctl, process)
    assert [path.name for path in nhctl.work.iterdir()] == ["stuck"]


def test_while_compiling(nhctl, tmp_path):
    """The compiler is held up by a header that is a pipe."""
    os.mkfifo(nhctl.work / "slow.h")
    job = nhctl.write("job.c", '#include "slow.h"\nint main(void) { return 0; }\n')
    process = nhctl.start("submit", job, env={"XDG_CACHE_HOME": tmp_path})
    with open(nhctl.work / "slow.h", "w"):
        interrupt(nhctl, process)
    assert not list((tmp_path / "nohassle").iterdir())
