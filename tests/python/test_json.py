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
