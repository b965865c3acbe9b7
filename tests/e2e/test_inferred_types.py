"""A value that the sampled types cannot hold, deep in a file, changes the types and not the job's outcome."""

import pytest
from harness import read_parts

ROWS = 600_000
SURPRISE_AT = 377_777


def surprising(nhctl, usual, surprise):
    values = [usual] * ROWS
    values[SURPRISE_AT] = surprise
    nhctl.write("in.csv", "id,v\n" + "".join(f"{i},{value}\n" for i, value in enumerate(values)))
    nhctl.env["NH_SPLIT_BYTES"] = "500K"


def query(nhctl, text):
    result = nhctl("sql", "--format", "csv", text)
    assert result.stderr == ""
    return result.stdout.splitlines()[1:]


def test_a_late_fraction(anywhere):
    surprising(anywhere, "1", "0.5")
    assert query(anywhere, "SELECT sum(v) FROM 'in.csv'") == [f"{ROWS - 0.5}"]


def test_no_row_escapes_with_the_sampled_type(nhctl):
    surprising(nhctl, "1", "0.5")
    assert query(nhctl, "SELECT v FROM 'in.csv'") == ["1.0"] * SURPRISE_AT + ["0.5"] + ["1.0"] * (
        ROWS - SURPRISE_AT - 1
    )
    assert query(nhctl, "SELECT v FROM 'in.csv' LIMIT 1") == ["1.0"]


@pytest.mark.parametrize(
    "text",
    [
        "SELECT sum(v) FROM range(1), 'in.csv'",
        "SELECT sum(v) FROM (SELECT 0 v UNION ALL SELECT v FROM 'in.csv')",
        "WITH t AS (TABLE 'in.csv') SELECT (SELECT sum(v) FROM t WHERE id >= r.id) FROM range(1) r",
        "CREATE TEMP VIEW t AS TABLE 'in.csv'; SELECT (SELECT sum(v) FROM t)",
    ],
)
def test_a_file_is_found_wherever_a_query_names_it(nhctl, text):
    surprising(nhctl, "1", "0.5")
    assert query(nhctl, text) == [f"{ROWS - 0.5}"]


def test_a_write_is_redone(anywhere):
    surprising(anywhere, "1", "007")
    anywhere("sql", "--output", "out", f"SELECT v FROM 'in.csv' WHERE id = {SURPRISE_AT}")
    assert set(read_parts(anywhere.work / "out").split()) == {"v", "007"}
    assert sorted(path.name for path in anywhere.work.iterdir()) == ["in.csv", "out"]


@pytest.mark.parametrize(
    ("usual", "surprise", "text", "expected"),
    [
        ("2000000000", "5000000000", "SELECT max(v + v) FROM 'in.csv'", "10000000000"),
        ("1", "n/a", "SELECT count(*) FROM 'in.csv' WHERE v = 'n/a'", "1"),
        ("true", "3", "SELECT max(v + 1) FROM 'in.csv' WHERE v <> 'true'", "4"),
    ],
    ids=["overflow", "cast", "binding"],
)
def test_errors_that_only_the_sampled_type_has(nhctl, usual, surprise, text, expected):
    surprising(nhctl, usual, surprise)
    assert query(nhctl, text) == [expected]


def test_an_error_that_stays_is_reported(nhctl):
    surprising(nhctl, "1", "0")
    assert "DIVIDE_BY_ZERO" in nhctl.fails("sql", "SELECT sum(1 / v) FROM 'in.csv'")


def test_a_schema_never_shows_the_sampled_type(nhctl):
    surprising(nhctl, "1", "0.5")
    source = """#include <nohassle.h>
        #include <stdio.h>
        int main(void) { puts(nh_schema(nh_select(nh_read_csv(nh_open(), "in.csv"), "v"))); }"""
    assert nhctl("submit", nhctl.write("job.c", source)).stdout == "struct<v:double>\n"


def test_a_late_value_settles_the_spelling(nhctl):
    rows = "1.234;01/02/2024\n" * 70_000
    text = "SELECT max(v), min(d) FROM 'in.csv'"
    nhctl.write("in.csv", f"Sales 2024\nv;d\n{rows}0,5;25/02/2024\n")
    assert query(nhctl, text) == ["1234.0,2024-02-01"]
    nhctl.write("in.csv", f"v;d\n{rows}")
    assert 'line 2: "1.234"' in nhctl.fails("sql", text)
    assert 'line 2: "01/02/2024"' in nhctl.fails("sql", "SELECT min(d) FROM 'in.csv'")
    assert query(nhctl, f"{text} WITH (dateFormat = 'M/d/yyyy', locale = 'en', 'header' true) t") == [
        "1.234,2024-01-02"
    ]
