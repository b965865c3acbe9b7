"""pandas_udf, mapInPandas, mapInArrow and applyInPandas, in this process and on workers."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from nohassle.errors import PythonException
from nohassle.sql import Session
from nohassle.sql import functions as F


@pytest.fixture(scope="module", params=[None, 1], ids=["embedded", "workers"])
def spark(request):
    with Session(workers=request.param) as session:
        yield session


def test_series(people):
    @F.pandas_udf("long")
    def add(a: pd.Series, b: pd.Series) -> pd.Series:
        return a + b

    @F.pandas_udf("n int, s string")
    def swap(pair: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"s": pair["name"].str.upper(), "n": pair["id"]})

    frame = people.select(add("id", "age"), swap(F.struct("id", "name")))
    assert frame.columns[0] == "add(id, age)"
    assert frame.collect() == [(35, (1, "ANN")), (None, (2, "BOB")), (31, (3, None)), (45, (4, "ANN"))]
    people.sparkSession.udf.register("plus", add)
    assert people.selectExpr("plus(id, id)").first() == (2,)


def test_types_pass_through(spark):
    schema = "a array<int>, m map<string,int>, d decimal(9,2), t date, z timestamp"
    schema += ", b binary, o boolean, s struct<x:int>"
    row = ([1, 2], {"k": 1}, Decimal("1.50"), date(2020, 1, 2), datetime(2020, 1, 2, 3), b"x", True, (1,))
    frame = spark.createDataFrame([row, (None,) * 7 + ((None,),)], schema)
    same = [F.pandas_udf(lambda x: x, field.dataType)(field.name) for field in frame.schema]
    assert frame.select(same).collect() == frame.collect()
    assert frame.mapInPandas(lambda frames: frames, schema).collect() == frame.collect()
    assert frame.mapInArrow(lambda batches: batches, schema).collect() == frame.collect()


def test_iterators(spark):
    @F.pandas_udf("long")
    def streamed(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for a, b in batches:
            yield a + b

    @F.pandas_udf("long", F.PandasUDFType.SCALAR_ITER)
    def ahead(batches):
        yield from list(batches)

    frame = spark.range(50000).select(streamed("id", "id").alias("a"), ahead("id").alias("b"))
    assert frame.agg(F.sum("a"), F.sum("b")).first() == (50000 * 49999, 25000 * 49999)


def test_maps(people):
    def older(frames):
        for frame in frames:
            yield frame.loc[frame.age > 30, ["name", "age"]]

    def counted(batches):
        yield pa.record_batch({"n": [sum(map(len, batches))]})

    assert people.mapInPandas(older, "age int, name string").collect() == [(34, "ann"), (41, "ann")]
    assert people.mapInArrow(counted, "n int").agg(F.sum("n")).first() == (4,)


def test_groups(people):
    centred = people.groupBy("name").applyInPandas(lambda f: f[["id"]] - f.id.min(), "id int")
    assert sorted(centred.collect()) == [(0,), (0,), (0,), (3,)]
    sizes = people.groupBy(F.col("id") % 2).applyInPandas(lambda key, f: pd.DataFrame([(*key, len(f))]), "k int, n int")
    assert sorted(sizes.collect()) == [(0, 2), (1, 2)]
    assert people.limit(0).groupBy().applyInPandas(lambda f: 1 / 0, "n int").collect() == []


def test_mistakes(people, fails):
    def mean(values: pd.Series) -> float:
        return values.mean()

    with fails("NOT_IMPLEMENTED", match="aggregates"):
        F.pandas_udf(mean, "double")
    with pytest.raises(PythonException, match="rows for"):
        people.select(F.pandas_udf(lambda s: s[:0], "int")("id")).collect()
    with pytest.raises(PythonException, match="columns are"):
        people.mapInPandas(lambda frames: frames, "other int").collect()
