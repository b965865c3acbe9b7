"""Reading with Spark's JDBC options."""

from urllib.parse import urlencode

import pytest

from nohassle.errors import PySparkException
from nohassle.sql import Session


@pytest.fixture
def spark(pg):
    """Has no warehouse of its own."""
    pg.execute('CREATE TABLE t AS SELECT generate_series(1, 4) AS n; CREATE TABLE "T" AS SELECT 9 AS n')
    with Session() as session:
        yield session


@pytest.fixture
def read(spark, jdbc):
    return lambda **options: spark.read.format("jdbc").options(**{"url": jdbc[0], **jdbc[1], **options}).load()


def numbers(frame):
    return sorted(row.n for row in frame.collect())


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"dbtable": "T"}, [1, 2, 3, 4]),
        ({"dbtable": ' public . "T" '}, [9]),
        ({"dbtable": "(SELECT n * 2 AS n FROM t WHERE n::text ~ '[12]') AS doubled"}, [2, 4]),
        ({"query": "SELECT max(n) AS n FROM t -- the last"}, [4]),
        ({"dbtable": "t", "driver": "org.postgresql.Driver", "fetchSize": 1, "pushDownLimit": True}, [1, 2, 3, 4]),
    ],
)
def test_sources(read, options, wanted):
    assert numbers(read(**options)) == wanted


def test_bounds_filter_nothing_and_predicates_do(spark, jdbc):
    url, properties = jdbc
    assert numbers(spark.read.jdbc(url, "t", "n", 2, 3, 2, properties=properties)) == [1, 2, 3, 4]
    assert numbers(spark.read.jdbc(url, "t", predicates=["n < 3", "n = 2 OR n = 4"], properties=properties)) == [
        1,
        2,
        2,
        4,
    ]
    assert numbers(spark.read.jdbc(url, "t", predicates=[], properties=properties)) == []


def test_properties_in_the_url_come_first(spark, jdbc, pg):
    pg.execute('CREATE SCHEMA "a b"; CREATE TABLE "a b".t AS SELECT 7 AS n')
    url = jdbc[0] + "?" + urlencode({**jdbc[1], "currentSchema": '"a b"'})
    assert numbers(spark.read.jdbc(url, "t", properties={"password": "wrong"})) == [7]
    assert numbers(spark.read.jdbc(url, "(SELECT n FROM t) s")) == [7]
    pg.execute('DROP SCHEMA "a b" CASCADE')


def test_a_custom_schema_casts(read):
    frame = read(query="SELECT n, n AS same FROM t", customSchema="N string, absent int")
    assert frame.dtypes == [("n", "string"), ("same", "int")] and numbers(frame.where("same < 3")) == ["1", "2"]


def test_pushing_can_be_turned_off(read, capsys):
    frame = read(dbtable="t", pushDownPredicate=False).where("n > 2")
    frame.explain()
    assert numbers(frame) == [3, 4] and "WHERE" not in capsys.readouterr().out


def test_reads_of_one_url_join_in_the_server(read):
    joined = read(dbtable="t").join(read(query="SELECT 3 AS n"), "n")
    assert numbers(joined) == [3] and "JOIN" in joined.sql("postgres")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"dbtable": "missing"}, "TABLE_OR_VIEW_NOT_FOUND"),
        ({"query": "SELEC 1"}, "syntax error"),
        ({}, "dbtable"),
        ({"dbtable": "t", "query": "SELECT 1"}, "dbtable"),
        ({"dbtable": "t", "pushDownPredicate": "perhaps"}, "pushDownPredicate"),
        ({"dbtable": "t", "sessionInitStatement": "SELECT 1"}, "sessionInitStatement"),
        ({"dbtable": "t", "ssl": True}, "SSL|certificate"),
        ({"dbtable": "t", "url": "jdbc:mysql://h/d?password=hunter2"}, "jdbc:mysql"),
        ({"dbtable": "t", "url": "jdbc:postgresql:d?password=hunter2&colour=red"}, "colour"),
        ({"dbtable": "t", "url": "jdbc:postgresql:d?password=a&hunter2"}, "INVALID_WAREHOUSE_URL"),
        ({"dbtable": "t", "url": "jdbc:postgresql:d?password=hunter2%"}, "INVALID_WAREHOUSE_URL"),
    ],
)
def test_refusals(read, options, named):
    with pytest.raises(PySparkException, match=named) as failure:
        read(**options)
    assert "hunter2" not in str(failure.value)
