"""On worker processes, a job's C functions run in executors, and what goes wrong in them stays there."""

import os
import signal
from pathlib import Path

import pytest
from harness import JOBS, TEST_JOBS, read_parts, wait_until, word_counts

MISBEHAVE = TEST_JOBS / "misbehave.c"
IN_FUNCTION = 'in function "misbehave": executor process'
CRASHES = {
    "segfault": (IN_FUNCTION, "signal 11"),
    "abort": (IN_FUNCTION, "signal 6"),
    "exit": (IN_FUNCTION, "exited with status 0"),
    "overflow": (IN_FUNCTION, "signal 11"),
    "kill": (IN_FUNCTION, "signal 9", "memory"),
    "reducer": ('in function "overflow"', "signal 11"),
    "constructor": ("in a constructor", "signal 6"),
    "destructor": ("in a destructor", "signal 6"),
    "scribble": ("something else wrote",),
}


def named(nhctl, name):
    def has_name(pid):
        try:
            return Path(f"/proc/{pid}/comm").read_text().strip() == name
        except OSError:
            return False

    return sorted(filter(has_name, nhctl.processes()))


def descriptors(pid):
    found = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            found[int(link.name)] = os.readlink(link)
        except FileNotFoundError:
            continue
    return found


def hold(nhctl, **options):
    """Starts a job whose function has forked, and waits until the file "release" is there."""
    job = nhctl.start("submit", MISBEHAVE, "hold", **options)
    wait_until(lambda: (nhctl.work / "holding").exists() or job.poll() is not None)
    assert len(named(nhctl, "nh-executor")) == 2
    return job


@pytest.fixture
def cluster(nhctl, start_cluster):
    # Or the sanitizer would turn the signal into an exit status.
    nhctl.env["ASAN_OPTIONS"] = nhctl.env.get("ASAN_OPTIONS", "") + ":handle_segv=0"
    start_cluster()
    return nhctl


def test_crashes_fail_only_their_job(cluster):
    workers = named(cluster, "nh-worker")
    healthy = hold(cluster)
    # It has the same code as the job that has just set a global, and finds that unset.
    assert cluster("submit", MISBEHAVE, "well").stdout == "10\n"
    for how, reasons in CRASHES.items():
        message = cluster.fails("submit", MISBEHAVE, how)
        assert all(reason in message for reason in reasons), (how, message)
    cluster.write("release", "")
    assert cluster.finish(healthy).stdout == "10\n"
    assert named(cluster, "nh-worker") == workers
    wait_until(lambda: not named(cluster, "nh-executor"))


def test_crashes_leave_no_descriptor(cluster):
    def count():
        return sum(len(descriptors(pid)) for pid in workers)

    workers = named(cluster, "nh-worker")
    # Each worker may yet connect for its heartbeats, and to its peer.
    most = count() + 3 * len(workers)
    for _ in range(4):
        cluster.fails("submit", MISBEHAVE, "abort")
    wait_until(lambda: count() <= most)


def test_a_task_that_crashes_once_is_run_again(cluster):
    assert cluster("submit", MISBEHAVE, "once").stdout == "10\n"


def test_a_cancel_kills_a_function_that_hangs(cluster):
    workers = named(cluster, "nh-worker")
    job = hold(cluster)
    job.kill()
    cluster.finish(job, -signal.SIGKILL)
    wait_until(lambda: not named(cluster, "nh-executor"))
    assert named(cluster, "nh-worker") == workers


def test_an_executor_has_only_what_it_needs_and_dies_with_its_worker(nhctl):
    with open(os.devnull) as inherited:
        job = hold(nhctl, env={"NH_WORKERS": 1, "PGPASSWORD": "secret"}, pass_fds=[inherited.fileno()])
    executor, core_limit = map(int, (nhctl.work / "surroundings").read_text().split())
    assert core_limit == 0
    assert Path(f"/proc/{executor}/oom_score_adj").read_text() == "1000\n"
    assert b"secret" not in Path(f"/proc/{executor}/environ").read_bytes()
    others = [target for fd, target in descriptors(executor).items() if fd > 3]
    assert others == ["/memfd:nohassle-job (deleted)"]
    os.kill(*named(nhctl, "nh-worker"), signal.SIGKILL)
    wait_until(lambda: not named(nhctl, "nh-executor"))
    nhctl.finish(job, 1)


def test_output_that_outgrows_the_workers_memory_spills_there(nhctl):
    text = "".join(f"word-number-{n % 150_000} again\n" for n in range(200_000))
    options = {"NH_WORKERS": 2, "NH_MEMORY": "4M"}
    nhctl("submit", JOBS / "wordcount_functions.c", nhctl.write("in.txt", text), "out", env=options)
    assert read_parts(nhctl.work / "out") == word_counts(text)
