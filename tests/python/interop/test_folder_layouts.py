"""`key=value` folders, to and from pyarrow's datasets."""

import datetime

import pyarrow as pa
import pyarrow.dataset as ds

NAMES = ["a/b", "é x", "100%", "..", "k=v", "a+b", None]
ROWS = [{"n": n, "name": name, "day": datetime.date(2024, 1, 1 + n % 2)} for n, name in enumerate(NAMES)]
KEYS = ds.partitioning(pa.schema([("name", pa.string()), ("day", pa.date32())]), flavor="hive")


def test_pyarrow_reads_our_folders(spark, tmp_path):
    frame = spark.createDataFrame(pa.Table.from_pylist(ROWS))
    frame.write.partitionBy("name", "day").csv(tmp_path / "out", header=True)
    assert ds.dataset(tmp_path / "out", format="csv", partitioning=KEYS).to_table().sort_by("n").to_pylist() == ROWS


def test_we_read_the_folders_of_pyarrow(spark, tmp_path):
    ds.write_dataset(pa.Table.from_pylist(ROWS), tmp_path, format="csv", partitioning=KEYS)
    frame = spark.read.csv(tmp_path, header=True, inferSchema=True).orderBy("n")
    assert [row.asDict() for row in frame.collect()] == ROWS
