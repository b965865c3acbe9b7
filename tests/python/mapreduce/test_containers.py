"""Compiled tuples, lists, Rows, sets and dicts give CPython's answers."""

import math

import pytest
from against_cpython import _compile_small_lists, check, frame_of, function_of, pairs, run_compiled  # noqa: F401

from nohassle import DataSource
from nohassle.sql import Row

LISTS = [[], [3], [0, 2], [5, -1, 5, 0, 2], [2**62, 2**62, -(2**62)]]
INDICES = [-(2**63), -6, -2, -1, 0, 1, 2, 5, 2**63 - 1]


@pytest.mark.parametrize(
    "text",
    [
        "(len(x), bool(x), x + x, x + [1], x * 2, list(x), tuple(x), [*x, 7])",
        "(x[1:], x[:-1], x[::-1], x[::2], x[-2::-3], tuple(x)[1:], tuple(x) + (1, 2))",
        "x[0]",
        "tuple(x)[-2]",
        "(min(x), max(x))",
        "(sum(x[1:]), sum(x, 0.5), sum(v > 0 for v in x))",
        "sum(v / 2 for v in x or [1])",
        "(sorted(x), sorted(x, reverse=True), sorted(x, key=abs), list(reversed(x)))",
        "max(x, key=lambda v: v % 3)",
        "(any(x), all(x), any(v < 0 for v in x))",
        "(list(enumerate(x)), list(enumerate(x, -1)), list(zip(x, x[1:])), list(zip(x, 'ab', x)))",
        "[10 // v for v in x if v]",
        "[10 // v for v in x]",
        "[(v, w) for v in x for w in x if v < w]",
        "[tuple(x[i : i + 2]) for i in range(len(x) - 1)]",
        "[tuple(x[i : i + 3]) for i in range(1, len(x) - 3 + 1, 2)]",
        "[tuple(x[i : i + 2]) for i in range(len(x))]",
        "[tuple(x[i : i + 2]) for i in range(-1, len(x) - 1)]",
        "(5 in x, 5.0 in x, '5' in x, None in x, x.count(5))",
        "x.index(2)",
        "(x == [3], x < [3], x >= [0, 2], tuple(x) == (0, 2), tuple(x) < (3,), x == (3,))",
        "[v + w for v, w in [x]]",
    ],
)
def test_lists(text):
    check(function_of(text), LISTS)


def test_the_sum_of_no_floats_is_an_int():
    check(function_of("sum(x)"), [[0.5, -0.0], [], [-0.0]], lambda x: not x)


@pytest.mark.parametrize("text", ["sum(x)", "max(x)", "sorted(x)", "x < [1.0, 2.0]", "x == x[:]", "x[-1] in x"])
def test_lists_that_hold_none_or_nan(text):
    lists = [[0.0, -0.0], [-0.0, 0.0], [2.0, 1.0], [1.0, None], [math.nan, 1.0], [1.0, math.nan]]
    check(function_of(text), lists, lambda x: None in x or math.nan in x)


def test_every_index_and_slice():
    check(function_of("a[b]"), pairs(LISTS, INDICES))
    bounds = [None, *INDICES]
    check(function_of("x[0][x[1] : x[2] : x[3]]"), pairs(LISTS[::3], bounds, bounds, bounds))
    check(function_of("x[0][x[1] : x[2]]"), pairs(LISTS, bounds, bounds))


def test_ranges():
    ends = [-3, 0, 1, 4]
    check(function_of("list(range(x[0], x[1], x[2]))"), pairs(ends, ends, [-2, -1, 0, 1, 3, 2**63 - 1]))
    check(function_of("(a in range(b), a in range(1, 2**40), len(range(a, b)))"), pairs(ends, ends))


@pytest.mark.parametrize(
    "text",
    [
        "(x[0], x[-1], x[1:], x[::-1], x[5:], len(x), x + x, bool(x))",
        "(x == (1, 'a', 0.5), x != (1.0, 'a', 0.5), x < (1, 'b'), x >= (1, 'a', 1), x[:2] <= (True, 'a'))",
        "(x[0], x[2]) < (x[2], x[0])",
        "(1 in x, 'a' in x, 0.5 in x, None in x)",
        "(sum(x[::2]), max((x[0], 1)), min(x, (1, 'a', 0.5)))",
        "(10, 20)[x[0]]",
    ],
)
def test_tuples(text):
    check(function_of(text), pairs([0, 1, 2], ["a", "b"], [0.5, 1.0]))


def test_rows_and_maps(spark):
    schema = "id int, count string, inner struct<n: smallint>, tags map<string, int>"
    rows = [Row(id=1, count="a", inner=Row(n=2), tags={"k": 1}), Row(id=2, count=None, inner=None, tags={})]
    source = frame_of(spark, schema)
    for text in [
        "(x.id, x['count'], x[2], len(x), x[:2], x[:2] == (1, 'a'))",
        "x.inner.n + 1",
        "(x.tags.get('k'), x.tags.get('k', 0), 'k' in x.tags, len(x.tags))",
        "x.tags['k']",
    ]:
        check(function_of(text), rows, source=source)
    assert source(rows).map(lambda row: row.count == "a").tolist() == [False, False]


@pytest.mark.parametrize(
    ("table", "items"),
    [
        ({f"w{i}": i for i in range(3000)}, ["w0", "w2999", "w", None]),
        ({1: "a", 2: None}, [0, 1, 2, None]),
        ({1: "a", 2**53: "b"}, [1.0, 1.5, 2.0**53, math.nan]),
        ({0.0: [1], 2.0: []}, [0, 1, 2]),
        ({(i, "a"): (i, 0.5) for i in range(20)}, [(1, "a"), (1, "b"), (None, "a")]),
    ],
)
def test_constant_sets_and_dicts(table, items):
    names = {"table": table, "members": set(table), "default": next(iter(table.values()))}
    for text in ("(x in table, x not in members, table.get(x), table.get(x, default))", "table[x]"):
        check(function_of(text, **names), items)


def test_an_unused_part_still_raises():
    for pipeline in (
        DataSource([1, 0]).map(lambda x: (1 / x, x)).map(lambda pair: pair[1]),
        DataSource([1, 0]).filter(lambda x: 1 / x > 0 and x != 0),
        DataSource([1, 0]).filter(lambda x: (1 / x > 0) & (x != 0)),
        DataSource([1, 0]).map(lambda x: 1 // x is None),
    ):
        with pytest.raises(ZeroDivisionError):
            pipeline.count()
        assert all(pipeline.last_run.compiled)
