"""F.udf and spark.udf. Expected values are PySpark's."""

import itertools
from datetime import date, datetime
from decimal import Decimal

import pytest

from nohassle.errors import PythonException
from nohassle.sql import Row, Session
from nohassle.sql import functions as F
from nohassle.sql.types import LongType


def values(frame):
    return [row[-1] for row in frame.collect()]


def notes(frame):
    return [line for line in frame._engine.explain(frame._relation).splitlines() if line.startswith("UDF ")]


def hidden(function):
    """The same function, in a form that does not compile."""

    def call(*args):
        try:
            return function(*args)
        finally:
            pass

    return call


def wide(x):
    """Overflows 64 bits on the way, but only for the last rows."""
    return x * 2**50 // 2**50


def test_forms_and_names(spark):
    @F.udf
    def bare(x):
        return x

    @F.udf("int")
    def add(x, y=1):
        return x + y

    @F.udf(returnType=LongType(), useArrow=True)
    def one():
        return 1

    frame = spark.range(1).select(bare("id"), add("id"), add(F.col("id") + 1, "id"), one(), F.udf(hidden(lambda: 2))())
    assert frame.dtypes == [
        ("bare(id)", "string"),
        ("add(id)", "int"),
        ("add((id + 1), id)", "int"),
        ("one()", "bigint"),
        ("call()", "string"),
    ]
    assert frame.first() == ("0", 1, 1, 1, "2")
    assert values(spark.range(5, 6).select(add(y=F.lit(2), x="id"))) == [7]
    assert values(spark.range(5, 6).select("id", "id").select(add("*"))) == [10]
    assert add.func(1) == 2


def test_guarded_function_stays_compiled(people):
    shout = F.udf(lambda name: None if name is None else name + "!")
    frame = people.select(shout("name"))
    assert values(frame) == ["ann!", "bob!", None, "ann!"]
    assert notes(frame) == ["UDF <lambda>: compiled"]
    assert "concat" in frame.sql().lower() or "||" in frame.sql()


def test_explain_gives_reasons(people):
    frame = people.select(F.udf(lambda x: print(x))("id"), F.udf(lambda x: x + x, "double")(F.rand()))
    assert notes(frame) == [
        "UDF <lambda>: runs in CPython: it calls print",
        "UDF <lambda>: runs in CPython: an argument is random or comes from CPython",
    ]


RESULTS = [
    (True, "boolean", True),
    (1, "boolean", None),
    (True, "int", None),
    (300, "tinyint", 44),
    (2**70, "bigint", None),
    (1.5, "int", None),
    (1, "double", None),
    ("1", "int", None),
    (True, "string", "true"),
    (1e20, "string", "1.0E20"),
    ([1, None, "a"], "string", "[1, null, a]"),
    ("ab", "binary", b"ab"),
    (Decimal("1.255"), "decimal(5,2)", Decimal("1.26")),
    (1.5, "decimal(5,2)", None),
    (datetime(2020, 1, 2, 3), "date", date(2020, 1, 2)),
    ((1, 2), "array<int>", [1, 2]),
    ([1, "a"], "array<int>", [1, None]),
    ({"a": 1.5}, "map<string,int>", {"a": None}),
    ({"a": 1}, "a int, b int", Row(a=1, b=None)),
    ((1, "x"), "a int, b int", Row(a=1, b=None)),
]


@pytest.mark.parametrize("form", [lambda function: function, hidden])
def test_results(spark, form):
    columns = [F.udf(form(lambda _, result=result: result), kind)("id") for result, kind, _ in RESULTS]
    assert list(spark.range(1).select(columns).first()) == [expected for _, _, expected in RESULTS]


@pytest.mark.parametrize("form", [lambda function: function, hidden])
def test_values_pass_through(spark, form):
    schema = "s struct<a:int,b:array<string>>, m map<string,int>, d decimal(9,2), t date, z timestamp, f float"
    row = ((1, ["x", None]), {"k": 1}, Decimal("1.50"), date(2020, 1, 2), datetime(2020, 1, 2, 3), 1.5)
    frame = spark.createDataFrame([row, (None,) * 6], schema)
    same = [F.udf(form(lambda x: x), field.dataType)(field.name) for field in frame.schema]
    assert frame.select(same).collect() == frame.collect()


def test_every_action_runs_again(spark, tmp_path, capsys):
    frame = spark.range(20000).select(F.udf(wide, "long")("id").alias("n"))
    expected = list(range(20000))
    assert notes(frame) == ["UDF wide: compiled"]
    assert values(frame) == [row.n for row in frame.toLocalIterator()] == expected
    assert frame.rdd.map(lambda row: row.n).collect() == expected
    frame.agg(F.max("n")).show()
    assert "19999" in capsys.readouterr().out
    frame.write.csv(str(tmp_path / "out"))
    assert values(spark.read.csv(str(tmp_path / "out"), "n long").sort("n")) == expected
    assert frame.filter("n > 19998").groupBy().pivot("n").count().columns == ["19999"]
    frame.createTempView("v")
    spark.sql("CACHE TABLE c AS SELECT max(n) FROM v")
    assert values(spark.table("c")) == [19999]
    assert values(frame.cache()) == values(frame) == expected
    assert notes(spark.table("v")) == ["UDF wide: compiled"]


@pytest.mark.parametrize("form", [lambda function: function, hidden])
def test_a_cache_on_disk_follows_the_function(spark, tmp_path, form):
    for n in (1, 2):
        frame = spark.range(10**6, 10**6 + 1).select(F.udf(form(lambda x, n=n: wide(x) + n), "long")("id"))
        assert values(frame.cache(tmp_path / "cache")) == [10**6 + n]


def test_exception_is_cpythons(people):
    with pytest.raises(PythonException, match="NoneType") as caught:
        people.select(F.udf(lambda age: age + 1, "int")("age")).collect()
    assert isinstance(caught.value, TypeError)


def test_captures_are_those_of_the_first_use(spark):
    box = [1]
    functions = [F.udf(form, "long") for form in (lambda x: wide(x) + box[0], hidden(lambda x: x + box[0]))]
    box[0] = 2
    columns = [function("id") for function in functions]
    box[0] = 3
    assert spark.range(1).select(*columns, functions[0]("id")).first() == (2, 2, 2)
    assert spark.range(10**6, 10**6 + 1).select(columns).first() == (10**6 + 2,) * 2


def test_in_clauses_and_in_each_other(spark):
    parity, words = F.udf(lambda x: x % 2, "int"), F.udf(lambda xs: [x + len(xs) for x in xs], "array<long>")
    frame = spark.range(5)
    assert frame.groupBy(parity("id")).agg(parity(F.sum("id"))).sort(parity("id")).collect() == [(0, 0), (1, 0)]
    assert sorted(values(frame.limit(1).rollup("id").agg(F.udf(lambda x: x is None)("id")))) == ["false", "true"]
    assert values(frame.filter(parity("id") == 1)) == [1, 3]
    assert values(frame.limit(1).select(words(words(F.array("id", "id"))))) == [[4, 4]]
    column, square = F.col("id"), F.udf(lambda x: x * x % 7, "long")
    for _ in range(30):
        column = square(column)
    assert values(frame.select(column)) == [pow(x, 2**30, 7) for x in range(5)]


def test_nondeterministic(spark):
    numbers = itertools.count()
    draw = F.udf(lambda: next(numbers), "long").asNondeterministic()
    assert sorted(spark.range(1).select(draw(), draw()).first()) == [0, 1]


def test_register(spark, fails):
    before = spark.sql("SELECT upper('a')")
    twice = spark.udf.register("Twice", lambda x, n=2: x * n, "long")
    spark.udf.register("upper", F.udf(hidden(lambda x: "mine")))
    spark.udf.register("wide", wide, "long")
    frame = spark.range(3, 4).select(twice("id"), F.expr("twice(id, 3)"), F.call_udf("twice", "id"))
    assert frame.first().asDict() == {"Twice(id)": 6, "Twice(id, 3)": 9}
    assert notes(frame) == ["UDF Twice: compiled"] * 3
    assert spark.sql("SELECT upper('a'), wide(99999)").first() == ("mine", 99999)
    assert values(before) == ["A"]
    spark.sql("CREATE TEMP VIEW v AS SELECT twice(id) n FROM range(3) GROUP BY twice(id) HAVING twice(id) > 2")
    assert values(spark.table("v")) == [4]
    spark.udf.register("twice", lambda x: -x, "long")
    assert values(spark.range(1, 2).selectExpr("twice(id)")) == [-1]
    with fails("CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF", TypeError):
        spark.udf.register("again", twice, "int")
    with Session() as other, fails("UNRESOLVED_ROUTINE"):
        other.sql("SELECT twice(1)")


def test_on_workers():
    with Session(workers=1) as spark:
        frame = spark.range(20000).select(F.udf(lambda x: x * 2**50 // 2**50, "long")("id").alias("n"))
        assert values(frame.agg(F.sum("n"))) == [sum(range(20000))]
        with pytest.raises(ZeroDivisionError):
            frame.select(F.udf(lambda x: 1 // x, "long")("n")).collect()
