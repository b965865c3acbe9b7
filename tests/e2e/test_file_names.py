"""input_file_name() names the file of each row, whatever steps lie between the scan and the call."""

import json

import pytest

ROWS = {"a 1.csv": range(300), "b.csv": range(300, 500)}
NAME = "input_file_name() AS name"
QUERIES = {
    "plain": f"SELECT n, {NAME} FROM 'in'",
    "sorted": f"SELECT n, {NAME} FROM (SELECT n + 0 AS n FROM 'in' WHERE n >= 0 ORDER BY -n LIMIT 1000)",
    "exploded": f"SELECT n, {NAME} FROM (SELECT explode(array(n)) AS n FROM 'in')",
    "joined": f"SELECT n, {NAME} FROM range(1000) JOIN 'in' ON id = n",
    "united": f"SELECT n, {NAME} FROM (SELECT n FROM 'in/a 1.csv' UNION ALL SELECT n FROM 'in/b.csv')",
    "grouped": f"SELECT n, {NAME} FROM 'in' GROUP BY n, name",
    "shared": f"WITH t AS (SELECT n FROM 'in' WHERE n >= 0) SELECT n, {NAME} FROM t WHERE n IN (SELECT n FROM t)",
}


@pytest.fixture
def query(nhctl, tmp_path):
    (tmp_path / "in").mkdir()
    for name, numbers in ROWS.items():
        (tmp_path / "in" / name).write_text("n\n" + "".join(f"{number}\n" for number in numbers))

    def run(sql, env=None):
        lines = nhctl("sql", "--format", "json", sql, env=env, cwd=tmp_path).stdout.splitlines()
        return sorted(tuple(json.loads(line).values()) for line in lines)

    return run


@pytest.mark.parametrize("env", [{}, {"NH_OPTIMIZER": "off"}, {"NH_WORKERS": 2, "NH_SPLIT_BYTES": 256}])
def test_each_row_has_its_file(query, tmp_path, env):
    expected = [(number, (tmp_path / "in" / name).as_uri()) for name, numbers in ROWS.items() for number in numbers]
    assert [shape for shape, sql in QUERIES.items() if query(sql, env) != expected] == []


def test_filter_by_name(query):
    assert query("SELECT count(*) FROM 'in' WHERE input_file_name() LIKE '%/b.csv'") == [(200,)]


def test_rows_of_no_file(query):
    assert query(f"SELECT {NAME} FROM (SELECT max(n) FROM 'in')") == [("",)]
    united = "SELECT n FROM 'in' WHERE n = 0 UNION ALL SELECT 1"
    assert query(f"SELECT n, input_file_name() = '' FROM ({united})") == [(0, False), (1, True)]


@pytest.mark.usefixtures("query")
def test_join_of_two_files_is_refused(nhctl, tmp_path):
    sql = f"SELECT {NAME} FROM 'in' a JOIN 'in' b USING (n)"
    assert "MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION" in nhctl.fails("sql", sql, cwd=tmp_path)
