"""Actions of a session whose coordinator is killed and comes back."""

import os
import random
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from nohassle.sql import Session
from nohassle.sql import functions as F

ROWS = 4000
MANY = 100000


class Supervised:
    """A worker, and a coordinator that is started again whenever it is killed."""

    def __init__(self, programs, folder):
        self.url, self.pid_file = f"ipc://{folder}/socket", folder / "pid"
        self.command = [programs / "nh-coordinator", "--listen", self.url]
        self.is_up, self.start_count = threading.Semaphore(0), 0
        self.thread = threading.Thread(target=self.supervise)
        self.thread.start()
        self.is_up.acquire()
        self.worker = subprocess.Popen([programs / "nh-worker", "--coordinator", self.url, "--threads", "1"])

    def supervise(self):
        while True:
            with subprocess.Popen(self.command, stderr=subprocess.PIPE) as self.coordinator:
                self.coordinator.stderr.readline()
                self.pid_file.write_text(str(self.coordinator.pid))
                self.start_count += 1
                self.is_up.release()
                self.coordinator.stderr.read()
            if self.coordinator.returncode != -signal.SIGKILL:
                return

    def restart(self):
        while self.is_up.acquire(blocking=False):
            pass
        self.coordinator.kill()
        self.is_up.acquire()

    def stop(self):
        self.worker.terminate()
        self.coordinator.terminate()
        self.thread.join()
        assert self.worker.wait() == 0 and self.coordinator.returncode == 0


@pytest.fixture
def cluster(paths):
    with tempfile.TemporaryDirectory(prefix="nh") as folder:
        cluster = Supervised(paths["build"] / "bin", Path(folder))
        yield cluster
        cluster.stop()
        assert os.listdir(folder) == ["pid"]


@pytest.fixture
def spark(cluster, monkeypatch):
    monkeypatch.setenv("NH_SPLIT_BYTES", "2K")
    with Session(coordinator=cluster.url, warehouse=os.environ["NH_TEST_POSTGRES"]) as session:
        yield session


@pytest.fixture
def fickle(spark, cluster, tmp_path):
    """Rows that differ in each run. The first run kills the coordinator, after most of them have been handed over."""
    pid_file, mark = cluster.pid_file, tmp_path / "killed"

    @F.udf("double")
    def draw(number):
        if number == ROWS - 1 and not mark.exists():
            mark.touch()
            os.kill(int(pid_file.read_text()), signal.SIGKILL)
        return random.SystemRandom().random()

    yield spark.range(ROWS).withColumn("drawn", draw("id"))
    assert cluster.start_count == 2


def test_collect_finishes_though_the_rows_change(fickle):
    assert [row.id for row in fickle.collect()] == list(range(ROWS))


def test_a_table_gets_each_row_once_though_the_rows_change(spark, fickle):
    name = f"restarts_{os.getpid()}"
    fickle.write.mode("append").saveAsTable(name)
    try:
        assert sorted(row.id for row in spark.table(name).collect()) == list(range(ROWS))
    finally:
        spark.sql(f"DROP TABLE {name}")


def test_files_get_each_row_once(spark, fickle, tmp_path):
    fickle.write.mode("append").parquet(str(tmp_path / "out"))
    assert [row.id for row in spark.read.parquet(str(tmp_path / "out")).collect()] == list(range(ROWS))
    assert sorted(os.listdir(tmp_path)) == ["killed", "out"]


def test_an_iterator_fails_rather_than_mix_two_runs(fickle, fails):
    seen = []
    with fails("RESULT_CHANGED"):
        seen.extend(row.id for row in fickle.toLocalIterator())
    assert seen == list(range(len(seen)))


def test_open_iterators_and_an_idle_session_go_on(cluster):
    with Session(coordinator=cluster.url) as spark:
        padded = spark.range(MANY).withColumn("padding", F.lit("x" * 40))
        iterators = [padded.toLocalIterator(), padded.rdd.toLocalIterator()]
        assert [next(rows).id for rows in iterators] == [0, 0]
        cluster.restart()
        assert spark.range(10).count() == 10
        for rows in iterators:
            assert [row[0] for row in rows] == list(range(1, MANY))
        cluster.restart()
        spark.range(10).explain()
