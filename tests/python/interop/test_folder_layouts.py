"""`key=value` folders, to and from pyarrow's datasets."""

import datetime

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

NAMES = ["a/b", "é x", "100%", "..", "k=v", "a+b", None]
ROWS = [{"n": n, "name": name, "day": datetime.date(2024, 1, 1 + n % 2)} for n, name in enumerate(NAMES)]
KEYS = ds.partitioning(pa.schema([("name", pa.string()), ("day", pa.date32())]), flavor="hive")


@pytest.mark.parametrize(("kind", "options"), [("csv", {"header": True}), ("parquet", {}), ("json", {})])
def test_pyarrow_reads_our_folders(spark, tmp_path, kind, options):
    frame = spark.createDataFrame(pa.Table.from_pylist(ROWS))
    frame.write.partitionBy("name", "day").save(tmp_path / "out", kind, **options)
    assert ds.dataset(tmp_path / "out", format=kind, partitioning=KEYS).to_table().sort_by("n").to_pylist() == ROWS


@pytest.mark.parametrize(("kind", "options"), [("csv", {"header": True, "inferSchema": True}), ("parquet", {})])
def test_we_read_the_folders_of_pyarrow(spark, tmp_path, kind, options):
    ds.write_dataset(pa.Table.from_pylist(ROWS), tmp_path, format=kind, partitioning=KEYS)
    frame = spark.read.load(tmp_path, kind, **options).orderBy("n")
    assert [row.asDict() for row in frame.collect()] == ROWS
