"""The methods of DataFrame and Session that the conformance cases do not reach."""

import functools
import inspect
import math
import operator
import pickle

import pytest

from nohassle.errors import AnalysisException, ArithmeticException
from nohassle.sql import Row, Session, Window
from nohassle.sql import functions as F
from nohassle.sql import types as T
from nohassle.testing import assertDataFrameEqual, assertSchemaEqual


def ids(frame):
    return [row[0] for row in frame.collect()]


def test_show(spark, capsys):
    frame = spark.createDataFrame(
        [(1, "日本語 and a long tail of text", b"\1"), (None, "<a>\n", None)], "id int, s string, b binary"
    )
    frame.show()
    frame.show(1, truncate=3)
    frame.select("id", "b").show(vertical=True)
    frame.limit(0).show(vertical=True)
    assert capsys.readouterr().out.splitlines() == [
        "+----+-----------------------+----+",
        "|  id|                      s|   b|",
        "+----+-----------------------+----+",
        "|   1|日本語 and a long ta...|[01]|",
        "|NULL|                  <a>\\n|NULL|",
        "+----+-----------------------+----+",
        "",
        "+---+------+---+",
        "| id|     s|  b|",
        "+---+------+---+",
        "|  1|日本語|[01|",
        "+---+------+---+",
        "only showing top 1 row",
        "-RECORD 0---",
        " id  | 1    ",
        " b   | [01] ",
        "-RECORD 1---",
        " id  | NULL ",
        " b   | NULL ",
        "",
        "(0 rows)",
    ]
    frame.select(F.array("b", F.lit(None)), F.lit("")).limit(1).show(truncate=False)
    assert "|[[01], NULL]  |   |" in capsys.readouterr().out
    html = frame.select(F.col("s").alias("<b>")).offset(1)._repr_html_()
    assert html == "<table border='1'>\n<tr><th>&lt;b&gt;</th></tr>\n<tr><td>&lt;a&gt;\\n</td></tr>\n</table>\n"


def test_print_schema(spark, capsys):
    inner = T.MapType(T.StringType(), T.StructType().add("d", T.DecimalType(5, 2)))
    frame = spark.createDataFrame([], T.StructType().add("id", "long", False).add("a", T.ArrayType(inner)))
    frame.printSchema()
    assert capsys.readouterr().out.splitlines() == [
        "root",
        " |-- id: long (nullable = false)",
        " |-- a: array (nullable = true)",
        " |    |-- element: map (containsNull = true)",
        " |    |    |-- key: string",
        " |    |    |-- value: struct (valueContainsNull = true)",
        " |    |    |    |-- d: decimal(5,2) (nullable = true)",
        "",
    ]


def test_small_actions(people):
    assert (people.count(), people.isEmpty(), people.where("id > 9").isEmpty()) == (4, False, True)
    assert people.head() == people.first() == people.head(1)[0] == (1, "ann", 34, 1.5)
    assert people.where("id > 9").first() is None
    assert [row.id for row in people.tail(2)] == [3, 4]
    assert people.select("id", "name").toJSON().collect()[1:3] == ['{"id":2,"name":"bob"}', '{"id":3}']


def test_picking_columns(people):
    assert people[["id", people[1]]].columns == ["id", "name"]
    assert ids(people[people["age"] > 30]) == [1, 4]
    other = people.select(F.col("id").alias("k"))
    assert people.join(other, people.id == other.k).select(other["*"]).columns == ["k"]
    assert people.withColumnsRenamed({"id": "a", "a": "b"}).columns[0] == "b"
    assert people.drop(people.id, "name", "nope").columns == ["age", "score"]
    assert people.to(T.DataType.fromDDL("age string, more int")).first() == ("34", None)
    assert ids(people.orderBy(-1)) == [4, 3, 2, 1]


def test_struct_edits(spark):
    value = F.struct(F.lit(1).alias("a"), F.struct(F.lit(2).alias("b"), F.lit(3).alias("c")).alias("s"))
    edited = value.withField("s.d", F.lit(4)).dropFields("a", "s.b")
    assert spark.range(1).select(edited).first()[0].asDict(True) == {"s": {"c": 3, "d": 4}}


def test_lambdas_do_not_hide_columns(spark):
    frame = spark.createDataFrame([([1, 2], 10)], ["a", "x"])
    sums = F.transform("a", lambda x: F.aggregate("a", F.col("x"), lambda total, y: total + x * y))
    assert frame.select(sums).first()[0] == [13, 16]


def test_windows_and_skipped_arguments(people):
    order = Window.orderBy("id")
    ahead = F.sum("id").over(order.rowsBetween(-1, Window.unboundedFollowing))
    assert people.select(F.lag("name", default="-").over(order), ahead).collect() == [
        ("-", 10),
        ("ann", 10),
        ("bob", 9),
        (None, 7),
    ]


def test_subqueries_and_grouping_sets(people):
    assert ids(people.where(F.col("age") == people.agg(F.max("age")).scalar())) == [4]
    assert sorted(ids(people.where(F.col("id").isin(people.select(F.col("id") * 2))))) == [2, 4]
    sets = people.where("id < 3").groupingSets([["name"], []], "name").count()
    assertDataFrameEqual(sets, [("ann", 1), ("bob", 1), (None, 2)])


def test_statistics(people):
    assert people.corr("id", "id") == pytest.approx(1) and math.isnan(people.limit(0).corr("id", "id"))
    assert people.cov("id", "id") == pytest.approx(5 / 3)
    assert people.approxQuantile(["id", "score"], [0, 1], 0) == [[1, 4], [1.5, 2.5]]
    assertDataFrameEqual(people.where("id > 2").crosstab("name", "age"), [("null", 1, 0), ("ann", 0, 1)])
    assert people.freqItems(["name"], 0.5).collect() == [Row(name_freqItems=["ann", None])]
    assert ids(people.sampleBy("name", {"ann": 1, "bob": 0})) == [1, 4]
    assert people.describe("id").collect()[:2] == [("count", "4"), ("mean", "2.5")]
    assert people.fillna({"name": 5}).collect()[2].name == "5"


def test_random_rows_are_the_same_in_each_action(spark):
    numbers = spark.range(2000)
    for frame in (numbers.sample(0.3), numbers.where(F.rand() < 0.3)):
        assert 400 < frame.count() < 800 and frame.collect() == frame.collect()
    small, large = map(ids, numbers.repartition(3).randomSplit([1, 3], 7))
    assert sorted(small + large) == list(range(2000)) and 400 < len(small) < 600


def test_cache_keeps_rows(spark, tmp_path, fails):
    source = tmp_path / "in.txt"
    source.write_text("a\nb\n")
    frame = spark.read.text(source)
    value = frame.value
    assert frame.cache() is frame and frame.is_cached and frame.count() == 2
    source.write_text("changed\n")
    assert ids(frame.select(value)) == ["a", "b"]
    with fails("FILE_CHANGED"):
        frame.unpersist().collect()


def test_views_and_parameters(spark, people, fails):
    people.createTempView("people")
    people.createGlobalTempView("everyone")
    with fails("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", AnalysisException):
        people.createTempView("PEOPLE")
    assert [table.name for table in spark.catalog.listTables("global_temp")] == ["everyone", "people"]
    assert ids(spark.sql("select id from people where name = :who", {"who": "ann"})) == [1, 4]
    assert ids(spark.sql("select id from global_temp.everyone where age > ?", [40])) == [4]
    assert ids(
        spark.sql("select {c} from {t} where name in {names}", c=people.id, t=people, names=["bob", "') or ('a' = 'a"])
    ) == [2]
    spark.catalog.cacheTable("people")
    assert spark.catalog.isCached("people") and spark.table("people").count() == 4
    assert spark.catalog.dropTempView("people") and not spark.catalog.tableExists("people")
    assert spark.catalog.listTables() == []


def test_errors_surface_at_their_call(people, fails):
    with fails("UNRESOLVED_COLUMN.WITH_SUGGESTION", AnalysisException):
        people["nope"]
    with fails("ATTRIBUTE_NOT_SUPPORTED", AttributeError):
        _ = people.nope
    with fails("UNSUPPORTED_JOIN_TYPE"):
        people.join(people, "id", "sideways")
    with fails("NOT_COLUMN", TypeError):
        people.withColumn("one", 1)
    with fails("NESTING_TOO_DEEP"):
        people.select(functools.reduce(operator.add, [people.id] * 100_000))
    with fails("NESTING_TOO_DEEP"):
        people.select(functools.reduce(lambda total, _: total + total, range(80), people.id))
    quotient = people.select(1 / (people.id - 1))
    with fails("DIVIDE_BY_ZERO", ArithmeticException) as caught:
        quotient.collect()
    assert pickle.loads(pickle.dumps(caught.value)).getCondition() == "DIVIDE_BY_ZERO"


def test_long_chains(spark):
    frame = functools.reduce(lambda frame, i: frame.withColumn(f"c{i}", F.col("id") + i), range(1000), spark.range(2))
    assert frame.select("c999", functools.reduce(operator.add, [frame.id] * 1000)).collect() == [(999, 0), (1000, 1000)]


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("people.writeStream", "DataFrame.writeStream"),
        ("F.udtf(len)", "udtf"),
        ("spark.udtf", "udtf"),
        ("spark.read.orc('x')", "orc"),
        ("spark.read.format('delta').load('x')", "delta"),
        ("spark.read.csv('s3a://bucket/x')", "s3a"),
        ("people.write.bucketBy(2, 'id')", "bucketBy"),
        ("people.write.partitionBy('id').saveAsTable('t')", "partitionBy"),
        ("spark.conf.set('spark.sql.ansi.enabled', False)", "ansi"),
        ("spark.conf.set('spark.sql.legacy.sizeOfNull', True)", "sizeOfNull"),
    ],
)
def test_what_is_missing_says_so(spark, people, fails, code, named):
    with fails("NOT_IMPLEMENTED", NotImplementedError, named):
        eval(code)


def test_builder_and_settings(fails):
    with fails("NOT_IMPLEMENTED"):
        Session.builder.config("spark.sql.caseSensitive", True).getOrCreate()
    assert Session.getActiveSession() is None
    builder = Session.builder.master("local[2]").config("spark.executor.memory", "4g").config("nohassle.threads", 1)
    with builder.config("spark.sql.session.timeZone", "Asia/Tokyo").getOrCreate() as spark:
        assert Session.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate() is spark is builder.getOrCreate()
        assert spark.conf.get("spark.sql.shuffle.partitions") == "4"
        assert spark.sql("select cast(cast(0 as timestamp) as string)").first()[0] == "1970-01-01 09:00:00"
        with fails("CANNOT_MODIFY_CONFIG"):
            Session.builder.config("nohassle.threads", 2).getOrCreate()
    with fails("SESSION_STOPPED"):
        spark.range(1)


def test_columns_serve_any_session_and_frames_only_their_own(spark, fails):
    double = F.expr("id * 2") + F.lit(1)
    with spark.newSession() as other:
        assert ids(other.range(2).select(double)) == [1, 3]
        foreign = other.range(1)
    assert ids(spark.range(2).select(double)) == [1, 3]
    with fails("SESSION_NOT_SAME"):
        spark.range(1).union(foreign)


def test_assertions(spark, people, fails):
    assertDataFrameEqual(people.orderBy(F.desc("id")).withColumn("score", F.col("score") + 1e-9), people)
    assertDataFrameEqual(people.select("name", "id"), people.select("id", "name"), ignoreColumnOrder=True)
    assertDataFrameEqual(spark.range(1, 5), people.select("id").toDF("k"), ignoreColumnName=True, ignoreColumnType=True)
    with fails("DIFFERENT_ROWS", AssertionError):
        assertDataFrameEqual(people.orderBy(F.desc("id")), people, checkRowOrder=True)
    with fails("DIFFERENT_ROWS"):
        assertDataFrameEqual(people.limit(3), people)
    with fails("DIFFERENT_ROWS"):
        assertDataFrameEqual([Row(a=1.0)], [Row(a=float("inf"))])
    with fails("DIFFERENT_SCHEMA"):
        assertSchemaEqual(spark.range(1).schema, people.select("id").schema)


def test_every_function_is_documented():
    assert [name for name in F.__all__ if not inspect.getdoc(getattr(F, name))] == []


def test_the_page_of_functions_is_current(paths):
    generated, committed = paths["build"] / "functions.md", paths["root"] / "docs/functions.md"
    assert generated.read_bytes() == committed.read_bytes(), "run: cmake --build build --target update_functions_page"


def test_the_page_of_functions_ends_with_the_differences(paths):
    page = (paths["build"] / "functions.md").read_text()
    assert page.rpartition("\n## ")[2].startswith("Differences from Spark\n")
    for name in ["dataframes", "sql", "time", "files"]:
        assert "(functions.md#differences-from-spark)" in (paths["root"] / f"docs/{name}.md").read_text()


def test_a_loop_of_self_joins_stays_small(spark):
    frame = spark.range(3)
    for _ in range(50):
        frame = frame.join(frame.select("id"), "id")
    assert frame.count() == 3


def test_schemas_know_columns_that_are_never_null(spark):
    def nullable(query):
        return [field.nullable for field in spark.sql(query).schema]

    assert nullable("select id + 1, id / 2, count(*), sum(id) from range(2) group by id") == [False, True, False, True]
    assert nullable("select * from range(2) a left join range(1) b on a.id = b.id") == [False, True]
    assert nullable("select 1, 2 union all select null, 3") == [True, False]
    assert nullable("select id, if(id > 0, 1, null) from range(2) group by rollup(id)") == [True, True]


def test_cache_table_reads_at_once(spark, tmp_path):
    (tmp_path / "in.csv").write_text("a\n")
    spark.read.csv(tmp_path / "in.csv", encoding="utf-8", multiLine=True, mode="FAILFAST").createTempView("kept")
    spark.sql("cache table kept")
    (tmp_path / "in.csv").unlink()
    assert spark.table("kept").collect() == [("a",)]
    spark.catalog.clearCache()
    assert not spark.catalog.isCached("kept") and spark.catalog.dropTempView("kept")


def test_missing_values_tell_the_sides_of_a_self_join_apart(spark):
    frame = spark.createDataFrame([(1, None, 5)], "id int, x int, y int")
    both = frame.alias("a").join(frame.alias("b"), "id")
    assert both.fillna(0, ["b.x"]).collect() == [(1, None, 5, 0, 5)]
    assert both.fillna({"a.x": 1, "b.x": 2}).collect() == [(1, 1, 5, 2, 5)]
    assert both.replace(5, 6, "a.y").collect() == [(1, None, 6, None, 5)]
