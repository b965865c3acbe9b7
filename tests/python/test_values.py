"""Python values into DataFrames and back: types, rows and literals."""

import pickle
import random
from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from nohassle.errors import ParseException
from nohassle.sql import Row
from nohassle.sql import functions as F
from nohassle.sql import types as T

SIMPLE = {
    "boolean": lambda r: r.random() < 0.5,
    "tinyint": lambda r: r.randint(-128, 127),
    "int": lambda r: r.randint(-(2**31), 2**31 - 1),
    "bigint": lambda r: r.choice([-(2**63), 2**63 - 1, r.getrandbits(40)]),
    "float": lambda r: r.randint(-999, 999) / 8,
    "double": lambda r: r.choice([r.random(), float("inf")]),
    "decimal(9,2)": lambda r: Decimal(r.randint(-(10**9) + 1, 10**9 - 1)).scaleb(-2),
    "decimal(38,10)": lambda r: Decimal(f"{r.getrandbits(120)}e-10"),
    "string": lambda r: "".join(r.choices("aé日😀\0 ", k=r.choice([0, 3, 12, 40]))),
    "binary": lambda r: r.randbytes(r.choice([0, 5, 30])),
    "date": lambda r: date.fromordinal(r.randint(1, date.max.toordinal())),
    "timestamp": lambda r: datetime.min + (datetime.max - datetime.min) * r.random(),
    "timestamp_ntz": lambda r: datetime(1969, 1, 1) + timedelta(microseconds=r.getrandbits(46)),
    "interval day to second": lambda r: timedelta(microseconds=r.randint(-(2**60), 2**60)),
}


def random_type(rng, depth):
    """Its SQL, and a function that makes a value that may be None."""
    kind = rng.choice(["array", "map", "struct"]) if depth and rng.random() < 0.5 else rng.choice(list(SIMPLE))
    if kind in SIMPLE:
        name, make = kind, SIMPLE[kind]
    else:
        (first, one), (second, two) = random_type(rng, depth - 1), random_type(rng, depth - 1)
        name, make = {
            "array": (f"array<{first}>", lambda r: [one(r) for _ in range(r.randrange(4))]),
            "map": (f"map<int,{first}>", lambda r: {key: one(r) for key in range(r.randrange(3))}),
            "struct": (f"struct<a:{first},b:{second}>", lambda r: (one(r), two(r))),
        }[kind]
    return name, lambda r: None if r.random() < 0.2 else make(r)


class Stream:
    def __init__(self, frame):
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


@pytest.mark.parametrize("seed", range(25))
def test_random_rows_come_back_directly_and_through_arrow(spark, seed):
    rng = random.Random(seed)
    columns = [random_type(rng, 3) for _ in range(rng.randint(1, 5))]
    rows = [tuple(make(rng) for _, make in columns) for _ in range(rng.choice([0, 1, 70, 300]) if seed else 17000)]
    frame = spark.createDataFrame(rows, ", ".join(f"c{i} {name}" for i, (name, _) in enumerate(columns)))
    assert frame.select("*").dtypes == [(f"c{i}", name) for i, (name, _) in enumerate(columns)]
    assert frame.collect() == rows
    assert list(frame.toLocalIterator()) == rows
    assert spark.createDataFrame(Stream(frame.offset(1)), frame.schema).collect() == rows[1:]
    assert T.StructType.fromJson(frame.schema.jsonValue()) == frame.schema == T.DataType.fromDDL(frame.schema.toDDL())


@dataclass
class Point:
    y: int
    x: float


@pytest.mark.parametrize(
    ("data", "names", "schema", "first"),
    [
        ([(1, "a", 1.5, True)], None, "_1:bigint,_2:string,_3:double,_4:boolean", (1, "a", 1.5, True)),
        ([[None, 1], [b"x", 2]], ["a"], "a:binary,_2:bigint", (None, 1)),
        ([{"b": 1, "a": "x"}, {"c": 2.0}], None, "a:string,b:bigint,c:double", ("x", 1, None)),
        ([Row(z=1, a=Row(k=[1]))], None, "z:bigint,a:struct<k:array<bigint>>", (1, ([1],))),
        (
            [namedtuple("P", "u v")({"k": None, "l": 1}, ())],
            None,
            "u:map<string,bigint>,v:struct<>",
            ({"k": None, "l": 1}, ()),
        ),
        ([Point(1, 2.0)], None, "x:double,y:bigint", (2.0, 1)),
        ([(True, 1), ("x", "y")], ("a", "b"), "a:string,b:string", ("true", "1")),
        ([(Decimal("1.5"), date(2024, 2, 29))], None, "_1:decimal(38,18),_2:date", (Decimal("1.5"), date(2024, 2, 29))),
        ([1, None], "int", "value:int", (1,)),
        (iter(["a"]), T.StringType(), "value:string", ("a",)),
    ],
)
def test_inference(spark, data, names, schema, first):
    frame = spark.createDataFrame(data, names)
    assert frame.schema.simpleString() == f"struct<{schema}>"
    assert frame.first() == first


def endless_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("data", "schema", "condition"),
    [
        ([], None, "CANNOT_INFER_EMPTY_SCHEMA"),
        ([1], None, "CANNOT_INFER_SCHEMA_FOR_TYPE"),
        ([(None,)], None, "CANNOT_DETERMINE_TYPE"),
        ([(1,), (1.5,)], None, "CANNOT_MERGE_TYPE"),
        ([({1},)], None, "CANNOT_INFER_TYPE_FOR_FIELD"),
        ([(endless_list(),)], None, "NESTING_TOO_DEEP"),
        ([(1,), (1, 2)], None, "FIELD_STRUCT_LENGTH_MISMATCH"),
        ([(1,)], ["a", "b"], "AXIS_LENGTH_MISMATCH"),
        ([(2**63,)], None, "VALUE_OUT_OF_BOUNDS"),
        ([(128,)], "a tinyint", "VALUE_OUT_OF_BOUNDS"),
        ([(timedelta.max,)], None, "VALUE_OUT_OF_BOUNDS"),
        ([(1,)], "a double", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        ([("2024-01-01",)], "a date", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        ([(Decimal("NaN"),)], None, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"),
        ([({None: 1},)], "m map<int,int>", "FIELD_NOT_NULLABLE_WITH_NAME"),
        ([(None,)], T.StructType().add("a", "integer", False), "FIELD_NOT_NULLABLE_WITH_NAME"),
        ([None], "a int", "FIELD_NOT_NULLABLE_WITH_NAME"),
        (5, None, "NOT_ITERABLE"),
    ],
)
def test_bad_rows(spark, fails, data, schema, condition):
    with fails(condition):
        spark.createDataFrame(data, schema)


def test_text_that_is_not_unicode_is_refused(spark):
    with pytest.raises(UnicodeEncodeError):
        spark.createDataFrame([("\ud800",)])
    with pytest.raises(ValueError, match="null"):
        spark.sql("select 1\0; select 2")


def test_without_verification_numbers_convert(spark):
    assert spark.createDataFrame([(1, 2.0)], "a double, b int", verifySchema=False).first() == (1.0, 2)


def test_naive_datetimes_are_in_local_time(spark, local_zone):
    summer, winter = datetime(2024, 7, 1, 12), datetime(2024, 1, 1, 12, 0, 0, 5)
    aware = datetime(2024, 7, 1, 18, tzinfo=timezone(timedelta(hours=2)))
    frame = spark.createDataFrame([(summer,), (winter,), (aware,)], ["t"])
    assert frame.select("t", F.hour("t")).collect() == [(summer, 16), (winter, 17), (summer, 16)]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (None, "void"),
        (2**31 - 1, "int"),
        (2**31, "bigint"),
        (Decimal("-0.05"), "decimal(2,2)"),
        (Decimal("1E+3"), "decimal(4,0)"),
        (bytearray(b"a"), "binary"),
        ([[1], []], "array<array<int>>"),
        (timedelta(days=-1, microseconds=1), "interval day to second"),
        (datetime(2024, 1, 1), "timestamp"),
    ],
)
def test_literals(spark, value, kind):
    frame = spark.range(1).select(F.lit(value).alias("v"))
    assert (frame.dtypes, frame.first()) == ([("v", kind)], (value,))


def test_mistakes_in_a_column_surface_without_a_session(fails):
    assert repr(F.lit(datetime(2024, 1, 1, tzinfo=UTC)) > F.col("a.b")) == "Column<'>(2024-01-01 00:00:00, a.b)'>"
    with fails("UNSUPPORTED_FEATURE.LITERAL_TYPE"):
        F.lit({"a": 1})
    with fails("PARSE_SYNTAX_ERROR", ParseException):
        F.expr("1 +")
    with fails("INVALID_ATTRIBUTE_NAME_SYNTAX"):
        F.col("a..b")
    with fails("UNSUPPORTED_DATATYPE"):
        F.col("a").cast("nope")
    with fails("CANNOT_CONVERT_COLUMN_INTO_BOOL", ValueError):
        bool(F.col("a"))
    with fails("ILLEGAL_ARGUMENT"):
        F.when(F.col("a"), 1).otherwise(2).otherwise(3)


def test_row():
    row = Row(name="ann", pets=[Row(kind="cat")])
    assert (row.name, row["name"], row[0], "pets" in row) == ("ann", "ann", "ann", True)
    assert row.asDict(True) == {"name": "ann", "pets": [{"kind": "cat"}]}
    assert repr(pickle.loads(pickle.dumps(row))) == "Row(name='ann', pets=[Row(kind='cat')])"
    assert repr(Row("a", "b")(1, 2)) == "Row(a=1, b=2)"
    assert isinstance(row, Row) and not hasattr(row, "age")
    with pytest.raises(ValueError, match="age"):
        row["age"]
