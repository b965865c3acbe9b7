"""Scans that are split among tasks, and the logins with which workers make them."""

import os
import secrets
import subprocess
import threading
from urllib.parse import urlsplit

import psycopg
import pytest

from nohassle.sql import functions as F

ROWS = 20000
SPLIT = {"pushdown": "never", "split_bytes": 65536}
TOTALS = [(ROWS, ROWS, ROWS * (ROWS + 1) // 2)]


def totals(frame):
    return frame.agg(F.count("*"), F.countDistinct("i"), F.sum("i")).collect()


@pytest.fixture
def numbers(pg):
    pg.execute(f"CREATE TABLE t AS SELECT i, 0 AS version FROM generate_series(1, {ROWS}) i")


@pytest.fixture
def role(pg, url):
    """The name and URL of a role that has been granted nothing."""
    name = f"reader_{secrets.token_hex(4)}"
    pg.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'hush'; ALTER ROLE {name} SET default_transaction_read_only = on")
    parts = urlsplit(url)
    yield name, parts._replace(netloc=f"{name}:hush@{parts.hostname}:{parts.port}").geturl()
    pg.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")


@pytest.mark.parametrize("workers", [None, 2])
def test_a_split_scan_sees_one_snapshot(numbers, url, connect, workers):
    stop = threading.Event()

    def move_rows():
        with psycopg.connect(url, autocommit=True) as writer:
            while not stop.is_set():
                writer.execute("UPDATE t SET version = version + 1 WHERE i % 50 = 0")

    thread = threading.Thread(target=move_rows)
    thread.start()
    try:
        frame = connect(workers=workers, **SPLIT).table("t")
        for _ in range(2):
            assert totals(frame) == TOTALS
            assert frame.where("i % 50 = 0").select("version").distinct().count() == 1
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE VIEW u AS TABLE t",
        "CREATE MATERIALIZED VIEW u AS TABLE t",
        "CREATE TABLE u (LIKE t) PARTITION BY RANGE (i); CREATE TABLE u1 PARTITION OF u FOR VALUES FROM (0) TO (500);"
        "CREATE TABLE u2 PARTITION OF u DEFAULT; INSERT INTO u TABLE t",
        "CREATE TABLE u (LIKE t); ALTER TABLE t INHERIT u",
        "CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;"
        f"CREATE FOREIGN TABLE u (i int) SERVER files OPTIONS (program 'seq {ROWS}')",
    ],
    ids=["view", "materialised", "partitioned", "inherited", "foreign"],
)
def test_every_kind_of_table_is_read(numbers, pg, connect, definition):
    pg.execute(definition)
    assert totals(connect(**SPLIT).table("u")) == TOTALS


def test_queries_join_and_unite_as_scans_do(numbers, connect):
    frame = connect(**SPLIT).table("t")
    assert totals(frame.join(frame.select("i"), "i")) == TOTALS
    assert frame.union(frame).union(frame.limit(3)).count() == 2 * ROWS + 3


def test_a_grant_on_one_column_is_enough(numbers, pg, connect, role, fails):
    name, url = role
    pg.execute(f"GRANT SELECT (i) ON t TO {name}")
    frame = connect(warehouse=url, **SPLIT).table("t")
    assert totals(frame) == TOTALS
    with fails("INSUFFICIENT_PERMISSIONS", match="permission denied for table t"):
        frame.collect()


@pytest.mark.parametrize("workers", [None, 1])
def test_the_next_query_reuses_a_connection_but_only_of_its_own_login(pg, connect, role, jdbc, workers):
    name, _ = role
    pg.execute(f"CREATE VIEW who AS SELECT pg_backend_pid(), current_user::text; GRANT SELECT ON who TO {name}")
    spark = connect(workers=workers)
    first = spark.table("who").first()
    assert spark.table("who").first() == first
    assert spark.read.jdbc(jdbc[0], "who", properties={"user": name, "password": "hush"}).first()[1] == name
    assert spark.table("who").first()[1] == first[1]


def test_tasks_share_the_connections_that_a_role_may_have(numbers, pg, connect, role):
    name, url = role
    pg.execute(f"GRANT SELECT ON t TO {name}; ALTER ROLE {name} CONNECTION LIMIT 3")
    assert totals(connect(warehouse=url, threads=6, **SPLIT).table("t")) == TOTALS


def test_a_snapshot_outlasts_the_servers_patience_with_idle_transactions(numbers, pg, connect, role):
    name, url = role
    pg.execute(f"GRANT SELECT ON t TO {name}; ALTER ROLE {name} SET idle_in_transaction_session_timeout = 50")
    rows = connect(warehouse=url, **SPLIT).table("t").toLocalIterator()
    next(rows)
    pg.execute("SELECT pg_sleep(0.15)")
    assert len(list(rows)) == ROWS - 1


@pytest.mark.parametrize("change", ["TRUNCATE t", "VACUUM FULL t"])
def test_a_rewrite_between_ranges_fails_the_job(numbers, pg, connect, fails, change):
    rows = connect(threads=1, **SPLIT).table("t").toLocalIterator()
    next(rows)
    pg.execute(change)
    with fails("TABLE_CHANGED", match="table t "):
        list(rows)


def test_losing_the_snapshot_fails_the_job(numbers, pg, connect, fails):
    rows = connect(threads=1, **SPLIT).table("t").toLocalIterator()
    next(rows)
    pg.execute(
        "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = current_database()"
        " AND query LIKE '%export_snapshot()'"
    )
    with fails("WAREHOUSE_CONNECTION_LOST", match="snapshot"):
        list(rows)


def test_workers_use_the_submitters_login_and_nothing_of_their_own(numbers, url, connect, paths, tmp_path, monkeypatch):
    parts = urlsplit(url)
    passwords = tmp_path / "passwords"
    passwords.write_text(f"*:*:*:*:{parts.password}\n")
    passwords.chmod(0o600)
    (tmp_path / ".postgresql").mkdir()
    (tmp_path / ".postgresql/root.crt").write_text("not a certificate")
    own = {"HOME": str(tmp_path), "PGSERVICE": "none", "PGPASSWORD": "wrong", "PGOPTIONS": "-c none=1", "PGTZ": "none"}
    address = f"ipc://{tmp_path}/c"
    commands = [("nh-coordinator", "--listen"), ("nh-worker", "--coordinator")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    daemons = [
        subprocess.Popen([paths["build"] / "bin" / program, option, address], env=os.environ | own, **pipes)
        for program, option in commands
    ]
    try:
        assert address in daemons[0].stdout.readline()
        monkeypatch.setenv("PGPASSFILE", str(passwords))
        monkeypatch.setenv("PGUSER", parts.username)
        warehouse = f"postgresql://{parts.hostname}:{parts.port}{parts.path}"
        assert totals(connect(warehouse=warehouse, coordinator=address, **SPLIT).table("t")) == TOTALS
    finally:
        for daemon in daemons:
            daemon.terminate()
        logs = [daemon.communicate()[0] for daemon in daemons]
    assert parts.password not in "".join(logs)
