"""Lost coordinators, links and submitters, over TLS. The tests mostly wait, so each runs several cases at once."""

import json
import os
import pty
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PATIENCE_SECONDS, TEST_JOBS, read_parts, wait_until
from proxy import Proxy

ROWS = 30000
# Far more than a pipe and the coordinator hold, in an order and with sums that depend on how the job is split.
GROUPS = (
    f"SELECT id % {ROWS} AS k, sum(1 / (id + 1.5D)), rpad(string(min(id)), 200, 'x') FROM range({20 * ROWS}) GROUP BY k"
)
NUMBERS = "SELECT id FROM range(1000)"
WRITTEN = "id\n" + "".join(f"{n}\n" for n in range(1000))
IMPATIENT = ["--patience", 1]


@pytest.fixture
def proxy(tls_cluster):
    proxies = []

    def start(**options):
        proxies.append(Proxy(tls_cluster.url, **options))
        return proxies[-1]

    yield start
    for each in proxies:
        each.close()


def start_stream(nhctl, **options):
    """Gives a job whose reader has stopped after a line, and that line."""
    job = nhctl.start("sql", "--format", "csv", GROUPS, **options)
    return job, job.stdout.readline()


def finish_stream(nhctl, job, read):
    read += job.stdout.read()
    nhctl.finish(job)
    assert sorted(int(line.partition(",")[0]) for line in read.splitlines()[1:]) == list(range(ROWS))
    return read


def start_write(nhctl, name, **options):
    job = nhctl.start("sql", "--output", name, NUMBERS, **options)
    wait_until(lambda: staging_folders(nhctl, name))
    return job


def staging_folders(nhctl, name):
    return list(nhctl.work.glob(f".{name}.*"))


def count_sockets(daemon):
    count = 0
    for descriptor in Path(f"/proc/{daemon.pid}/fd").iterdir():
        try:
            count += os.readlink(descriptor).startswith("socket:")
        except FileNotFoundError:
            continue
    return count


def count_joins(worker):
    return worker.log.read_text().count("joined")


def test_a_stream_goes_on_after_restarts_whatever_workers_are_left(nhctl, tls_cluster):
    tls_cluster.start(workers=1).start_worker("--threads", 4)
    expected = nhctl("sql", "--format", "csv", GROUPS).stdout
    job, read = start_stream(nhctl)
    tls_cluster.kill(tls_cluster.coordinator)
    tls_cluster.kill(tls_cluster.workers[1])
    tls_cluster.start_coordinator()
    read += job.stdout.read(len(expected) // 2)
    tls_cluster.coordinator.terminate()
    assert tls_cluster.coordinator.wait() == 0
    tls_cluster.start_coordinator()
    assert finish_stream(nhctl, job, read) == expected


def test_a_cancelled_job_stays_so_though_its_submitter_was_not_told(nhctl, tls_cluster, tmp_path):
    options = ["--state", tmp_path / "state"]
    tls_cluster.start(1, options)
    cancelled, _ = start_stream(nhctl)
    other = start_stream(nhctl)
    cancelled.send_signal(signal.SIGSTOP)
    nhctl("cancel", 1)
    tls_cluster.kill(tls_cluster.coordinator)
    tls_cluster.start_coordinator(*options)
    cancelled.send_signal(signal.SIGCONT)
    assert "cancelled job 1 with nhctl cancel" in nhctl.finish(cancelled, 1).stderr
    finish_stream(nhctl, *other)
    jobs = json.loads(nhctl("jobs", "--json").stdout)
    assert [job["state"] for job in jobs] == ["cancelled", "interrupted", "done"]
    assert "it runs job 2 again" in nhctl("logs", jobs[-1]["id"]).stdout


def test_a_lost_shuffle_is_made_again_and_its_job_starts_over_only_if_it_differs(nhctl, tls_cluster):
    workers = tls_cluster.start(workers=3).workers
    for keys in "fixed", "random":
        nhctl.write("deadly", "")
        nhctl("submit", TEST_JOBS / "losses.c", keys)
        assert sorted(map(int, read_parts(nhctl.work / "out").split())) == list(range(1000))
        shutil.rmtree(nhctl.work / "out")
    assert [job["state"] for job in json.loads(nhctl("jobs", "--json").stdout)] == ["done", "failed", "done"]
    assert [worker.poll() for worker in workers].count(-signal.SIGKILL) == 2


def test_waiting_writes_finish_once_or_can_be_interrupted(nhctl, tls_cluster):
    tls_cluster.start(workers=0, coordinator_options=["--patience", 100])
    screen, terminal = pty.openpty()
    finishing, killed = start_write(nhctl, "finishing"), start_write(nhctl, "killed")
    interrupted = start_write(nhctl, "interrupted", stderr=terminal)
    os.close(terminal)
    killed.kill()
    nhctl.finish(killed, -signal.SIGKILL)
    tls_cluster.kill(tls_cluster.coordinator)
    shown = b""
    while b"waiting up to 600 s for it to come back" not in shown:
        shown += os.read(screen, 1000)
    interrupted.send_signal(signal.SIGINT)
    assert interrupted.wait() in (130, -signal.SIGINT)
    interrupted.stdout.close()
    os.close(screen)
    assert "CONNECTION_FAILED" in nhctl("sql", "SELECT 1", status=1).stderr
    tls_cluster.start(workers=1)
    nhctl.finish(finishing)
    assert read_parts(nhctl.work / "finishing") == WRITTEN
    assert [path.name for path in nhctl.work.iterdir()] == ["finishing"]


def test_a_coordinator_that_is_lost_before_its_first_answer_is_waited_for(nhctl, start_cluster):
    # The first job looks for the column beyond the sample, and its recovery must not hide the failure before it.
    query = "SELECT absent FROM 'rows.json'"
    nhctl.write("rows.json", '{"present": 1}\n' * 120000)
    greeting_of_a_server = b"\0SP\0\0\x31\0\0"
    path = nhctl.temporary / "coordinator.sock"
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        job = nhctl.start("sql", "--coordinator", f"ipc://{path}", query)
        with listener.accept()[0] as connection:
            connection.sendall(greeting_of_a_server)
            assert connection.recv(len(greeting_of_a_server) + 1, socket.MSG_WAITALL)
    path.unlink()
    start_cluster()
    assert "UNRESOLVED_COLUMN" in nhctl.finish(job, 1).stderr


def test_a_killed_submitters_staging_folder_is_removed_by_a_worker(nhctl, tls_cluster):
    tls_cluster.start(workers=0, coordinator_options=["--patience", 100])
    job = start_write(nhctl, "out")
    wait_until(lambda: any(claim.stat().st_size for claim in nhctl.temporary.iterdir()))
    job.kill()
    nhctl.finish(job, -signal.SIGKILL)
    tls_cluster.start_worker()
    nhctl("sql", "SELECT 1")
    wait_until(lambda: not list(nhctl.work.iterdir()) and not list(nhctl.temporary.iterdir()))


def test_links_that_are_cut_without_a_sign_are_replaced_and_closed(nhctl, tls_cluster, proxy):
    coordinator = tls_cluster.start(workers=0, coordinator_options=IMPATIENT).coordinator
    sockets_when_alone = count_sockets(coordinator)
    tls_cluster.start_worker()
    # The first of each is cut for a while. The second loses only its main connection, so its heartbeats still arrive.
    worker_links, job_links, lost_link = [proxy(), proxy()], [proxy(), proxy()], proxy()
    stranded, _ = start_stream(nhctl, env={"NH_COORDINATOR": lost_link.url})
    lost_link.cut()
    suspended = start_stream(nhctl)
    suspended[0].send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        giving_up = pool.submit(nhctl.finish, stranded, 1)
        workers = [tls_cluster.start_worker("--coordinator", link.url) for link in worker_links]
        jobs = [start_stream(nhctl, env={"NH_COORDINATOR": link.url}) for link in job_links]
        for whole, half in worker_links, job_links:
            whole.cut()
            half.cut(half.connections[:1])
        finishing = [pool.submit(finish_stream, nhctl, *job) for job in jobs]
        tls_cluster.wait_for(coordinator, "fell silent")
        worker_links[0].mend()
        job_links[0].mend()
        for each in finishing:
            each.result()
        wait_until(lambda: all(count_joins(worker) > 1 for worker in workers))
        wait_until(lambda: count_sockets(coordinator) <= sockets_when_alone + 2 * len(tls_cluster.workers))
        suspended[0].send_signal(signal.SIGCONT)
        finish_stream(nhctl, *suspended)
        assert "did not come back in 6 s" in giving_up.result().stderr


def test_a_message_that_outlasts_the_patience_is_no_death(nhctl, tls_cluster, proxy):
    tls_cluster.start(workers=0, coordinator_options=["--patience", 2])
    worker = tls_cluster.start_worker("--coordinator", proxy(bytes_per_second=250_000).url)
    one_long_row = "SELECT array_join(collect_list(sha2(string(id), 256)), '') AS text FROM range(20000)"
    assert len(nhctl("sql", "--format", "csv", one_long_row).stdout) == len("text\n\n") + 20000 * 64
    assert count_joins(worker) == 1
