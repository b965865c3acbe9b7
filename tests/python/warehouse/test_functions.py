"""What the sweep of spellings cannot see: nested expressions, windows, stored types, indexes and Spark's dialect."""

import pytest

from nohassle.sql import Session

TABLES = """
CREATE SCHEMA spelt;
SET search_path = spelt;
CREATE TYPE mood AS ENUM ('sad', 'ok', 'Happy');
CREATE DOMAIN amount AS integer;
CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE EXTENSION citext SCHEMA pg_catalog;
CREATE TABLE t (id integer, small smallint, price numeric(10, 2), free numeric, dom amount, day date, ts timestamptz,
    s text, v varchar(9), c text COLLATE "C", own text COLLATE "de-x-icu", lax text COLLATE loose, ci citext,
    pad char(4), u uuid, m mood, d float8);
INSERT INTO t SELECT i, i % 7, i / 4.0, i / 8.0, i, DATE '2024-01-01' + i,
    TIMESTAMPTZ '2024-01-01Z' + i * interval '7h',
    w, w, w, w, w, w, w, md5(i::text)::uuid, (enum_range(NULL::mood))[i % 4], nullif(i % 5, 0) / 2.0
FROM generate_series(-5, 30) AS i,
    LATERAL (SELECT (ARRAY['a', 'A', 'a ', 'B', 'é', '', 'a%', E'''\\\\', '$1'])[(i + 5) % 10]) AS words(w);
RESET search_path;
"""
UUID = "c4ca4238-a0b9-2382-0dcc-509a6f75849b"
TEXTS = ["s", "v", "c", "own", "lax", "ci", "pad"]
INDEXED = [
    *("id = 3L", "id > 2.5", "2.5e0 >= id", "id < -2.5", "id IN (1L, 2L)", "small = 3", "dom = 4", "dom > 4.5"),
    *("price = 2", "price > 1.125", "price <= 1.25e0", "free = 0.125", "free > 3", "free IS NULL"),
    *("day = '2024-01-03'", "day > timestamp'2024-01-03 10:00:00'", "day <= timestamp'2024-01-03 00:00:00'"),
    *("ts >= date'2024-01-03'", "ts < '2024-01-03'", "c LIKE 'a%'", "startswith(c, 'a%')", "c < 'a'"),
    *(f"u = '{UUID}'", f"u IN ('{UUID}', 'x')", f"u >= '{UUID}'", "m = 'ok'", "m IN ('sad', 'none')", "m IS NULL"),
    *(f"{column} {test}" for column in TEXTS for test in ["= 'a'", "IN ('a   ', 'B')", "IS NULL"]),
]
UNINDEXED = [
    *(f"u = '{UUID.upper()}'", "m = 'none'", "m > 'ok'", "id = 2.5", "NOT (m = 'none')", "small < 100000"),
    *("own = lax", "ci = lax OR pad = s", "upper(own) < lower(lax)", r"s IN ('\'\\', '$1')", "ci LIKE 'a%'"),
    *(f"{column} < 'a'" for column in TEXTS),
]
WINDOW = "OVER (PARTITION BY small ORDER BY s, id)"
VALUES = [
    *("id - (small - 1) - -id", "-(-id) * (id + 1) % (small + 9)", "id & 3 | (small ^ id)", "(id > 1) = (d > 1)"),
    *("NOT (id > 1 OR d > 1) IS NULL", "(s < v) IN (id > 2, d IS NULL)", "id / 4 + price * id - d", "1L + id + 0.5"),
    *("concat(upper(own), lax) < ci", "month(date_add(last_day(ts), id))", "split(concat(s, ',x'), ',')[1]"),
    *("if(id > 3, 1L, small)", "coalesce(d, price, id)", "cast(-price AS string)", "greatest(own, lax, 'B')"),
    *("months_between(ts, day)", "sort_array(array(own, lax, s))", "array_max(array(s, v, 'B'))", "bround(price, 1)"),
    *(f"{call} {WINDOW}" for call in ["row_number()", "rank()", "dense_rank()", "percent_rank()", "cume_dist()"]),
    *(f"{call} {WINDOW}" for call in ["ntile(3)", "lag(s)", "lead(price, 2)", "lag(d, -1, 7)", "lead('x', 1, s)"]),
    *(f"{call} {WINDOW}" for call in ["nth_value(d, 2)", "sum(if(d > 1, id, NULL))", "max(lax)", "avg(price)"]),
]
AGGREGATES = [
    *(f"count(DISTINCT {arguments})" for arguments in ["lax", "ci", "pad", "d, s", "if(id > 3, s, NULL)"]),
    *(
        "sum(DISTINCT small)",
        "concat_ws(',', sort_array(collect_set(lax)))",
        "months_between(max(day), min(ts))",
        "percentile(price, 0.3)",
        "round(corr(id, price * price), 9)",
        "covar_pop(id, 0.1 + 0 * d)",
        "avg(if(id < 9, 9223372036854775807, -9223372036854775808) * int(id BETWEEN 2 AND 15))",
        "avg(DISTINCT d)",
        "size(collect_set(lax))",
        "min(ci)",
        "max(m)",
        "stddev(0.1 + 0 * d)",
        "count(if(d > 1, 1, NULL))",
    ),
]


@pytest.fixture(scope="module")
def sessions(url, admin):
    """One that pushes all it can, and one that pushes nothing."""
    admin.execute(TABLES)
    for (column,) in admin.execute("SELECT column_name FROM information_schema.columns WHERE table_schema = 'spelt'"):
        admin.execute(f"CREATE INDEX ON spelt.t ({column})")
    pair = [Session(warehouse=url, pushdown=mode) for mode in ["always", "never"]]
    yield pair
    for session in pair:
        session.stop()
    admin.execute("DROP SCHEMA spelt CASCADE")


def agreed_sql(sessions, admin, query):
    """The SQL for the query, whose rows are checked: they come from the server alone, with no second try."""
    pushed, local = (session.sql(query) for session in sessions)
    expected = sorted((tuple(row) for row in local.collect()), key=lambda row: row[0])
    assert sorted(admin.execute(pushed.sql()).fetchall(), key=lambda row: row[0]) == expected
    return pushed.sql()


def plan_without_scans(admin, sql):
    with admin.transaction():
        admin.execute(
            "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"
        )
        return str(admin.execute(f"EXPLAIN {sql}").fetchall())


@pytest.mark.parametrize("condition", INDEXED)
def test_a_filter_uses_the_index(sessions, admin, condition):
    sql = agreed_sql(sessions, admin, f"SELECT id FROM spelt.t WHERE {condition}")
    assert "Index Cond" in plan_without_scans(admin, sql)


@pytest.mark.parametrize("condition", UNINDEXED)
def test_a_filter_goes_by_the_bytes(sessions, admin, condition):
    agreed_sql(sessions, admin, f"SELECT id FROM spelt.t WHERE {condition}")


@pytest.mark.parametrize("key", [*TEXTS, "u", "m", "dom", "free"])
def test_a_join_uses_the_index(sessions, admin, key):
    query = f"SELECT a.id * 100 + b.id FROM spelt.t a JOIN spelt.t b ON a.{key} = b.{key}"
    assert "Index Cond" in plan_without_scans(admin, agreed_sql(sessions, admin, query))


@pytest.mark.parametrize("key", ["u", "pad", "free"])
def test_a_join_with_a_computed_key_uses_the_index(sessions, admin, key):
    computed = f"SELECT max({key}) AS k, min(id) AS id FROM spelt.t WHERE id = 1"
    query = f"SELECT a.id * 100 + b.id FROM spelt.t a JOIN ({computed}) b ON a.{key} = b.k"
    assert f"Index Cond: ({key} =" in plan_without_scans(admin, agreed_sql(sessions, admin, query))


@pytest.mark.parametrize("value", VALUES)
def test_a_value_is_the_same(sessions, admin, value):
    agreed_sql(sessions, admin, f"SELECT id, {value} FROM spelt.t")


@pytest.mark.parametrize("value", AGGREGATES)
def test_an_aggregate_is_the_same(sessions, admin, value):
    agreed_sql(sessions, admin, f"SELECT small, {value} FROM spelt.t GROUP BY small")


def test_repeated_arguments_do_not_grow_without_end(sessions):
    value = "abs(d)"
    for _ in range(40):
        value = f"sqrt({value})"
    pushed, local = (session.sql(f"SELECT {value} FROM spelt.t ORDER BY id") for session in sessions)
    assert pushed.collect() == local.collect()
    with pytest.raises(Exception, match="repeat"):
        pushed.sql()


def test_a_chain_of_steps_does_not_repeat(sessions, admin):
    query = "SELECT id, id * 1000 AS n FROM spelt.t"
    for i in range(12):
        query = f"SELECT id, pmod(n, id + {100 - i}) AS n FROM ({query})"
    agreed_sql(sessions, admin, f"SELECT * FROM ({query}) WHERE n > 3")


def test_the_spark_dialect_reads_back_as_the_same_query(sessions):
    literals = [
        *("array(1Y, -2Y)", "map('${a}\\n', X'00FF')", "named_struct('a`b', 1.50, 'c', -0.0D)"),
        *("cast(1 AS decimal(9, 2))", "double('NaN')", "timestamp'2024-01-02 03:04:05.6'", "interval 90 minutes"),
    ]
    values = [*VALUES, "named_struct('x', id).x", "timestampadd(day, id, ts)", "try_cast(s AS int)", *literals]
    values += ["ts + make_interval(0, 1, 0, -2, 0, 0, 1.5)"]
    values += ["transform(array(id, 2), (x, i) -> x > i AND exists(array(small), y -> y < x + 1))"]
    frame = sessions[1].sql(f"SELECT id, {', '.join(f'{v} AS c{i}' for i, v in enumerate(values))} FROM spelt.t")
    again = sessions[1].sql(frame.sql(dialect="spark"))
    assert again.dtypes == frame.dtypes
    assert str(again.orderBy("id").collect()) == str(frame.orderBy("id").collect())
