"""Given and cached rows last as long as something leads to them, and no longer."""

import gc
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from nohassle.sql import Session
from nohassle.sql import functions as F


def numbers(spark, count=4):
    return spark.createDataFrame([(n, f"row number {n} of some") for n in range(count)], "n int, text string")


def settle(spark):
    gc.collect()
    assert numbers(spark, 1).count() == 1


def through_view(spark, query):
    numbers(spark).createOrReplaceTempView("t")
    frame = spark.sql(query)
    spark.catalog.dropTempView("t")
    return frame


@pytest.mark.parametrize(
    "query",
    [
        "select n from t",
        "with a as (select n from t), b as (select * from a) select * from b",
        "select id from range(9) where id in (select n from t)",
        "select id from range(9) where exists (select 1 from t where n = id)",
        "select (select max(n) from t where n <= id) from range(4)",
        "select n from range(9), lateral (select n from t where n = id)",
        "with recursive r(n) as (select 0 union all select t.n from r join t on t.n = r.n + 1) select * from r",
    ],
)
def test_a_query_outlives_its_view(spark, query):
    frame = through_view(spark, query)
    settle(spark)
    assert sorted(row[0] for row in frame.collect()) == [0, 1, 2, 3]


def test_views_outlive_their_frames(spark):
    numbers(spark).createTempView("t")
    numbers(spark, 3).cache().createGlobalTempView("g")
    spark.sql("create temp view v as select * from t union all select * from global_temp.g")
    spark.sql("cache table v")
    settle(spark)
    assert spark.table("v").count() == 7
    spark.catalog.clearCache()
    assert spark.table("v").count() == 7
    numbers(spark, 2).createOrReplaceTempView("t")
    settle(spark)
    assert spark.table("v").count() == 5


def test_columns_outlive_their_frames(spark, fails):
    column, largest = numbers(spark).n, numbers(spark).select(F.max("n")).scalar()
    matched = numbers(spark).where(F.col("n") == F.col("id").outer()).exists()
    settle(spark)
    frame = spark.range(9).where(matched).select(largest)
    del matched, largest
    settle(spark)
    assert frame.collect() == [(3,)] * 4
    with fails("[A-Z_.]+", match="n"):
        numbers(spark).select(column)


def test_a_column_outlives_its_session(spark, fails):
    with Session() as other:
        column = numbers(other).n
    del other
    settle(spark)
    with fails("SESSION_NOT_SAME"):
        numbers(spark).select(column)


def test_an_iterator_outlives_its_frame(spark):
    rows = numbers(spark, 50_000).cache().crossJoin(numbers(spark, 4).select(F.col("n").alias("m"))).toLocalIterator()
    first = next(rows)
    settle(spark)
    assert first.n + sum(row.n for row in rows) == 4 * sum(range(50_000))


def test_a_repeated_action_follows_its_frame(spark):
    frame = numbers(spark)
    for step in (frame.cache, frame.unpersist, frame.cache):
        assert [frame.count(), len(frame.take(1)), len(frame.take(3)), frame.tail(1)[0].n] == [4, 1, 3, 3]
        step()


def test_threads_drop_frames_during_actions(spark):
    def total(count):
        frames = [numbers(spark, count).cache() for _ in range(3)]
        return sum(frames.pop().union(numbers(spark, 1)).count() for _ in range(3))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(40))) == [3 * (count + 1) for count in range(40)]


@pytest.mark.parametrize(
    "step",
    [
        "spark.createDataFrame(rows, 'text string').count()",
        "spark.createDataFrame(rows, 'text string').createOrReplaceTempView('t'); spark.table('t').count()",
        "spark.range(500_000).cache().count()",
    ],
)
def test_a_loop_does_not_keep_its_rows(step):
    """Each of the 40 steps handles 4 MB."""
    code = f"""
        import resource
        from nohassle.sql import Session

        def resident_after(steps):
            for _ in range(steps):
                {step}
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

        spark, rows = Session(), [("x" * 4000,)] * 1000
        before = resident_after(10)
        print(resident_after(40) - before)
    """
    # ASan would otherwise hold on to what is freed.
    env = {**os.environ, "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}
    growth = subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], env=env)
    assert int(growth) < 40 << 20
