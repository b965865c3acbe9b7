"""What goes wrong between a job and its server."""

import os
import signal
import socket
import threading
import time
from urllib.parse import urlsplit

import psycopg
import pytest

SLEEPERS = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


def await_sleepers(connection, count):
    deadline = time.monotonic() + 30
    while connection.execute(f"SELECT count(*) {SLEEPERS}").fetchone() != (count,):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def when_stuck(pg, url):
    """Makes the view `stuck`, which never ends. `when_stuck(act)` calls act(connection) once a query is in it."""
    pg.execute("CREATE VIEW stuck AS SELECT i FROM generate_series(1, 9999) i UNION ALL SELECT 0 FROM pg_sleep(600)")
    threads = []

    def watch(act):
        with psycopg.connect(url, autocommit=True) as connection:
            await_sleepers(connection, 1)
            act(connection)

    def start(act):
        threads.append(threading.Thread(target=watch, args=[act]))
        threads[-1].start()

    yield start
    for thread in threads:
        thread.join()


def test_a_wrong_password(url, connect, fails):
    with fails("WAREHOUSE_LOGIN_FAILED", match="password authentication failed") as caught:
        connect(warehouse=url.replace(urlsplit(url).password, "hush")).table("t").collect()
    assert "hush" not in str(caught.value)


def test_an_unreachable_server(connect, fails):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with fails("WAREHOUSE_UNREACHABLE", match="Connection refused"):
            connect(warehouse=f"postgresql://127.0.0.1:{closed.getsockname()[1]}/d").table("t").collect()


def test_a_table_that_has_been_dropped(pg, spark, fails):
    pg.execute("CREATE TABLE t (i int)")
    frame = spark.table("t")
    assert frame.collect() == []
    pg.execute("DROP TABLE t")
    with fails("TABLE_OR_VIEW_NOT_FOUND"):
        frame.collect()


def test_a_connection_lost_in_a_read(spark, when_stuck, fails):
    when_stuck(lambda connection: connection.execute(f"SELECT pg_terminate_backend(pid) {SLEEPERS}"))
    with fails("WAREHOUSE_CONNECTION_LOST", match="administrator command"):
        spark.table("stuck").collect()
    assert spark.table("stuck").limit(2).count() == 2


@pytest.mark.parametrize("workers", [None, 1])
def test_an_interrupt_cancels_the_query(pg, connect, when_stuck, workers):
    spark = connect(workers=workers)
    when_stuck(lambda _: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        spark.table("stuck").collect()
    await_sleepers(pg, 0)


def test_the_servers_notices_are_not_printed(pg, spark, capfd):
    pg.execute("CREATE FUNCTION loud() RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE WARNING ''hey''; RETURN 1; END'")
    pg.execute("CREATE VIEW v AS SELECT loud()")
    assert spark.table("v").collect() == [(1,)]
    assert capfd.readouterr().err == ""
