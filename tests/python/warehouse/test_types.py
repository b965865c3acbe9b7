"""PostgreSQL's types as Python gets them, and that steps on them give one answer wherever they run."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from nohassle.sql import functions as F

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
# The declaration, two values in SQL, our type, and the first value in Python.
COLUMNS = [
    ("boolean", "true", "false", "boolean", True),
    ("smallint", "-3", "4", "smallint", -3),
    ("real", "0.5", "'NaN'", "float", 0.5),
    ("numeric(30,4)", "-1.5", "2", "decimal(30,4)", Decimal("-1.5")),
    ("numeric", "0.125", "1e19", "decimal(38,18)", Decimal("0.125")),
    ("varchar(9)", "'Zebra'", "'apple'", "string", "Zebra"),
    ("char(3)", "'a'", "E'a\\t'", "string", "a  "),
    ("uuid", f"'{UUID}'", f"'0{UUID[1:]}'", "string", UUID),
    ("json", "'{\"a\":1}'", "'2'", "string", '{"a":1}'),
    ("jsonb", "'{\"a\":1}'", "'10'", "string", '{"a": 1}'),
    ("bytea", "'\\x00ff'", "''", "binary", b"\x00\xff"),
    ("date", "'1500-02-28'", "'2024-02-29'", "date", date(1500, 2, 28)),
    ("timestamptz", "'2024-01-01 00:00+01'", "'epoch'", "timestamp", datetime(2023, 12, 31, 23)),
    ("timestamp", "'2024-01-01'", "'epoch'", "timestamp_ntz", datetime(2024, 1, 1)),
    ("time", "'01:02:03'", "'24:00'", "timestamp_ntz", datetime(1970, 1, 1, 1, 2, 3)),
    ("interval", "'25 hours'", "'1 day 30 minutes'", "interval day to second", timedelta(hours=25)),
    ("kinds.mood", "'sad'", "'ok'", "string", "sad"),
    ("kinds.price", "1.5", "10", "decimal(6,2)", Decimal("1.5")),
    ("inet", "'10.0.0.1'", "'9.0.0.0/8'", "string", "10.0.0.1"),
    ("int[]", "'[0:1]={1,NULL}'", "'{1,2}'", "array<int>", [1, None]),
    ("kinds.mood[]", "'{sad}'", "'{ok}'", "array<string>", ["sad"]),
]


@pytest.fixture(scope="module")
def every(admin):
    admin.execute(
        "CREATE SCHEMA kinds; CREATE TYPE kinds.mood AS ENUM ('sad', 'ok'); CREATE DOMAIN kinds.price AS numeric(6,2)"
    )
    declared = ", ".join(f"c{i} {column[0]}" for i, column in enumerate(COLUMNS))
    first, second = (", ".join(column[i] for column in COLUMNS) for i in (1, 2))
    admin.execute(f'CREATE TABLE kinds."Every" (id int, {declared})')
    admin.execute(f'INSERT INTO kinds."Every" VALUES (1, {first}), (2, {second}); INSERT INTO kinds."Every" VALUES (3)')
    yield "kinds.Every"
    admin.execute("DROP SCHEMA kinds CASCADE")


@pytest.mark.parametrize("workers", [None, 2])
def test_every_type_is_read(connect, every, workers):
    frame = connect(workers=workers).table(every)
    assert [kind for _, kind in frame.dtypes[1:]] == [column[3] for column in COLUMNS]
    rows = frame.orderBy("id").collect()
    assert list(rows[0][1:]) == [column[4] for column in COLUMNS]
    assert set(rows[2][1:]) == {None}


def test_every_type_has_one_order(connect, every):
    def orders(pushdown):
        frame = connect(pushdown=pushdown).table(every)
        ranks = [F.expr(f"rank() OVER (ORDER BY c{i})") for i in range(len(COLUMNS))]
        return frame.select("id", *ranks).orderBy("id").collect()

    assert orders("always") == orders("never")


def test_an_array_starts_at_its_first_element(pg, connect, pushdown):
    pg.execute("CREATE TABLE t (a int[]); INSERT INTO t VALUES ('[5:6]={1,2}'), ('{1,2}')")
    frame = connect(pushdown=pushdown).table("t").distinct()
    assert frame.selectExpr("a[0]", "size(a)").collect() == [(1, 2)]


def test_infinities_compare_and_sort(pg, connect, pushdown):
    pg.execute("CREATE TABLE t (id int, d date, s timestamptz)")
    pg.execute("INSERT INTO t VALUES (3, 'infinity', 'infinity'), (1, '-infinity', '-infinity'), (2, 'epoch', 'epoch')")
    frame = connect(pushdown=pushdown).table("t")
    assert frame.orderBy("d").select("id").collect() == [(1,), (2,), (3,)]
    assert frame.where("s > TIMESTAMP '9999-01-01 00:00:00'").select("id").collect() == [(3,)]
    assert frame.where("d > current_timestamp()").select("id").collect() == [(3,)]
    assert frame.where("d = s").count() == 3
    moved = frame.selectExpr("date_add(d, 1) >= d", "1 + d >= d", "d - 1 <= d")
    assert set(moved.collect()) == {(True, True, True)}
    signs = frame.orderBy("id").selectExpr("sign(datediff(DATE '2024-01-01', d))", "sign(datediff(d, '1900-01-01'))")
    assert signs.collect() == [(1, -1), (1, 1), (-1, 1)]
    assert frame.selectExpr("count(*) OVER (ORDER BY d RANGE 1 PRECEDING)").collect() == [(1,)] * 3
    for zone in ["UTC", "+05:00", "America/New_York"]:
        frame.sparkSession.conf.set("spark.sql.session.timeZone", zone)
        same = frame.sparkSession.sql("SELECT date(s) = d, s::timestamp_ntz = d::timestamp_ntz FROM t WHERE id <> 2")
        assert same.collect() == [(True, True)] * 2


def test_infinities_are_shown(pg, spark, capsys):
    pg.execute("CREATE TABLE t AS SELECT date 'infinity' AS d, timestamptz '-infinity' AS s")
    spark.table("t").show()
    assert "|infinity|-infinity|" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["WIN1252", "SQL_ASCII"])
def test_a_database_in_another_encoding_is_only_read_and_written(url, admin, connect, fails, encoding):
    name = f"{admin.info.dbname}_other"
    admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE_PROVIDER libc LOCALE 'C'")
    try:
        spark = connect(warehouse=f"{url}_other", pushdown="always")
        spark.createDataFrame([("€",), ("é",)], "`é` string").write.saveAsTable("t")
        frame = spark.table("t").selectExpr("`é` AS s", "length(`é`) AS n")
        assert frame.orderBy("s").collect() == [("é", 1), ("€", 1)]
        frame.where("s > 'é'").write.saveAsTable("later")
        assert spark.table("later").collect() == [("€", 1)]
        with fails("NOT_PUSHABLE", match="UTF8"):
            frame.sql()
    finally:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize(
    ("kind", "usual", "odd", "expected"),
    [
        ("numeric", "1", "1e-25", Decimal("1e-25")),
        ("numeric", "1", "1e30", Decimal("1e30")),
        ("numeric[]", "'{1}'", "'{1e-25}'", [Decimal("1e-25")]),
        ("interval", "'1 day'", "'1 month'", "1 mon"),
    ],
)
def test_a_late_value_that_does_not_fit_changes_the_type(pg, connect, kind, usual, odd, expected):
    pg.execute(f"CREATE TABLE t (v {kind}); INSERT INTO t SELECT {usual} FROM generate_series(1, 5000)")
    pg.execute(f"INSERT INTO t VALUES ({odd})")
    values = [row.v for row in connect(split_bytes=65536).table("t").toLocalIterator()]
    assert len(values) == 5001
    assert expected in values


@pytest.mark.parametrize(("kind", "value"), [("numeric", "'NaN'"), ("numeric", "1e50"), ("int[]", "'{{1},{2}}'")])
def test_a_value_that_no_type_holds_fails_only_its_column(pg, spark, fails, kind, value):
    pg.execute(f"CREATE TABLE t (odd {kind}, fine numeric); INSERT INTO t VALUES ({value}, 1e-20)")
    with fails("UNREADABLE_VALUE", match='"odd"'):
        spark.table("t").select("odd").collect()
    assert spark.table("t").select("fine").collect() == [(Decimal("1e-20"),)]
