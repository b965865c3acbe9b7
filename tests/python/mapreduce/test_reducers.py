"""Associative reducers become aggregates that give CPython's fold, and the others are left to it."""

import functools
import math
import operator
from decimal import Decimal

import pytest
from against_cpython import _compile_small_lists, outcome, run_compiled  # noqa: F401

from nohassle import DataSource


def folded(reducer, items):
    groups = {}
    for key, value in items:
        groups.setdefault(key, []).append(value)
    return [(key, functools.reduce(reducer, groups[key])) for key in sorted(groups)]


def keyed(values):
    return [(i % 2, value) for i, value in enumerate(values)]


def add_parts(a, b):
    (total, count), (more, more_count) = a, b
    return total + more, more_count + count


INTS, FLOATS, BOOLS = [5, -3, 12, 7, 0], [0.5, -0.0, -2.0, 8.0, math.inf], [True, False, True, True]
EXTREMES = [min, max, lambda a, b: max(b, a), lambda a, b: a if a < b else b, lambda a, b: b if a <= b else a]


@pytest.mark.parametrize(
    ("reducer", "values"),
    [
        *((reducer, values) for reducer in (operator.add, lambda a, b: b + a) for values in (INTS, FLOATS, BOOLS)),
        *((reducer, values) for reducer in EXTREMES for values in (INTS, [1.5, 0.0, -2.0], BOOLS, ["b", "é", "a"])),
        *((reducer, [(1, "b"), (2, "a"), (1, "a")]) for reducer in EXTREMES),
        *((reducer, values) for reducer in (operator.or_, operator.and_) for values in (INTS, BOOLS)),
        (operator.xor, INTS),
        (add_parts, [(0.5, 1), (2.0, 1), (4.0, 1)]),
        (lambda a, b: (min(a[0], b[0]), (a[1][0] + b[1][0],)), [("b", (1,)), ("c", (2,)), ("a", (3,))]),
    ],
)
def test_associative_reducers_compile(reducer, values):
    items = keyed(values)
    assert repr(run_compiled(DataSource(items).reduce_by_key(reducer))) == repr(folded(reducer, items))
    assert repr(run_compiled(DataSource(values).reduce(reducer))) == repr([functools.reduce(reducer, values)])


@pytest.mark.parametrize(
    ("reducer", "items"),
    [
        (lambda a, b: (a[0] + b[0],), [(0, (2**62,)), (0, (2**62,))]),
        (operator.add, [(0, True), (0, True), (1, True)]),
        (operator.add, [(0, 1), (0, None)]),
        (operator.add, [(0, 1), (1, None)]),
        *((reducer, [(0, a), (0, b)]) for reducer in EXTREMES for a, b in ((0.0, -0.0), (math.nan, 1.0))),
    ],
)
def test_what_the_engine_would_get_wrong_is_run_again(reducer, items):
    pipeline = DataSource(items).reduce_by_key(reducer)
    assert outcome(pipeline.tolist) == outcome(lambda: folded(reducer, items))
    assert all(pipeline.last_run.compiled) and pipeline.last_run.reruns


@pytest.mark.parametrize(
    ("reducer", "values"),
    [
        (operator.sub, INTS),
        (lambda a, b: a + a, INTS),
        (lambda a, b: a + b + 1, INTS),
        (lambda a, b: b + a, ["a", "b", "c"]),
        (operator.add, [(1, 2), (3, 4), (5, 6)]),
        (lambda a, b: (a[1] + b[1], a[0] + b[0]), [(1, 2), (3, 4), (5, 6)]),
        (lambda a, b: (1 // a, a + b)[1], [1, 2, 3]),
    ],
)
def test_other_reducers_fold_in_order(reducer, values):
    pipeline = DataSource(keyed(values)).reduce_by_key(reducer)
    assert pipeline.tolist() == folded(reducer, keyed(values))
    assert pipeline.last_run.compiled == [False]


def test_a_sum_of_ones_is_a_count(capsys):
    pipeline = DataSource(["a", "b", "a"]).map(lambda word: (word, 1)).reduce_by_key(operator.add)
    assert run_compiled(pipeline) == [("a", 2), ("b", 1)]
    pipeline.explain()
    plan = capsys.readouterr().out
    assert "count(" in plan and "sum(" not in plan


def test_sums_of_decimals(spark):
    items = keyed(map(Decimal, ["1.10", "2.25", "-1.10"]))
    pipeline = DataSource(spark.createDataFrame(items, "k int, v decimal(30, 2)")).reduce_by_key(operator.add)
    assert repr(run_compiled(pipeline)) == repr(folded(operator.add, items))
