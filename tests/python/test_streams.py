"""Compression and encodings from Python."""

import gzip

import pytest

from nohassle import DataSource, TextSource


@pytest.mark.parametrize(("compression", "part"), [("gzip", "part_00000.csv.gz"), ("zstd", "part_00000.csv.zst")])
def test_parts_are_named_for_their_compression(spark, tmp_path, compression, part):
    rows = spark.createDataFrame([(1, "café"), (2, None)], "n int, word string")
    rows.write.csv(tmp_path / "out", header=True, compression=compression, encoding="latin1")
    assert [path.name for path in (tmp_path / "out").glob("part*")] == [part]
    assert spark.read.csv(tmp_path / "out", header=True, inferSchema=True, charset="latin1").collect() == rows.collect()


def test_other_programs_read_what_is_written(spark, tmp_path):
    lines = spark.range(50_000).selectExpr("id || 'é'").coalesce(1)
    lines.write.option("encoding", "UTF-16").text(tmp_path / "out", compression="gzip")
    written = gzip.decompress((tmp_path / "out/part_00000.gz").read_bytes())
    assert written.decode("utf-16") == "".join(f"{n}é\n" for n in range(50_000))


def test_what_cannot_be_written_leaves_nothing(spark, tmp_path, fails):
    with fails("MALFORMED_CHARACTER_CODING", match='latin1 has no "東"'):
        spark.sql("SELECT 'a東b'").write.csv(tmp_path / "out", encoding="latin1")
    with fails("CODEC_NOT_AVAILABLE", match="bzip2"):
        spark.range(1).write.csv(tmp_path / "out", compression="bzip2")
    with fails("UNSUPPORTED_PATH", match='"gs"'):
        DataSource([1]).persist("gs://bucket/out")
    assert not list(tmp_path.iterdir())


def test_pipelines_and_rdds_read_compressed_text(spark, tmp_path, fails):
    path = tmp_path / "in.gz"
    path.write_bytes(gzip.compress(b"a b\n") + gzip.compress("é\n".encode()))
    assert TextSource(path).flat_map(str.split).tolist() == ["a", "b", "é"]
    assert TextSource(path, encoding="latin1").map(ascii).tolist() == ["'a b'", r"'\xc3\xa9'"]
    assert spark.sparkContext.textFile(str(path)).collect() == ["a b", "é"]
    assert spark.sparkContext.wholeTextFiles(str(path)).values().collect() == ["a b\né\n"]
    path.write_bytes(path.read_bytes()[:-1])
    with fails("CORRUPT_FILE", match='in.gz" is truncated'):
        TextSource(path).map(ascii).tolist()


@pytest.mark.parametrize("spell", [str.upper, ascii], ids=["compiled", "hosted"])
def test_pipelines_and_rdds_write_compressed_text(spark, tmp_path, spell):
    (tmp_path / "in").write_text("a\n\nb\n")
    expected = [spell(line) for line in ("a", "", "b")]
    TextSource(tmp_path / "in").map(spell).persist(tmp_path / "one", compression="zstd")
    assert TextSource(tmp_path / "one/part_00000.zst").tolist() == expected
    lines = spark.sparkContext.textFile(str(tmp_path / "in")).map(spell)
    lines.saveAsTextFile(str(tmp_path / "two"), "org.apache.hadoop.io.compress.GzipCodec")
    assert gzip.decompress((tmp_path / "two/part-00000.gz").read_bytes()).decode().splitlines() == expected
