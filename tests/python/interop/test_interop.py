"""pandas, NumPy and Arrow. Debian 12 lacks pyarrow, so .ci/run runs these in an environment of their own."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from nohassle.sql import functions as F

MOMENT = datetime(2024, 2, 29, 1, 2, 3)
LONG = "a string that is too long for a view"

# An Arrow type, the type that it becomes, and a value.
ARROW_TYPES = [
    (pa.null(), "void", None),
    (pa.bool_(), "boolean", True),
    (pa.int8(), "tinyint", -3),
    (pa.uint8(), "smallint", 255),
    (pa.uint32(), "bigint", 2**32 - 1),
    (pa.float32(), "float", 1.5),
    (pa.decimal128(5, 2), "decimal(5,2)", Decimal("-1.25")),
    (pa.decimal256(30, 2), "decimal(30,2)", Decimal("-1.25")),
    (pa.string(), "string", "é"),
    (pa.large_string(), "string", LONG),
    (pa.string_view(), "string", LONG),
    (pa.binary(2), "binary", b"ab"),
    (pa.dictionary(pa.int8(), pa.string()), "string", LONG),
    (pa.date32(), "date", date(1969, 1, 1)),
    (pa.date64(), "date", date(1969, 1, 1)),
    (pa.timestamp("ns"), "timestamp", MOMENT),
    (pa.timestamp("s", "UTC"), "timestamp", MOMENT),
    (pa.duration("ms"), "interval day to second", timedelta(seconds=-3)),
    (pa.large_list(pa.string()), "array<string>", ["a", None]),
    (pa.list_(pa.int32(), 2), "array<int>", [1, None]),
    (pa.map_(pa.string(), pa.list_(pa.bool_())), "map<string,array<boolean>>", {"k": [True], "l": None}),
    (pa.struct([("a", pa.int64())]), "struct<a:bigint>", (1,)),
]


@pytest.mark.parametrize(("arrow_type", "kind", "value"), ARROW_TYPES, ids=str)
def test_arrow_both_ways(spark, arrow_type, kind, value):
    values = [value, None, value] * 30
    table = pa.table({"v": pa.array(values, arrow_type)}).slice(5, 70)
    frame = spark.createDataFrame(pa.concat_tables([table, table.slice(0, 0), table]))
    assert frame.dtypes == [("v", kind)]
    assert [row.v for row in frame.collect()] == values[5:75] * 2
    back = frame.offset(1).toArrow()
    back.validate(full=True)
    assert spark.createDataFrame(back).collect() == frame.collect()[1:]


@pytest.mark.parametrize("batch_rows", [300, 40_000, 1_200_000])
def test_large_arrow_keeps_its_rows_in_order(spark, batch_rows):
    count = 1_200_000 if batch_rows > 300 else 200_000
    random = np.random.default_rng(batch_rows)
    words = pa.array(["", "é", "twelve bytes", "thirteen byte", LONG, "日本語" * 5]).take(random.integers(0, 6, count))
    columns = {
        "n": np.arange(count),
        "s": words,
        "gaps": pa.array(np.arange(count), mask=np.arange(count) % 50_000 == 7),
    }
    table = pa.table({**columns, "pair": pa.StructArray.from_arrays([words.cast(pa.binary())], ["b"])}).slice(3)
    back = spark.createDataFrame(table.to_reader(batch_rows)).toArrow()
    back.validate(full=True)
    assert back.equals(table)


def test_arrow_strings_must_each_be_whole(spark, fails):
    halves = pa.array(["é".encode()[:1], "é".encode()[1:] + LONG.encode()]).view(pa.string())
    with fails("INVALID_UTF8_STRING"):
        spark.createDataFrame(pa.table({"a": pa.chunked_array([pa.array(["fine"] * 200_000), halves])}))


def test_arrow_outlives_its_session(spark):
    table = spark.range(50_000).selectExpr("id", "array(string(id)) a", "cast(id as timestamp) t").toArrow()
    spark.stop()
    assert table.schema.types == [pa.int64(), pa.list_(pa.string()), pa.timestamp("us", "UTC")]
    assert table.slice(3600, 1).to_pylist() == [{"id": 3600, "a": ["3600"], "t": datetime(1970, 1, 1, 1, tzinfo=UTC)}]


def test_bad_arrow(spark, fails):
    def batches():
        raise OSError("the source broke")
        yield

    with fails("ARROW_STREAM_FAILED", match="the source broke"):
        spark.createDataFrame(pa.RecordBatchReader.from_batches(pa.schema([("a", pa.int8())]), batches()))
    with fails("VALUE_OUT_OF_BOUNDS"):
        spark.createDataFrame(pa.table({"a": pa.array([2**63], pa.uint64())}))
    with fails("INVALID_UTF8_STRING"):
        spark.createDataFrame(pa.table({"a": pa.array([b"\xff"]).view(pa.string())}))
    with fails("UNSUPPORTED_DATA_TYPE_FOR_ARROW_CONVERSION"):
        spark.createDataFrame(pa.table({"a": pa.array([1], pa.time32("s"))}))


def test_to_pandas(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    schema = "i int, n int, f float, b boolean, m boolean, d decimal(3,1), t timestamp, a array<int>, i2 interval day"
    rows = [(1, 2, 1.5, True, True, Decimal("1.5"), MOMENT, [1], timedelta(1)), (3, None, None, False, *[None] * 5)]
    frame = spark.createDataFrame(rows, schema).select("*", "i")
    table = frame.toPandas()
    assert list(table.columns) == frame.columns
    kinds = "int32 float64 float32 bool object object datetime64[ns] object timedelta64[ns] int32"
    assert [str(kind) for kind in table.dtypes] == kinds.split()
    assert table.iloc[0].tolist() == [*rows[0][:6], MOMENT + timedelta(hours=9), [1], timedelta(1), 1]
    assert table.iloc[1].isna().tolist() == [value is None for value in (*rows[1], 3)]
    assert frame.limit(0).toPandas().shape == (0, 10)


def test_pandas_times_are_in_the_session_zone_both_ways(spark, local_zone):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    frame = spark.createDataFrame(pd.DataFrame({"t": [MOMENT]}))
    assert frame.select(F.hour("t")).first()[0] == MOMENT.hour
    assert frame.toPandas().t[0] == MOMENT


def test_infinite_times_to_pandas(spark):
    times = spark.sql(f"SELECT timestamp_micros(col1) AS t FROM VALUES ({-(2**63)}), ({2**63 - 1})").toPandas().t
    assert list(times) == [pd.Timestamp.min.ceil("us"), pd.Timestamp.max.floor("us")]


def test_from_pandas(spark):
    columns = {"i": [1, 2], "f": [1.0, np.nan], "s": ["a", None], "t": [MOMENT, None], 5: pd.array([None, 1], "Int32")}
    table = pd.DataFrame(columns)
    frame = spark.createDataFrame(table)
    assert frame.schema.simpleString() == "struct<i:bigint,f:double,s:string,t:timestamp,5:bigint>"
    assert str([tuple(row) for row in frame.collect()]) == str(
        [(1, 1.0, "a", MOMENT, None), (2, np.nan, None, None, 1)]
    )
    assert spark.createDataFrame(table[["i", "f"]], "a double, b int").collect() == [(1.0, 1), (2.0, None)]


def test_numpy(spark):
    frame = spark.createDataFrame(np.arange(4).reshape(2, 2))
    assert frame.select(np.float64(0.5) * frame._2, F.lit(np.array([1, 2], np.int16))).dtypes[1][1] == "array<smallint>"
    assert frame.where(frame._1 == np.int64(2)).collect() == [(2, 3)]
