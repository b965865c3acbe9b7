"""Where logins come from, where passwords must not go, and the nhctl and C ways to a table."""

import os
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from watching import children_of, is_waiting, output_of, wait_until

from nohassle.errors import PySparkException
from nohassle.sql import Session

ENDLESS = "SELECT * FROM endless"


@pytest.fixture
def parts(url, pg):
    pg.execute("CREATE TABLE t AS SELECT 5 AS n; CREATE VIEW endless AS SELECT pg_sleep(600)::text AS s")
    return urlsplit(url)


@pytest.fixture
def bare_url(parts):
    return f"postgresql://{parts.username}@{parts.hostname}:{parts.port}{parts.path}"


@pytest.mark.parametrize("source", ["NH_WAREHOUSE", "PGPASSWORD", "PGPASSFILE", "PGHOST"])
def test_logins_reach_workers(start_nhctl, url, bare_url, parts, tmp_path, source):
    passwords = tmp_path / "pgpass"
    passwords.write_text(f"*:*:*:*:{parts.password}\n")
    passwords.chmod(0o600)
    variables = {
        "NH_WAREHOUSE": {"NH_WAREHOUSE": url},
        "PGPASSWORD": {"PGPASSWORD": parts.password},
        "PGPASSFILE": {"PGPASSFILE": str(passwords), "PGSSLMODE": "disable"},
        "PGHOST": {
            "NH_WAREHOUSE": "postgresql://",
            "PGHOST": parts.hostname,
            "PGPORT": str(parts.port),
            "PGDATABASE": parts.path[1:],
            "PGUSER": parts.username,
            "PGPASSWORD": parts.password,
        },
    }[source]
    process = start_nhctl("sql", "--workers=1", "--format=csv", "TABLE t", **{"NH_WAREHOUSE": bare_url, **variables})
    assert output_of(process) == "n\n5\n"


def test_failures_show_no_password(connect, url, bare_url, parts):
    for wrong, reason in [
        (bare_url + "?password=hunter2", "password authentication failed"),
        (url + "?sslmode=require", "SSL"),
        (bare_url.replace("@", ":hunter2%zz@"), "URL"),
        (bare_url.replace("postgresql", "mysql").replace("@", ":hunter2@"), "mysql"),
    ]:
        with pytest.raises(PySparkException, match=reason) as failure:
            connect(warehouse=wrong).table("t")
        assert "hunter2" not in str(failure.value) and parts.password not in str(failure.value)


def test_a_session_shows_no_password(url, parts, capsys):
    with Session.builder.config("nohassle.warehouse", url).config("nohassle.pushdown", "never").create() as spark:
        frame = spark.table("t")
        frame.explain()
        shown = repr([spark, frame, frame.sql(), spark.conf.getAll, spark.sparkContext.getConf().getAll()])
    assert parts.password not in shown + capsys.readouterr().out


@pytest.mark.parametrize("job", ["job.sql", "job.py"])
def test_the_process_list_and_an_interrupt(start_nhctl, pg, url, bare_url, parts, tmp_path, job):
    (tmp_path / "job.sql").write_text(ENDLESS)
    (tmp_path / "job.py").write_text(f"from nohassle.sql import Session\nSession().sql({ENDLESS!r}).collect()")
    options = ["--warehouse", url, f"--warehouse={bare_url}?password={parts.password}", "--workers=1"]
    process = start_nhctl("submit", *options, job, PGPASSWORD=parts.password)
    try:
        wait_until(lambda: is_waiting(pg))
        (worker,) = children_of(process.pid)
        for file in [f"{process.pid}/cmdline", f"{worker}/cmdline", f"{worker}/environ"]:
            words = Path("/proc", file).read_text().split("\0")
            assert not [word for word in words if parts.password in word and not word.startswith("NH_TEST_")]
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    wait_until(lambda: not is_waiting(pg))


@pytest.mark.parametrize("job", ["job.sql", "job.py"])
def test_an_interrupt_while_a_table_is_examined(start_nhctl, pg, url, tmp_path, job):
    pg.execute("CREATE VIEW endless AS SELECT length(pg_sleep(600)::text)::numeric AS n")
    (tmp_path / "job.sql").write_text("DESCRIBE endless")
    (tmp_path / "job.py").write_text("from nohassle.sql import Session\nSession().table('endless').schema")
    process = start_nhctl("submit", "--warehouse", url, job)
    wait_until(lambda: is_waiting(pg))
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    wait_until(lambda: not is_waiting(pg))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_leaves_the_connections_alone(spark, pg, parts):
    def connections():
        others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        return set(pg.execute(others))

    earlier = connections()
    spark.table("t")
    own = connections() - earlier
    child = os.fork()
    if child == 0:
        try:
            spark.table("t")
        except PySparkException:
            spark.stop()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert spark.table("t").first().n == 5 and own and own <= connections()


def test_from_c(start_nhctl, url, parts, tmp_path):
    (tmp_path / "job.c").write_text(r"""
        #include <nohassle.h>
        #include <stdio.h>
        int main(void) {
            nh_session *session = nh_open();
            nh_rows *rows = nh_collect(nh_select(nh_table(session, "public.`t`"), "t.n + 1"));
            while (nh_next(rows))
                printf("%d\n", (int)nh_get_int64(rows, 0));
            puts(nh_to_sql(nh_add_table(session, "elsewhere", "id int"), NULL));
            nh_table(session, "missing");
            puts(nh_error_condition(session));
            nh_clear_error(session);
            return nh_close(session);
        }""")
    cache = tmp_path / "cache"
    lines = output_of(start_nhctl("submit", "--warehouse", url, "job.c", XDG_CACHE_HOME=str(cache))).splitlines()
    assert lines[0] == "6" and "elsewhere" in "".join(lines) and lines[-1] == "TABLE_OR_VIEW_NOT_FOUND"
    cached = [file.read_bytes() for file in cache.rglob("*") if file.is_file()]
    assert cached and parts.password.encode() not in b"".join(cached)
