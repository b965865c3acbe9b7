"""Workers in private mount namespaces, which hold other files than the submitter's at the same paths."""

import contextlib
import gzip
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import _nohassle
import pytest

from nohassle.sql import Session
from nohassle.sql import functions as F

BUILD = Path(_nohassle.__file__).parents[1]
ROOT = Path(__file__).parents[2]
BOOT_ID = "/proc/sys/kernel/random/boot_id"
ROWS = 200_000
TOTAL = ROWS * (ROWS - 1) // 2
NUMBERS = "k,n\n" + "".join(f"{n % 7},{n}\n" for n in range(ROWS))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Cluster:
    """Where the submitter has `mine`, its workers see `theirs`. Both see `shared`.

    Workers that are `elsewhere` come over TLS, and have the boot id of another machine.
    """

    def __init__(self, folder, elsewhere, patience=60):
        self.mine, self.theirs, self.shared = (folder / name for name in ("mine", "theirs", "shared"))
        for each in (self.mine, self.theirs, self.shared):
            each.mkdir()
        self.mounts, self.credentials, listen = [(self.theirs, self.mine)], folder / "keys", f"ipc://{folder}/c.sock"
        self.env = {**os.environ, "NH_CREDENTIALS": str(self.credentials), "XDG_CACHE_HOME": str(self.shared)}
        subprocess.run([BUILD / "bin/nhctl", "cluster", "init", self.credentials], check=True, capture_output=True)
        if elsewhere:
            (folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
            self.mounts.append((folder / "boot_id", BOOT_ID))
            listen = "tls+tcp://127.0.0.1:0"
        self.log, self.daemons = folder / "log", []
        self.start(BUILD / "bin/nh-coordinator", "--listen", listen, "--patience", patience)
        self.url = wait_until(lambda: re.search(r"listening on (\S+)\s", self.log.read_text()))[1]

    def start(self, *command, **options):
        with self.log.open("a") as log:
            arguments = [*map(str, command), "--credentials", self.credentials]
            self.daemons.append(subprocess.Popen(arguments, cwd="/", stderr=log, **options))
        return self.daemons[-1]

    def add_worker(self, threads=2, umask=-1):
        script = " && ".join([*(f"mount --bind {source} {place}" for source, place in self.mounts), 'exec "$@"'])
        worker = [BUILD / "bin/nh-worker", "--coordinator", self.url, "--threads", threads, "--memory", "256M"]
        return self.start(
            "unshare", "-m" if os.geteuid() == 0 else "-rm", "sh", "-c", script, "sh", *worker, umask=umask
        )

    def session(self):
        return Session(coordinator=self.url, credentials=str(self.credentials))

    def nhctl(self, *args, **options):
        env = {**self.env, "NH_COORDINATOR": self.url}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([BUILD / "bin/nhctl", *map(str, args)], env=env, **pipes, **options)

    def plant_decoys(self):
        """Gives the workers a file of the same size and time for each of ours."""
        for path in filter(Path.is_file, self.mine.rglob("*")):
            decoy = self.theirs / path.relative_to(self.mine)
            decoy.parent.mkdir(parents=True, exist_ok=True)
            decoy.write_bytes(path.read_bytes().replace(b"1", b"2"))
            shutil.copystat(path, decoy)


@contextlib.contextmanager
def running(**options):
    with tempfile.TemporaryDirectory(prefix="nh") as folder:  # Short, because a socket's path must be.
        cluster = Cluster(Path(folder), **options)
        try:
            yield cluster
        finally:
            for daemon in reversed(cluster.daemons):
                daemon.terminate()
                daemon.wait()
        assert all(daemon.returncode in (0, -signal.SIGTERM, -signal.SIGKILL) for daemon in cluster.daemons), (
            cluster.log.read_text()
        )


@pytest.fixture(scope="module")
def here():
    with running(elsewhere=False) as cluster:
        cluster.add_worker()
        yield cluster


@pytest.fixture(scope="module")
def elsewhere():
    with running(elsewhere=True) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        yield cluster


on_both = pytest.mark.parametrize("cluster", ["here", "elsewhere"], indirect=True)


@pytest.fixture
def cluster(request, monkeypatch):
    cluster = request.getfixturevalue(getattr(request, "param", "here"))
    monkeypatch.chdir(cluster.mine)
    yield cluster
    assert not list(cluster.mine.rglob(".*staging*")) and not list(cluster.theirs.rglob("*attempt*"))
    for entry in [*cluster.mine.iterdir(), *cluster.theirs.iterdir()]:
        (shutil.rmtree if entry.is_dir() else os.unlink)(entry)


@pytest.fixture
def remote(cluster):
    with cluster.session() as session:
        yield session


def numbers(session, path="in.csv"):
    return session.read.csv(str(path), header=True, schema="k int, n bigint")


def total(frame):
    return frame.agg(F.sum("n")).first()[0]


def finish(process, status=0, stdin=None):
    out, err = process.communicate(stdin, timeout=120)
    assert process.returncode == status, err
    return out + err


FORMATS = [
    ("here", "csv", {"header": True}),
    ("here", "json", {"compression": "zstd"}),
    ("here", "parquet", {}),
    ("elsewhere", "csv", {"header": True}),
    ("elsewhere", "csv", {"header": True, "compression": "gzip"}),
    ("elsewhere", "parquet", {"compression": "none"}),
]


@pytest.mark.parametrize(("cluster", "kind", "options"), FORMATS, indirect=["cluster"])
def test_every_format_goes_out_and_comes_back(cluster, remote, spark, kind, options):
    def make(session):
        return session.range(ROWS).selectExpr("id AS n", "concat('x', hash(id), '\"') AS text", "id % 7 AS k")

    def digest(frame, *columns):
        return frame.selectExpr("count(*)", f"sum(hash({', '.join(columns)}))").first()

    make(remote).write.format(kind).options(**options).save("out")
    cluster.plant_decoys()
    reading = {name: value for name, value in options.items() if name != "compression"}
    for session in (spark, remote):
        frame = session.read.format(kind).options(**reading).schema(make(spark).schema).load("out")
        for columns in (["n", "text", "k"], ["n", "k"]):
            assert digest(frame, *columns) == digest(make(spark), *columns)


def test_folders_of_many_small_parts(cluster, remote):
    frame = remote.range(1000).selectExpr("id AS n", "id % 50 AS k")
    frame.write.partitionBy("k").json("out")
    frame.where("k = 1").write.mode("append").partitionBy("k").json("out")
    remote.range(0).write.csv("empty")
    cluster.plant_decoys()
    rows = remote.read.json("out").selectExpr("n", "k", "input_file_name() AS file").collect()
    assert sorted(row[:2] for row in rows) == sorted((n, n % 50) for n in [*range(1000), *range(1, 1000, 50)])
    assert all(row.file.startswith(f"file://{cluster.mine}/out/k={row.k}/") for row in rows)
    assert [part.read_text() for part in Path("empty").glob("part*")] == [""]


def test_small_files_among_large_ones(cluster, remote, fails):
    os.mkdir("in")
    texts = [f"{n}\n" * (40_000 if n % 290 == 280 else n % 5 * n % 700) for n in range(600)]
    for n, text in enumerate(texts):
        Path(f"in/{n:03}").write_text(text)
    frame = remote.read.text("in")
    assert [row.value for row in frame.collect()] == "".join(texts).split()
    Path("in/401").write_text("changed")
    with fails("FILE_CHANGED", match="in/401"):
        frame.count()


def test_errors_name_the_line_and_types_widen(cluster, remote, spark):
    Path("wide.csv").write_text(NUMBERS + "0,0.5\n")
    Path("bad.csv").write_text(NUMBERS + "0,x\n")
    Path("quoted.csv").write_text('k,n\n0,"' + "1,1\n" * 600_000 + '"\n1,z\n')
    cluster.plant_decoys()
    assert total(remote.read.csv("wide.csv", header=True, inferSchema=True)) == TOTAL + 0.5
    assert remote.read.csv("quoted.csv", header=True).select(F.length("n")).collect() == [(2_400_000,), (1,)]
    messages = []
    for session in (spark, remote):
        with pytest.raises(Exception, match=str(ROWS + 2)) as failure:
            total(numbers(session, "bad.csv"))
        messages.append(str(failure.value))
    assert messages[0] == messages[1]


@on_both
def test_python_functions_modules_and_temporary_files(cluster, remote, monkeypatch):
    Path("in.csv").write_text(NUMBERS[: NUMBERS.index("\n2,100\n")])
    Path("my_steps.py").write_text("import zlib\ndef step(n):\n    return n + 1 + zlib.crc32(b'')\n")
    cluster.plant_decoys()
    monkeypatch.syspath_prepend(cluster.mine)
    monkeypatch.setattr(tempfile, "tempdir", str(cluster.mine))
    step = __import__("my_steps").step
    try:
        assert total(numbers(remote).select(F.udf(step, "bigint")("n").alias("n"))) == 5050
        assert total(remote.read.json(remote.sparkContext.parallelize(['{"n": 1}', '{"n": 10}']))) == 11
    finally:
        del sys.modules["my_steps"]


@on_both
def test_standard_input_c_functions_and_caches(cluster):
    query = cluster.nhctl("sql", "--format", "csv", "SELECT sum(n) AS s FROM '-'", stdin=subprocess.PIPE)
    assert finish(query, stdin=NUMBERS) == f"s\n{TOTAL}\n"
    Path("in.gz").write_bytes(gzip.compress(b"a1 b a1\n" * 100_000))
    Path("in").write_text("1 1 1\n")
    cluster.plant_decoys()
    finish(cluster.nhctl("submit", ROOT / "jobs/wordcount_functions.c", "in.gz", "out"))
    assert "".join(part.read_text() for part in sorted(Path("out").glob("part*"))) == "a1\t200000\nb\t100000\n"
    for _ in range(2):
        assert finish(cluster.nhctl("submit", ROOT / "jobs/cached_words.py", "in", "kept")) == "1 3\n"
        cluster.plant_decoys()


@on_both
def test_a_changed_file_is_noticed(cluster, remote, fails):
    Path("in.csv").write_text(NUMBERS)
    frame = numbers(remote)
    cluster.plant_decoys()
    Path("in.csv").write_text(NUMBERS + "0,0\n")
    with fails("FILE_CHANGED", match=f'"{cluster.mine}/in.csv" has changed since the job opened it'):
        total(frame)
    os.unlink("in.csv")
    with fails("PATH_NOT_FOUND", match="in.csv"):
        total(frame)


def test_an_idle_reader_blocks_no_one_and_a_file_swapped_meanwhile_is_noticed(cluster, remote, fails):
    Path("in").write_text(("x" * 9999 + "\n") * 7000)
    Path("in.csv").write_text(NUMBERS)
    rows = remote.read.text("in").toLocalIterator()
    next(rows)
    with cluster.session() as other:
        assert total(numbers(other)) == TOTAL
    shutil.copy2("in", "twin")
    os.rename("twin", "in")
    with fails("FILE_CHANGED", match="was replaced or removed"):
        list(rows)


def test_a_full_disk_names_the_output(cluster):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    writer = cluster.nhctl("sql", "--output", "out", "SELECT * FROM range(1000000)", preexec_fn=limit_file_size)
    message = finish(writer, status=1)
    assert "DISK_FULL" in message and f'cannot write "{cluster.mine}/out"' in message
    assert not os.listdir()


def bytes_moved():
    """By this process, to and from files."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["rchar"]) + int(counts["wchar"])


@on_both
def test_only_what_is_proved_the_same_is_touched_directly(cluster, remote, request):
    def copy_costs(folder):
        (folder / "in.csv").write_text(NUMBERS)
        frame, before = numbers(remote, folder / "in.csv"), bytes_moved()
        frame.write.mode("overwrite").csv(str(folder / "out"))
        return (bytes_moved() - before) / len(NUMBERS)

    assert copy_costs(cluster.mine) > 1.9
    if request.node.callspec.params["cluster"] == "here":
        assert copy_costs(cluster.shared) < 0.1
    else:
        assert copy_costs(cluster.shared) > 1.9


def test_a_workers_umask_does_not_reach_the_output():
    with running(elsewhere=False) as cluster, cluster.session() as session:
        cluster.add_worker(umask=0o177)
        session.range(3).write.csv(str(cluster.shared / "out"))
        assert len({path.stat().st_mode for path in (cluster.shared / "out").iterdir()}) == 1


def test_footers_of_files_that_look_alike_are_kept_apart(cluster, remote, spark):
    """Their large footers differ only near the start."""
    rest = [f"0 AS {'c' * 200}{i}" for i in range(200)]
    for first in (1, 2):
        spark.range(1).selectExpr(f"{first} AS n", *rest).write.mode("overwrite").parquet("out", compression="none")
        for part in Path("out").glob("part*"):
            os.utime(part, (1, 1))
        assert remote.read.parquet("out").where(f"n = {first}").count() == 1


def descriptors(pid="self"):
    return len(os.listdir(f"/proc/{pid}/fd"))


def test_a_killed_worker_leaves_nothing_behind():
    with running(elsewhere=True) as cluster:
        victim = cluster.add_worker()
        writer = cluster.nhctl("sql", "--output", cluster.mine / "out", "SELECT id AS n FROM range(3000000)")
        wait_until(lambda: list(cluster.mine.glob("*out*/*")))
        victim.kill()
        survivor = cluster.add_worker()
        finish(writer)
        assert os.listdir(cluster.mine) == ["out"]
        with cluster.session() as session:
            frame = session.read.csv(str(cluster.mine / "out"), header=True, schema="n bigint")
            assert tuple(frame.agg(F.count("n"), F.sum("n")).first()) == (3_000_000, sum(range(3_000_000)))
            pids = ["self", cluster.daemons[0].pid, survivor.pid]
            before = [descriptors(pid) + 1 for pid in pids]  # The connection for heartbeats may be yet to come.
            for least in range(0, 10**6, 250_000):
                assert frame.where(f"n > {least}").first()
            wait_until(lambda: all(descriptors(pid) <= most for pid, most in zip(pids, before, strict=True)))


def test_a_relayed_copy_outlives_its_coordinator(spark):
    with running(elsewhere=False) as cluster:
        worker = cluster.add_worker()
        (cluster.mine / "in.csv").write_text(NUMBERS)
        query = "SELECT n FROM 'in.csv' CROSS JOIN range(20)"
        writer = cluster.nhctl("sql", "--output", "out", query, cwd=cluster.mine)
        wait_until(lambda: list(cluster.mine.glob("*out*/*")))
        worker.send_signal(signal.SIGSTOP)
        cluster.daemons[0].kill()
        cluster.daemons[0].wait()
        cluster.start(BUILD / "bin/nh-coordinator", "--listen", cluster.url)
        worker.send_signal(signal.SIGCONT)
        finish(writer)
        assert sorted(os.listdir(cluster.mine)) == ["in.csv", "out"]
        assert total(spark.read.csv(str(cluster.mine / "out"), header=True, schema="n bigint")) == 20 * TOTAL


def test_a_frozen_submitter_does_not_keep_its_slots():
    with running(elsewhere=True, patience=1) as cluster, cluster.session() as session:
        cluster.add_worker(threads=1)
        wait_until(lambda: "joined" in cluster.log.read_text())
        writer = cluster.nhctl("sql", "--output", cluster.mine / "out", "SELECT * FROM range(100000000000)")
        try:
            wait_until(lambda: list(cluster.mine.glob(".out*/*")))
            writer.send_signal(signal.SIGSTOP)
            assert session.range(3).count() == 3
        finally:
            writer.kill()
            writer.communicate()
