"""RDDs and SparkContext. Expected values are PySpark's."""

import os
import subprocess
import sys
from operator import add

import pytest

from nohassle.mapreduce import planning
from nohassle.sql import Row, Session

PAIRS = [("a", 1), ("b", 2), ("a", 3)]
OTHERS = [("a", 9), ("c", 8)]


@pytest.fixture(params=[True, False], ids=["hosted", "compiled"])
def sc(spark, request, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", request.param)
    return spark.sparkContext


def test_steps(sc):
    numbers, pairs, others = sc.parallelize([3, 1, 2, 3], 2), sc.parallelize(PAIRS, 2), sc.parallelize(OTHERS, 2)
    cases = [
        (numbers.map(lambda x: x + 1).filter(lambda x: x > 2).flatMap(lambda x: [x, -x]), [4, -4, 3, -3, 4, -4]),
        (pairs.flatMapValues(lambda v: range(v - 1)), [("b", 0), ("a", 0), ("a", 1)]),
        (pairs.mapValues(str).values() + pairs.keys(), list("123aba")),
        (numbers.distinct(), [3, 1, 2]),
        (numbers.intersection(sc.range(2, 9)), [2, 3]),
        (numbers.subtract(sc.parallelize([1, None])), [2, 3, 3]),
        (pairs.subtractByKey(others), [("b", 2)]),
        (sc.range(2).cartesian(others.keys()), [(0, "a"), (0, "c"), (1, "a"), (1, "c")]),
        (pairs.reduceByKey(add), [("a", 4), ("b", 2)]),
        (numbers.groupBy(lambda x: x % 2).mapValues(list), [(0, [2]), (1, [3, 1, 3])]),
        (pairs.foldByKey(10, add), [("a", 24), ("b", 12)]),
        (pairs.aggregateByKey([], lambda a, v: a.append(v) or a, add), [("a", [1, 3]), ("b", [2])]),
        (pairs.coalesce(1).combineByKey(str, lambda a, v: f"{a}+{v}", add), [("a", "1+3"), ("b", "2")]),
        (numbers.sortBy(lambda x: -x), [3, 3, 2, 1]),
        (pairs.sortByKey(False), [("b", 2), ("a", 1), ("a", 3)]),
        (pairs.join(others), [("a", (1, 9)), ("a", (3, 9))]),
        (pairs.fullOuterJoin(others).values(), [(1, 9), (3, 9), (2, None), (None, 8)]),
        (pairs.cogroup(others), [("a", ([1, 3], [9])), ("b", ([2], [])), ("c", ([], [8]))]),
        (numbers.zipWithIndex().glom(), [[(3, 0), (1, 1)], [(2, 2), (3, 3)]]),
        (sc.union([sc.emptyRDD(), numbers.keyBy(str)]).keys(), list("3123")),
    ]
    assert [rdd.collect() for rdd, _ in cases] == [expected for _, expected in cases]


def test_actions(sc):
    numbers, pairs = sc.parallelize([3, 1, 2, 2], 2), sc.parallelize(PAIRS)
    assert (numbers.count(), numbers.first(), numbers.take(2), numbers.isEmpty()) == (4, 3, [3, 1], False)
    assert (numbers.top(2), numbers.takeOrdered(1, lambda x: -x)) == ([3, 2], [3])
    assert (numbers.sum(), numbers.mean(), numbers.min(), numbers.max(lambda x: -x)) == (8, 2.0, 1, 1)
    assert (numbers.reduce(add), numbers.fold(1, add), numbers.aggregate(0, max, add)) == (8, 11, 5)
    assert numbers.stats().asDict(True)["variance"] == numbers.variance() == pytest.approx(0.5)
    assert (numbers.countByValue(), pairs.countByKey()) == ({1: 1, 2: 2, 3: 1}, {"a": 2, "b": 1})
    assert (pairs.collectAsMap(), pairs.lookup("a")) == ({"a": 3, "b": 2}, [1, 3])
    seen = []
    numbers.foreach(seen.append)
    numbers.foreachPartition(lambda items: seen.append(list(items)))
    assert seen == [*numbers.toLocalIterator(), [3, 1], [2, 2]]
    assert (sc.emptyRDD().sum(), sc.emptyRDD().glom().collect(), sc.emptyRDD().getNumPartitions()) == (0, [], 0)
    with pytest.raises(ValueError, match="empty"):
        sc.parallelize([]).first()


def test_partitions(sc):
    assert sc.range(10, numSlices=3).glom().collect() == [[0, 1, 2], [3, 4, 5], [6, 7, 8, 9]]
    rdd = sc.parallelize(list(range(10)), 3).filter(lambda x: x % 3)
    assert rdd.mapPartitionsWithIndex(lambda i, items: [(i, sum(items))]).collect() == [(0, 3), (1, 9), (2, 15)]
    assert rdd.repartition(2).glom().map(len).collect() == [3, 3]
    assert rdd.coalesce(5).getNumPartitions() == 3
    for replaces in (False, True):
        sample = sc.range(2000).sample(replaces, 0.25, 1)
        assert 400 < sample.count() < 600
        assert sample.collect() == sample.collect()


def test_cache_and_copies(sc):
    calls = []
    lists = sc.range(3).map(lambda x: calls.append(x) or [x])
    grown = lists.map(lambda items: items.append(0) or items)
    lists.cache()
    assert grown.collect() == grown.collect() == [[0, 0], [1, 0], [2, 0]]
    assert calls == [0, 1, 2]
    assert lists.unpersist().count() == 3
    assert len(calls) == 6


def test_files_and_wrapped_functions_compile(sc, tmp_path):
    (tmp_path / "in").write_text("a b\nb c\n")
    weights = sc.broadcast({"b": 10})
    words = sc.textFile(str(tmp_path / "in")).flatMap(str.split).keyBy(lambda word: word.upper())
    counts = words.mapValues(lambda word: weights.value.get(word, 1)).flatMapValues(lambda n: [n, n])
    counts = counts.foldByKey(0, add).sortBy(lambda pair: -pair[1])
    pipeline = counts._pipeline()
    assert pipeline.tolist() == [("B", 40), ("A", 2), ("C", 2)]
    assert all(pipeline.last_run.compiled), pipeline.last_run
    counts.keys().saveAsTextFile(str(tmp_path / "out"))
    assert sorted(os.listdir(tmp_path / "out"))[:2] == ["_SUCCESS", "part-00000"]
    assert sc.textFile(f"{tmp_path}/out,{tmp_path}/in").collect() == ["B", "A", "C", "a b", "b c"]
    assert sc.wholeTextFiles(str(tmp_path / "in")).collect() == [(f"file:{tmp_path}/in", "a b\nb c\n")]


def test_frames(sc, spark, people):
    assert people.rdd.map(lambda row: (row.id, row.name)).toDF(["n", "s"]).first() == Row(n=1, s="ann")
    assert spark.createDataFrame(sc.parallelize([Row(a=1)])).dtypes == [("a", "bigint")]
    assert spark.createDataFrame(people.rdd, people.schema).count() == 4


def test_what_is_missing_says_so(sc, fails):
    for name, ask in [("RDD.pipe", lambda: sc.range(1).pipe), ("accumulator", lambda: sc.accumulator)]:
        with fails("NOT_IMPLEMENTED", match=name):
            ask()


def test_on_workers():
    with Session(workers=1) as spark:
        sc = spark.sparkContext
        names = sc.broadcast({0: {"even"}, 1: {"odd"}})
        pairs = sc.range(10, numSlices=1).map(lambda x: (min(names.value[x % 2]), x))
        sets = pairs.aggregateByKey(set(), lambda a, v: a | {v}, set.union)
        assert sets.mapValues(len).collect() == [("even", 5), ("odd", 5)]


def test_modules():
    script = """
import nohassle; nohassle.activate()
from pyspark import RDD, SparkContext
from pyspark.broadcast import Broadcast
from pyspark.sql.functions import PandasUDFType
import pyspark.rdd
with SparkContext("local[3]") as sc:
    assert type(sc.range(1)) is RDD is pyspark.rdd.RDD and type(sc.broadcast(1)) is Broadcast
    assert sc.range(1).getNumPartitions() == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_turn_of_a_loop_keeps_its_variables(sc):
    def scaled(value):
        return value * turn

    shuffled = cached = plain = sc.parallelize([("a", 1)])
    united = sc.emptyRDD()
    for turn in 2, 3, 5:
        shuffled = shuffled.map(lambda pair: (pair[0], scaled(pair[1]))).reduceByKey(max)
        cached = cached.mapValues(scaled).cache()
        united += sc.parallelize([1]).map(lambda value: value + turn)  # noqa: B023
        plain = plain.mapValues(scaled)
    assert shuffled.collect() == cached.collect() == [("a", 30)]
    assert united.collect() == [3, 4, 6] and plain.collect() == [("a", 125)]
