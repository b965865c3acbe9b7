"""No job waits for a worker that is stuck, or for another job that is."""

import json
import signal

from harness import PATIENCE_SECONDS, wait_until

SMALL = "SELECT sum(n) FROM (SELECT count(*) AS n FROM range(0, 123456, 1, 8) GROUP BY id % 1000)"


def stop(job):
    job.terminate()
    job.communicate()


def test_a_second_attempt_overtakes_a_frozen_worker(nhctl, tls_cluster):
    tls_cluster.start(coordinator_options=["--patience", 2 * PATIENCE_SECONDS])
    frozen = tls_cluster.workers[0]
    frozen.send_signal(signal.SIGSTOP)
    assert "123456" in nhctl("sql", SMALL).stdout
    frozen.send_signal(signal.SIGCONT)
    tls_cluster.kill(tls_cluster.workers[1])
    assert "123456" in nhctl("sql", SMALL).stdout


def test_a_small_job_passes_one_whose_tasks_never_end(nhctl, tls_cluster):
    tls_cluster.start()
    endless = nhctl.start("sql", f"SELECT count(*) FROM range(0, {10**15}, 1, 4) WHERE hash(id) = id")
    try:
        wait_until(lambda: all(worker["running"] for worker in json.loads(nhctl("workers", "--json").stdout)))
        assert "123456" in nhctl("sql", SMALL).stdout
        assert endless.poll() is None
    finally:
        stop(endless)


def test_a_job_passes_one_whose_unread_output_fills_the_worker(nhctl, tls_cluster):
    tls_cluster.start(workers=1, worker_options=["--memory", "32M"])
    unread = nhctl.start("sql", "--format", "csv", "SELECT id, hash(id) FROM range(1500000) ORDER BY 2")
    try:
        assert unread.stdout.readline() and unread.stdout.readline()
        assert "123456" in nhctl("sql", SMALL).stdout
        assert unread.poll() is None
    finally:
        stop(unread)
