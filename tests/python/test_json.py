"""`read.json` and `write.json`."""

import datetime
import json
import re
from pathlib import Path

import pytest

from nohassle.sql import functions as F

ROWS = 20_000


def long_file(folder, last):
    path = folder / "in.json"
    records = [{"id": i, "pad": "x" * 200} for i in range(ROWS)] + [last]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


def test_a_file_without_surprises_is_read_once(spark, tmp_path):
    path = long_file(tmp_path, {"id": -1})
    before = bytes_read()
    frame = spark.read.json(path)
    assert frame.withColumn("n", frame.id + frame["id"]).agg(F.min("n")).collect()[0][0] == -2
    assert path.stat().st_size <= bytes_read() - before < 1.5 * path.stat().st_size


@pytest.mark.parametrize(
    "find",
    [
        lambda frame: frame.filter("id < 0").collect()[0].late,
        lambda frame: frame.agg(F.max(frame.late)).first()[0],
        lambda frame: frame.agg(F.max(frame["late"])).first()[0],
        lambda frame: frame.agg(F.max(frame.columns[1])).first()[0],
        lambda frame: frame.withColumnRenamed("late", "x").agg(F.max("x")).first()[0],
        lambda frame: frame.fillna(3, ["late"]).agg(F.max("late")).first()[0],
        lambda frame: frame.dropna().select("id").first()[0] + 8,
        lambda frame: frame.dropna().count() + 6,
        lambda frame: frame.cache().filter("id < 0").first().late,
        lambda frame: frame.rdd.map(lambda row: row.late or 0).max(),
        lambda frame: json.loads(frame.filter("id < 0").toJSON().first())["late"],
    ],
)
def test_a_late_field_is_there_however_it_is_asked_for(spark, tmp_path, find):
    assert find(spark.read.json(long_file(tmp_path, {"id": -1, "late": 7, "pad": ""}))) == 7


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT count(*) FROM j NATURAL JOIN (SELECT 7 late)", 1),
        ("SELECT count(*) FROM (SELECT * FROM j WHERE k = 1) NATURAL JOIN (SELECT 7 late)", 0),
        ("SELECT count(*) FROM (SELECT s.* FROM j) NATURAL JOIN (SELECT 7 late)", 1),
        ("SELECT count(*) FROM (SELECT inline(array(s)) FROM j) NATURAL JOIN (SELECT 7 late)", 1),
        ("SELECT (SELECT count(*) FROM j WHERE late = 7) FROM (SELECT 7 late)", 1),
        ("SELECT count(*) FROM (SELECT 1 late, late + 1 n FROM j) WHERE n = 8", 1),
        ("SELECT count(*) FROM (SELECT DISTINCT * FROM j)", 2),
        ("SELECT count(DISTINCT struct(* EXCEPT (k))) FROM j", 2),
        ("SELECT (SELECT max(late) FROM j) + (SELECT max(late) FROM j2) + (SELECT max(late) FROM j3)", 21),
        ("SELECT max(late) FROM (SELECT late FROM j UNION ALL SELECT late FROM j2)", 7),
        ("SELECT max(x) FROM (SELECT s.* FROM j UNION ALL SELECT s.* FROM j2)", 1),
    ],
)
def test_a_late_field_counts_where_its_lack_is_no_error(spark, tmp_path, query, expected):
    usual = {"pad": "x" * 1000, "s": {"x": 1}}
    for key, text in enumerate([(json.dumps(usual) + "\n") * 1100, '{"late": 7, "s": {"late": 7}}'], 1):
        (tmp_path / f"k={key}").mkdir()
        (tmp_path / f"k={key}" / "in.json").write_text(text)
    tables = ", ".join(f"{name} AS (SELECT * FROM json.`{tmp_path}`)" for name in ("j", "j2", "j3"))
    assert spark.sql(f"WITH {tables} {query}").first()[0] == expected


def test_a_late_field_is_not_taken_for_missing(spark, tmp_path):
    path = long_file(tmp_path, {"late": 7})
    united = spark.read.json(path).unionByName(spark.sql("SELECT 7 late"), allowMissingColumns=True)
    assert united.filter("late = 7").count() == 2
    spark.read.json(path).limit(0).write.parquet(tmp_path / "out")
    assert spark.read.parquet(tmp_path / "out").columns == ["id", "late", "pad"]


def test_strings_are_read_by_worker_processes(start_nhctl, tmp_path):
    (tmp_path / "job.py").write_text("""
from nohassle.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
strings = spark.sparkContext.parallelize(range(5), 2).map(lambda n: '{"a": %d}' % n)
print(spark.read.json(strings).groupBy().sum("a").first()[0])
""")
    job = start_nhctl("submit", "--workers", "2", "job.py")
    assert job.communicate()[0] == "10\n"


def test_what_is_written_reads_back(spark, tmp_path):
    schema = "t timestamp, m map<string,int>, b binary, k int"
    rows = [
        (datetime.datetime(2024, 1, 31, 9, 30, 0, 120000), {"a": None}, b"\xff", 1),
        (datetime.datetime(2024, 1, 31, 9, 30, 0, 120001), None, None, 2),
    ]
    spark.createDataFrame(rows, schema).write.partitionBy("k").json(tmp_path / "out", compression="gzip")
    assert [tuple(row) for row in spark.read.json(tmp_path / "out", schema).collect()] == rows
    assert [row.value for row in spark.read.text(tmp_path / "out").collect()] == [
        '{"t":"2024-01-31T09:30:00.120Z","m":{"a":null},"b":"/w=="}',
        '{"t":"2024-01-31T09:30:00.120001Z"}',
    ]


def test_options(spark, tmp_path, fails):
    frame = spark.sql("SELECT date'2024-01-31' d, cast(null AS int) n")
    frame.write.json(tmp_path / "out", dateFormat="d/M/yyyy", ignoreNullFields=False)
    assert spark.read.text(tmp_path / "out").first().value == '{"d":"31/1/2024","n":null}'
    reader = spark.read.format("json").schema("d date, n int").option("multiLine", True)
    assert reader.load(tmp_path / "out", dateFormat="d/M/yyyy").collect() == frame.collect()
    with fails("UNSUPPORTED_OPTION", match="prety"):
        frame.write.json(tmp_path / "other", prety=True)
    with fails("COLUMN_ALREADY_EXISTS"):
        frame.select("d", "d").write.json(tmp_path / "other")


def test_strings_are_read_like_a_file(spark):
    strings = spark.sparkContext.parallelize(['{"a": 1}', '{"a": 2.5,\n"b": [true]}'])
    assert [tuple(row) for row in spark.read.json(strings).collect()] == [(1.0, None), (2.5, [True])]
