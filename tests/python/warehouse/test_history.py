"""What a standing coordinator records of Python jobs, and of the SQL that they push down."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from nohassle.errors import PySparkException
from nohassle.sql import functions as F


@pytest.fixture
def address(paths):
    with tempfile.TemporaryDirectory(prefix="nh") as folder:
        url = f"ipc://{folder}/c"
        commands = [("nh-coordinator", "--listen"), ("nh-worker", "--threads=1", "--coordinator")]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        daemons = [subprocess.Popen([paths["build"] / "bin" / name, *words, url], **pipes) for name, *words in commands]
        try:
            assert url in daemons[0].stdout.readline()
            yield url
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.communicate()


@pytest.fixture
def ask(paths, address):
    def run(*args):
        command = [paths["build"] / "bin/nhctl", *map(str, args), "--json", "--coordinator", address]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run


def last_job(ask):
    return ask("logs", ask("jobs")[-1]["id"])


def test_pushed_sql(connect, pg, url, address, ask, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["nightly.py"])
    pg.execute("CREATE TABLE t AS SELECT generate_series(1, 10) AS n")
    spark = connect(coordinator=address, pushdown="always")
    spark.conf.set("spark.app.name", "Nightly")
    assert spark.sql("SELECT max(n) FROM t").first()[0] == 10
    job = last_job(ask)
    assert (job["name"], job["app"]) == ("nightly.py", "Nightly")
    assert "max(" in job["statements"][0].lower() and job["stages"][0]["label"].startswith("warehouse query")

    spark.sql("INSERT INTO t SELECT n + 10 FROM t")
    job = last_job(ask)
    assert (job["state"], job["output_rows"], job["stages"], job["app"]) == ("done", 10, [], "Nightly")
    assert job["statements"][-1].startswith("INSERT INTO")
    pg.execute("ALTER TABLE t ADD CHECK (n < 25)")
    with pytest.raises(PySparkException, match="CONSTRAINT_VIOLATION"):
        spark.sql("INSERT INTO t SELECT n + 10 FROM t")
    assert last_job(ask)["error"]["condition"] == "CONSTRAINT_VIOLATION"
    with pytest.raises(PySparkException, match="CONSTRAINT_VIOLATION"):
        spark.range(30).select(F.col("id").cast("int").alias("n")).write.insertInto("t")
    assert [job["state"] for job in ask("jobs")[-2:]] == ["done", "failed"]
    spark.sql("DROP TABLE t")
    assert last_job(ask)["statements"][0].startswith("DROP TABLE")
    assert urlsplit(url).password not in str([ask("logs", job["id"]) for job in ask("jobs")])


def test_cancel_in_the_warehouse(connect, pg, address, ask):
    pg.execute("CREATE TABLE t (n int); CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(100)")
    spark = connect(coordinator=address, pushdown="always")
    with ThreadPoolExecutor() as pool:
        insert = pool.submit(spark.sql, "INSERT INTO t SELECT n FROM slow")
        while not insert.done() and not (ask("jobs") and last_job(ask)["statements"]):
            time.sleep(0.02)
        assert ask("cancel", 1)["state"] == "cancelled"
        with pytest.raises(PySparkException, match="cancelled job 1 with nhctl cancel"):
            insert.result()
    assert pg.execute("SELECT count(*) FROM t").fetchone() == (0,)


def test_a_cancelled_pipeline_is_not_run_again(paths, address, ask, tmp_path):
    (tmp_path / "lines.txt").write_text("a\n")
    (tmp_path / "job.py").write_text(
        "import time\n"
        "from nohassle import TextSource\n"
        "TextSource('lines.txt').map(lambda line: time.sleep(100)).tolist()\n"
    )
    command = [paths["build"] / "bin/nhctl", "submit", "--coordinator", address, "job.py", "hunter2"]
    env = os.environ | {"NH_PYTHON": sys.executable}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not ask("jobs"):
            time.sleep(0.02)
        ask("cancel", 1)
        assert "cancelled job 1 with nhctl cancel" in process.communicate()[1]
    assert [(job["name"], job["state"]) for job in ask("jobs")] == [("job.py", "cancelled")]


def test_what_functions_print(connect, address, ask):
    @F.udf("long")
    def check(number):
        print("saw", number, "with password=hunter2")
        return 1 // (number - 2000)

    spark = connect(coordinator=address)
    spark.range(1000).coalesce(1).select(check("id")).collect()
    printed = [line["text"] for line in last_job(ask)["log"] if line["level"] == "output"]
    assert printed[-1].endswith("saw 998 with password=***\nsaw 999 with password=***\n")
    with pytest.raises(PySparkException):
        spark.range(2000, 2001).select(check("id")).collect()
    log = "\n".join(line["text"] for line in last_job(ask)["log"])
    assert "saw 2000" in log and "in check" in log and "ZeroDivisionError" in log and "hunter2" not in log
