"""Pipelines as DataFrames, and DataFrames as sources."""

import operator

import pytest

from nohassle import DataSource
from nohassle.mapreduce import planning
from nohassle.sql import Row, Session
from nohassle.sql import functions as F


@pytest.fixture(autouse=True)
def compiles_eagerly(spark, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", False)


def test_the_items_of_a_frame_are_rows(people):
    assert repr(DataSource(people).tolist()) == repr(people.collect())
    named = DataSource(people).filter(lambda row: row.name == "ann")
    assert repr(named.tolist()) == repr(people.where("name = 'ann'").collect()) and named.last_run.compiled == [True]
    ages = DataSource(people).map(lambda row: (row["name"], row[2] or 0)).reduce_by_key(operator.add)
    assert ages.tolist() == [(None, 28), ("ann", 75), ("bob", 0)]
    assert ages.last_run.compiled == [True, True] and not ages.last_run.reruns


@pytest.mark.parametrize("names", [["0", "1"], ["*", "b"], ["a", "a"], ["a", "A"], ["count", "a.b"]])
def test_rows_keep_any_names(spark, names):
    frame = spark.createDataFrame([(1, 2)]).toDF(*names)
    assert repr(DataSource(frame).filter(lambda row: row[0] < row[1]).tolist()) == repr(frame.collect())


def test_a_null_raises_as_none_does(people):
    with pytest.raises(TypeError, match="NoneType"):
        DataSource(people).map(lambda row: row.age + 1).count()


def test_an_error_of_the_frame_is_its_own(spark, fails):
    with fails("DIVIDE_BY_ZERO"):
        DataSource(spark.range(3).selectExpr("1 / id AS x")).map(lambda row: row.x * 2).tolist()


def test_a_rerun_over_rows_in_no_fixed_order_hands_each_on_once():
    log = []
    with Session(batch_rows=5, split_bytes=200) as small:
        frame = small.sql("SELECT id FROM range(2000) ORDER BY id > 1000, hash(id, now())")
        powers = DataSource(frame).map(lambda row: row.id**6).map(lambda x: log.append(x) or x)
        assert powers.tolist() == log and sorted(log) == [x**6 for x in range(2000)]
    assert len(powers.last_run.reruns) == 1


@pytest.mark.parametrize(
    ("function", "schema", "dtypes"),
    [
        (lambda x: x, None, "value bigint"),
        (lambda x: x, "int", "value int"),
        (lambda x: x, "n smallint", "n smallint"),
        (lambda x: x / 2, ["half"], "half double"),
        (lambda x: (x, 1, "a"), None, "_1 bigint, _2 bigint, _3 string"),
        (lambda x: (x, (x, [x])), ["a"], "a bigint, _2 struct<_1:bigint,_2:array<bigint>>"),
        (lambda x: (x, None), "a int, b date", "a int, b date"),
        (lambda x: [x, x], None, "_1 bigint, _2 bigint"),
        (lambda x: [x, x], "array<int>", "value array<int>"),
        (lambda x: Row(a=x), None, "a bigint"),
        (lambda x: {"a": x}, None, "a bigint"),
    ],
)
def test_both_forms_give_the_same_frame(spark, function, schema, dtypes):
    typed = DataSource(range(3)).map(function).to_df(schema)
    hosted = spark.createDataFrame(DataSource(iter(range(3))).map(function), schema)
    for frame in typed, hosted:
        assert ", ".join(map(" ".join, frame.dtypes)) == dtypes
    assert repr(typed.collect()) == repr(hosted.collect()) and typed.count() == 3


def test_a_compiled_pipeline_stays_in_the_plan(spark, capsys):
    sums = DataSource(spark.range(10)).map(lambda row: (row.id % 2, row.id * 2)).reduce_by_key(operator.add)
    frame = sums.to_df(["parity", "total"]).where("total > 40")
    frame.explain()
    explained = capsys.readouterr().out
    assert "range" in explained and "sum(" in explained and "values" not in explained
    assert frame.collect() == DataSource(frame).tolist() == [Row(parity=1, total=50)]


def test_a_frame_falls_back_to_cpython_in_any_action(spark, tmp_path):
    pipeline = DataSource(range(3000)).map(lambda x: x**7 % 10)
    expected = [x**7 % 10 for x in range(3000)]
    frame = pipeline.to_df("digit int")
    frame.createTempView("digits")
    assert pipeline.last_run.compiled == [True]
    assert [row.digit for row in frame.toLocalIterator()] == expected
    assert spark.sql("SELECT sum(digit) FROM digits").first()[0] == sum(expected)
    assert DataSource(frame).map(lambda row: row.digit).tolist() == expected
    frame.write.csv(str(tmp_path / "out"))
    assert spark.read.csv(str(tmp_path / "out")).count() == 3000


def test_a_frame_raises_the_exception_of_its_function_and_no_other(spark, fails):
    bad, good = (DataSource(range(start, 3)).map(lambda x: 6 // x).to_df() for start in (0, 1))
    with pytest.raises(ZeroDivisionError):
        bad.collect()
    with fails("DIVIDE_BY_ZERO"):
        good.select(F.col("value") / 0).collect()


def test_a_frame_keeps_the_values_that_were_captured(fails):
    power = 2
    small = DataSource(range(5)).map(lambda x: x**power % 7).to_df()
    power = 50
    large = DataSource(range(5)).map(lambda x: x**power % 7).to_df()
    assert [row.value for row in small.collect()] == [row.value for row in large.collect()] == [0, 1, 4, 2, 2]
    power = 1
    with fails("PYTHON_CAPTURE_CHANGED"):
        large.collect()
