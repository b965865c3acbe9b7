"""The reader and the writer."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from nohassle.sql import Session
from nohassle.sql import functions as F
from nohassle.testing import assertDataFrameEqual


def numbers_in(spark, folder):
    return [row.n for row in spark.read.csv(str(folder), "n int").collect()]


def test_csv_round_trip(spark, people, tmp_path):
    people.write.options(header=True, sep=";").csv(tmp_path / "out")
    assertDataFrameEqual(spark.read.csv(f"file://{tmp_path}/out", header=True, inferSchema=True, sep=";"), people)
    assertDataFrameEqual(
        spark.read.format("CSV").schema(people.schema).load([tmp_path / "out"], header="true", sep=";"), people
    )


def test_csv_without_quotes(spark, tmp_path, fails):
    rows = [('"a', 'b"')]
    spark.createDataFrame(rows, "a string, b string").write.csv(tmp_path / "out", quote="\0")
    assert spark.read.csv(tmp_path / "out", quote="\0", escape="\0").collect() == rows
    with fails("INVALID_OPTION", match="column 2 needs quotes"):
        spark.sql("SELECT 1, 'a,b'").write.csv(tmp_path / "refused", quote="")


def test_unknown_options_and_paths_fail_at_the_call(spark, tmp_path, fails):
    with fails("PATH_NOT_FOUND"):
        spark.read.text(tmp_path / "nope")
    with fails("UNSUPPORTED_OPTION", match="haeder"):
        spark.range(1).write.csv(tmp_path / "out", haeder=True)


@pytest.mark.parametrize("workers", [None, 2])
def test_modes(tmp_path, fails, workers):
    out = tmp_path / "out"
    with Session(workers=workers) as spark:
        spark.range(2).write.csv(out, mode="append")
        out.chmod(0o700)
        with fails("PATH_ALREADY_EXISTS"):
            spark.range(5).write.csv(out)
        spark.range(5).write.mode("ignore").csv(out)
        spark.range(7, 9).write.mode("append").csv(out)
        assert numbers_in(spark, out) == [0, 1, 7, 8]
        with fails("DIVIDE_BY_ZERO"):
            spark.range(3).select(1 / F.col("id")).write.mode("overwrite").csv(out)
        spark.read.csv(out, "n int").where("n > 0").write.mode("overwrite").csv(f"{out}/")
        assert numbers_in(spark, out) == [1, 7, 8]
    assert list(tmp_path.iterdir()) == [out] and out.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("mode", ["overwrite", "append"])
@pytest.mark.parametrize("precious", ["out", "out/notes.txt", "out/part_00000/inner", "out/parties.csv"])
def test_other_files_are_never_replaced(spark, tmp_path, fails, mode, precious):
    file = tmp_path / precious
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("keep")
    with fails("PATH_ALREADY_EXISTS", match="not the output of a job"):
        spark.range(1).write.csv(tmp_path / "out", mode)
    assert file.read_text() == "keep"


def test_appends_at_once_lose_nothing(spark, tmp_path):
    def append(number):
        with Session(threads=1) as own:
            own.range(number, number + 1).write.csv(tmp_path / "out", "append")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(24)))
    assert sorted(numbers_in(spark, tmp_path / "out")) == list(range(24))
