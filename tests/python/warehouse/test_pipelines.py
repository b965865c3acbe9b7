"""Pipelines over tables."""

import operator

import pytest

from nohassle import DataSource
from nohassle.sql import functions as F


@pytest.fixture(autouse=True)
def sales(pg):
    pg.execute("CREATE TABLE sales AS SELECT 'r' || i % 3 AS region, i AS amount FROM generate_series(1, 3000) i")


def totals(spark):
    large = DataSource(spark.table("sales")).filter(lambda row: row.amount > 10)
    return large.map(lambda row: (row.region, row.amount * 2)).reduce_by_key(operator.add)


def test_lambdas_and_reducers_are_pushed_down(connect, capsys):
    totals(connect(pushdown="always")).explain()
    explained = capsys.readouterr().out
    assert "CPython" not in explained and "WHERE" in explained and "GROUP BY" in explained


def test_the_answer_is_the_same_wherever_it_runs(connect, pushdown, pg):
    pipeline = totals(connect(pushdown=pushdown))
    pg.execute("INSERT INTO sales VALUES (NULL, 11)")
    expected = [(f"r{k}", sum(i * 2 for i in range(11, 3001) if i % 3 == k)) for k in range(3)]
    assert pipeline.tolist() == [(None, 22), *expected] and not pipeline.last_run.reruns
    pg.execute("INSERT INTO sales VALUES ('r0', NULL)")
    with pytest.raises(TypeError, match="NoneType"):
        pipeline.tolist()


def test_a_rerun_hands_each_row_on_once(connect, pushdown):
    log = []
    rows = DataSource(connect(pushdown=pushdown, batch_rows=50).table("sales"))
    assert rows.map(lambda row: row.amount**6).map(log.append).count() == 3000
    assert sorted(log) == [i**6 for i in range(1, 3001)]


@pytest.mark.parametrize("function", [lambda row: (row.region, row.amount**7 % 5), lambda row: (row[0], hash(row[1]))])
def test_from_a_table_through_a_function_to_a_table(connect, pushdown, pg, function):
    spark = connect(pushdown=pushdown)
    DataSource(spark.table("sales")).map(function).to_df("region string, n int").write.saveAsTable("result")
    expected = sorted(map(function, spark.table("sales").collect()))
    assert sorted(pg.execute("SELECT * FROM result")) == expected


def test_compiled_udfs_are_pushed_down(connect):
    frame = connect(pushdown="always").table("sales").filter(F.udf(lambda n: n * 2 > 5990, "boolean")("amount"))
    assert frame.count() == 5 and "5990" in frame.sql()


def test_a_write_runs_again_when_a_compiled_udf_raises(connect, pg):
    spark = connect()
    last_digit = F.udf(lambda n: n**6 % 10, "int")
    spark.table("sales").select(last_digit("amount").alias("digit")).write.saveAsTable("digits")
    assert sorted(row.digit for row in spark.table("digits").collect()) == sorted(i**6 % 10 for i in range(1, 3001))
