"""Compiled arithmetic, comparison and rounding give CPython's answers."""

import datetime
import decimal
import math
import random
from decimal import Decimal

import pytest
from against_cpython import (
    BOOLS,
    FLOATS,
    INTS,
    _compile_small_lists,  # noqa: F401
    check,
    frame_of,
    function_of,
    pairs,
    run_compiled,
)

from nohassle import DataSource
from nohassle.sql import Column, terms

NUMBERS = {"int": INTS, "float": FLOATS, "bool": BOOLS}
MIXES = ["int int", "float float", "int float", "float int", "bool bool", "bool int", "float bool"]
MATH_NAMES = """floor ceil trunc fabs isnan isinf isfinite degrees radians sqrt cbrt exp exp2 expm1 log log2 log10 log1p
    erf erfc sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"""
MATH = [f"math.{name}" for name in MATH_NAMES.split()]
SMALL = [-70, -3, -1, 0, 1, 2, 3, 31, 62, 63, 64, 70]


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">="])
def test_operators(symbol):
    for mix in MIXES:
        check(function_of(f"a {symbol} b"), pairs(*(NUMBERS[name] for name in mix.split())))


@pytest.mark.parametrize("symbol", ["/", "//", "%", "==", "<", ">="])
@pytest.mark.parametrize("constant", ["3", "-1", "0.5", "2**53 + 1", "2.0**53", "math.nan"])
def test_operators_with_a_constant(symbol, constant):
    for values in (INTS, FLOATS):
        check(function_of(f"(x {symbol} ({constant}), ({constant}) {symbol} x)"), values)


@pytest.mark.parametrize(
    ("text", "items"),
    [
        *((text, pairs(INTS, INTS)) for text in ("a & b", "a | b", "a ^ b", "divmod(a, b)", "math.gcd(a, b)")),
        *((text, pairs(BOOLS, BOOLS)) for text in ("a & b", "a | b", "a ^ b", "max(a, b)", "a and not b")),
        *((text, pairs(INTS, SMALL)) for text in ("a << b", "a >> b", "round(a, b)")),
        *((text, pairs(FLOATS, FLOATS)) for text in ("a ** b", "math.pow(a, b)", "divmod(a, b)", "math.log(a, b)")),
        *((text, pairs(FLOATS, FLOATS)) for text in ("min(a, b)", "max(a, b, 0.0)", "math.atan2(a, b)", "a or b")),
        ("math.fmod(a, b)", pairs(FLOATS, FLOATS)),
        ("math.copysign(a, b)", pairs(FLOATS, FLOATS[:-1])),
        ("a ** b", pairs(INTS, SMALL[3:])),
        ("a ** b", pairs(FLOATS, SMALL)),
        ("round(a, b)", pairs(FLOATS, [0, 1, 2, 9, 17, 30, 400])),
        ("round(a, b)", pairs([0.0, -3.0, 5.0, 15.0, 25.0, 250.1, -1234.5, 1e15], [-1, -2, -20])),
        *((text, INTS) for text in ("x ** 2", "x ** -2", "2.5 ** x", "~x", "math.isqrt(x)", "min(x, 3, -x - 1 | 1)")),
        ("math.factorial(x)", SMALL),
    ],
)
def test_functions_of_particular_types(text, items):
    check(function_of(text), items, left=lambda item: "-x" in text and item == -(2**63))


@pytest.mark.parametrize("name", ["-", "+", "not", "abs", "int", "float", "bool", "round", *MATH])
def test_functions_of_any_number(name):
    for values in NUMBERS.values():
        check(function_of(f"{name}(x)"), values)


def test_division_and_rounding_round_once():
    draw = random.Random(5)
    wide = [draw.getrandbits(draw.randint(1, 63)) * draw.choice((1, -1)) for _ in range(4000)]
    check(function_of("a / b"), list(zip(wide, reversed(wide), strict=True)))
    ties = [((draw.randint(-(10**9), 10**9) + 0.5) / 10**digits, digits) for digits in range(20) for _ in range(200)]
    check(function_of("round(a, b)"), ties)


@pytest.mark.parametrize(
    "text",
    [
        "a + b",
        "a < b",
        "(a == b, a != b, a == 1, a != 1.0, a == 'x', a is None, b is not None, not a, bool(b))",
        "a or b",
        "a and b",
        "a is not None and a > 0",
        "0 if a is None else a + 1",
        "a if b else None",
        "(a and a + 1, a is None or b is None or a < b, not a or -a < 0, a in (1, 2) and a > 1)",
        "a + 1 if a is None or b else 0",
        "a + 1 if a != 1 else 0",
        "-a if not (a is None and b is None) else 0",
        "(-a, b)[1]",
        "len((a + 1, b))",
        "max(a, b)",
    ],
)
def test_none(text):
    check(function_of(text), pairs([None, 0, 1], [None, 0, 2]))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x if x else 0.5", "mixed ints and floats"),
        ("max(x, 0.5)", "mixed ints and floats"),
        ("math.hypot(x, x)", "no kernel matches math.hypot(int, int)"),
        ("[x, 'a']", "the items of a list mix int and str"),
    ],
)
def test_what_has_no_one_type_runs_in_cpython(text, reason):
    pipeline = DataSource(range(2)).map(function_of(text))
    assert repr(pipeline.tolist()) == repr([function_of(text)(x) for x in (0, 1)])
    assert reason in pipeline.last_run.reasons[0]


def test_branches_of_several_types_compile_for_their_truth():
    assert run_compiled(DataSource([(0, "a"), (1, ""), (2, "b")]).filter(lambda x: x[0] and x[1])) == [(2, "b")]


@pytest.mark.parametrize(
    "text",
    ["a + b", "a - b", "a * b", "a * 3", "(-a, abs(a), int(a), float(a), bool(a))", "(a < b, a == b, a >= 1, a == 0)"],
)
def test_decimals(spark, text):
    rows = pairs(map(Decimal, ["0.00", "1.00", "-1.10", "12345678.99"]), map(Decimal, ["0.000", "1.000", "-0.125"]))
    source = frame_of(spark, "a decimal(10, 2), b decimal(38, 3)")
    check(function_of(text), rows, lambda row: "*" in text and 0 in row and min(row) < 0, source)


@pytest.mark.parametrize(
    "text",
    [
        "(a.year, a.month, a.day, a.weekday(), a.isoweekday())",
        "(b.year, b.hour, b.minute, b.second, b.date())",
        "(a == b.date(), a < b.date(), a == b, bool(a), max(a, b.date()))",
    ],
)
def test_dates(spark, text):
    days = [datetime.date(1, 1, 1), datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), None]
    times = [datetime.datetime(1969, 12, 31, 23, 59, 59, 5), datetime.datetime(2024, 2, 29, 1, 2, 3)]
    check(function_of(text), pairs(days, times), source=frame_of(spark, "a date, b timestamp"))


def test_timestamps_in_a_local_zone_are_left_to_cpython(spark, local_zone):
    frame = spark.createDataFrame([(datetime.datetime(2024, 1, 1, 22),)], "t timestamp")
    assert DataSource(frame).map(lambda row: row.t.hour).tolist() == [22]


def test_narrow_columns_are_widened(spark):
    source = frame_of(spark, "a tinyint, b float")
    check(function_of("(a * a * a, a / 3, b * 0.1, a < b)"), [(127, 1.5), (-128, math.inf)], source=source)


def test_decimals_follow_a_changed_context(spark):
    pipeline = frame_of(spark, "a decimal(10, 2)")([(Decimal("1234.56"),)]).map(lambda row: row.a + 1)
    with decimal.localcontext(prec=3):
        assert repr(pipeline.tolist()) == "[Decimal('1.24E+3')]"
    assert run_compiled(pipeline) == [Decimal("1235.56")]


@pytest.mark.parametrize(
    ("value", "declared", "result"),
    [
        ("2147483649L", "int", -2147483647),
        ("1", "double", None),
        ("1.5D", "bigint", None),
        ("true", "string", "true"),
        ("1e10", "string", "1.0E10"),
        ("array(300, null)", "array<tinyint>", [44, None]),
        ("named_struct('0', 1, '1', 'a')", "struct<x: string, y: int>", ("1", None)),
    ],
)
def test_the_result_of_a_udf_is_converted_as_in_pyspark(spark, value, declared, result):
    converted = terms.call("py.to_spark", terms.sql(value), terms.sql(f"cast(null as {declared})"))
    assert spark.range(1).select(Column(converted)).first()[0] == result
