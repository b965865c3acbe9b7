"""Jobs stay near their memory limit with large rows, a dominant key and a slow reader."""

import statistics
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, TEST_JOBS, read_parts, sanitizer_flags, wait_until

LIMIT = ["--memory", "16M", "--threads", 1]
# The limit, the program itself and some slack. Each job here needs far more if it holds its rows.
MOST_KB = 32 << 10


def status_of(pid, file, name):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))


def assert_small(peak_kb):
    # ASan keeps what is freed.
    assert peak_kb < MOST_KB or sanitizer_flags()


def run_within_limit(nhctl, query):
    """GNU time measures it, since a child of this process would start with this process's peak."""
    nhctl("-f%M", "-o", "peak", BUILD / "bin/nhctl", "sql", *LIMIT, "--output", "out", query, program="time")
    assert_small(int((nhctl.work / "peak").read_text()))
    return [line.split(",") for line in read_parts(nhctl.work / "out").splitlines()[1:]]


LONG = "(SELECT id, repeat(md5(CAST(id AS STRING)), 3000) s FROM range(700))"
WIDE = ", ".join(f"id + {i} c{i}" for i in range(1000))
LARGE_ROWS = {
    "sort": (f"SELECT sum(length(s)) FROM (SELECT s FROM {LONG} ORDER BY s LIMIT 600 OFFSET 100)", 600 * 96000),
    "distinct": (f"SELECT count(DISTINCT s) FROM {LONG}", 700),
    "window": (f"SELECT count_if(s < t) FROM (SELECT s, lead(s) OVER (ORDER BY s) t FROM {LONG})", 699),
    "explode": (
        f"SELECT sum(length(s || x)) FROM (SELECT s, explode(sequence(1000, 1999)) x FROM {LONG} WHERE id = 0)",
        1000 * 96004,
    ),
    "columns": (f"SELECT count(*) FROM (SELECT DISTINCT {WIDE} FROM range(2500))", 2500),
}


@pytest.mark.parametrize("name", LARGE_ROWS)
def test_large_rows_come_in_short_batches(nhctl, name):
    query, expected = LARGE_ROWS[name]
    assert run_within_limit(nhctl, query) == [[str(expected)]]


def test_median_and_mode_of_a_dominant_key_spill(nhctl):
    rows = "(SELECT nullif(id % 100 = 0, false) k, id v FROM range(1000000))"
    found = run_within_limit(
        nhctl, f"SELECT k, median(v), mode(if(v < 9, 777777, v)) FROM {rows} GROUP BY k ORDER BY k"
    )
    assert found == [["", "500000.0", "777777"], ["true", "499950.0", "100"]]


@pytest.mark.parametrize(
    ("way", "split"), [("GROUP BY k", "100K"), ("GROUP BY k", "1G"), ("OVER (PARTITION BY k)", "1G")]
)
def test_states_on_disk_give_the_same_answers(nhctl, way, split):
    count, window = 30000, way if "OVER" in way else ""
    keys = [i % 3 if i % 10 else i for i in range(count)]
    calls = [
        "median(v) {}",
        "element_at(percentile(v, array(0, 0.25, 1), id % 3) {}, 2)",
        "mode(s) {}",
        "mode(s, true, true) {}",
        "element_at(mode(array(v)) {}, 1)",
        "size(collect_set(v % 5000) {})",
        "median(nullif(v, v)) {}",
        "count(*) {}",
        "percentile(odd, 0.6) {}",
        "mode(odd) {}",
    ]
    values = "id * id % 30011 - 9000 v, 'a text that is long ' || id * 7 % 9001 s"
    values += ", element_at(array(NULL, double('NaN'), double('-0.0'), 0, id, -id, id / 7), int(id % 7) + 1) odd"
    rows = f"(SELECT id, if(id % 10 = 0, id, id % 3) k, {values} FROM range({count}))"
    columns = ", ".join(call.format(window) for call in calls)
    query = f"SELECT DISTINCT k, {columns} FROM {rows} {'' if window else way} ORDER BY k"
    short = nhctl("sql", "--format", "csv", "--memory", "512K", "--threads", 1, "--split-bytes", split, query).stdout
    assert short == nhctl("sql", "--format", "csv", query).stdout
    numbers = [i * i % 30011 - 9000 for i in range(count) if keys[i] == 1]
    found = short.splitlines()[2].split(",")
    assert float(found[1]) == statistics.median(numbers)
    assert int(found[5]) == min(Counter(numbers).items(), key=lambda pair: (-pair[1], pair[0]))[0]


@pytest.mark.parametrize("call", ["collect_list(s)", "collect_set(s) OVER ()"])
def test_a_list_that_cannot_fit_is_refused(nhctl, call):
    message = nhctl.fails("sql", *LIMIT, f"SELECT size({call}) FROM {LONG}")
    assert "GROUP_TOO_LARGE" in message and call.partition("(")[0] in message


def test_an_executor_refuses_such_a_list_too(nhctl):
    assert "GROUP_TOO_LARGE" in nhctl.fails("submit", *LIMIT, "--workers", 1, TEST_JOBS / "large_group.c")


def test_a_default_limit_refuses_no_list_that_the_machine_can_hold(nhctl, start_cluster):
    start_cluster("--sharers", 256)
    assert nhctl("sql", "--format", "csv", f"SELECT size(collect_list(s)) n FROM {LONG}").stdout == "n\n700\n"


def test_a_slow_reader_holds_back_every_process(deploy):
    nhctl = deploy(memory="16M")
    query = "SELECT id, id + 1 FROM range(2000000000)"
    with nhctl.start("sql", "--format", "csv", query, stderr=subprocess.DEVNULL) as job:
        job.stdout.read(4 << 20)
        work = []

        def has_stopped():
            times = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in nhctl.processes()]
            work.append(sum(int(fields[11]) + int(fields[12]) for fields in times))
            return len(work) > 10 and work[-1] - work[-10] <= 1

        wait_until(has_stopped)
        for pid in nhctl.processes():
            assert_small(status_of(pid, "status", "VmHWM"))
            assert status_of(pid, "io", "wchar") < 256 << 20
        job.stdout.close()
