"""Bad input ends with one clear message and status 1, and leaves no output."""

import os
import resource

import pytest
from harness import JOBS, read_parts

WORD_COUNT = JOBS / "wordcount.c"
MANY_ROWS = "SELECT id, id * 2 AS twice FROM range(300000)"


@pytest.mark.parametrize("path", ["nowhere.txt", "nowhere/*.txt"])
def test_missing_input(nhctl, path):
    message = nhctl.fails("submit", WORD_COUNT, path, "out")
    assert "PATH_NOT_FOUND" in message and path in message and "nh_read_text" in message


@pytest.mark.parametrize("job", ["gone.c", "gone.so", "gone.sql"])
def test_missing_job(nhctl, job):
    message = nhctl.fails("submit", job)
    assert "PATH_NOT_FOUND" in message and job in message


def test_unknown_column_suggests_the_nearest(nhctl):
    message = nhctl.fails("sql", f"SELECT regoin FROM '{JOBS}/data/sales.csv'")
    assert "regoin" in message and "did you mean" in message and "region" in message


def test_syntax_error_is_pointed_at_before_anything_runs(nhctl):
    message = nhctl.fails("submit", nhctl.write("job.sql", "SELECT 1;\nSELECT 1 + ) FROM range(3);\n"))
    lines = message.splitlines()
    assert "PARSE_SYNTAX_ERROR" in message and "line 2" in message
    assert lines[-1].index("^") == lines[-2].index(")")


def test_malformed_row_names_file_and_line(anywhere):
    rows = ["region,quantity,price"] + ["north,1,2"] * 200_000
    rows[150_000] = "north,1,2,3"
    path = anywhere.write("in.csv", "\n".join(rows))
    message = anywhere.fails("submit", JOBS / "sales.c", path, "out", env={"NH_SPLIT_BYTES": "300K"})
    assert "in.csv" in message and "150001" in message


def test_existing_output_is_kept(anywhere):
    anywhere.write("out/part-mine", "precious")
    assert "PATH_ALREADY_EXISTS" in anywhere.fails("submit", WORD_COUNT, JOBS / "data/sample.txt", "out")
    assert read_parts(anywhere.work / "out") == "precious"


def test_late_failure_leaves_no_output(anywhere):
    query = "SELECT 1 / (id - 2999999) AS x FROM range(3000000)"
    assert "DIVIDE_BY_ZERO" in anywhere.fails("sql", "--output", "out", query)
    assert "DIVIDE_BY_ZERO" in anywhere("sql", "--format", "csv", query, status=1).stderr


def limit_file_size():
    """Unlike a small tmpfs, this needs no right to mount."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize("where", [[], ["--workers", 2]], ids=["embedded", "workers"])
def test_full_disk_under_the_output(nhctl, where):
    message = nhctl.fails("sql", *where, "--output", "out", MANY_ROWS, preexec_fn=limit_file_size)
    assert "DISK_FULL" in message and "out" in message


def test_full_disk_under_a_spill(nhctl):
    query = "SELECT id FROM range(3000000) ORDER BY id * 7919 % 1000003"
    assert "DISK_FULL" in nhctl.fails("sql", "--memory", "2M", query, preexec_fn=limit_file_size)


def test_more_spilled_tasks_than_the_soft_limit_on_open_files(nhctl):
    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    query = "SELECT count(*) AS n FROM (SELECT DISTINCT id * 7 FROM range(400000))"
    options = ["--memory", "2M", "--threads", 2, "--split-bytes", "20K", "--format", "csv"]
    assert nhctl("sql", *options, query, preexec_fn=limit_open_files).stdout == "n\n400000\n"


def test_empty_csv_is_a_table_of_no_columns(nhctl):
    assert nhctl("sql", f"SELECT * FROM '{nhctl.write('empty.csv', '')}'").stdout == "++\n||\n++\n++\n"


@pytest.mark.parametrize("style", ["table", "csv", "json"])
@pytest.mark.parametrize("query", ["SELECT 1", MANY_ROWS])
def test_full_standard_output(nhctl, style, query):
    with open("/dev/full", "w") as full:
        assert "standard output" in nhctl.fails("sql", "--format", style, query, stdout=full)


def test_full_standard_output_of_a_c_job(nhctl):
    with open("/dev/full", "w") as full:
        assert "standard output" in nhctl.fails("submit", JOBS / "sales.c", JOBS / "data/sales.csv", stdout=full)


def test_closed_standard_output(nhctl):
    assert "standard output" in nhctl.fails("sql", "SELECT 1", preexec_fn=lambda: os.close(1))


def test_no_coordinator(nhctl):
    assert "absent.sock" in nhctl.fails("sql", "--coordinator", f"ipc://{nhctl.temporary}/absent.sock", "SELECT 1")
