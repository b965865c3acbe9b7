"""Runs a function compiled and in CPython, and requires the same answers."""

import functools
import itertools
import math
import re
import string

import pytest

from nohassle import DataSource
from nohassle.mapreduce import hosted, planning

INTS = [0, 1, -1, 2, -2, 3, 5, 7, -7, 15, 25, -25, 63, 64, 2**31, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, -2.5, 0.1, 2.675, 7.0, -1e-9, 2.0**53, 2.0**63, -(2.0**63), 1e300, 5e-324]
FLOATS += [math.inf, -math.inf, math.nan]
BOOLS = [False, True]
MOST_FAILURES_TRIED = 3


@pytest.fixture(autouse=True)
def _compile_small_lists(monkeypatch, spark):
    """Even those with lists or NaNs in them, which a real source keeps from the engine."""
    monkeypatch.setattr(planning, "weighs_costs", False)
    monkeypatch.setattr(hosted, "load", functools.partial(hosted.load, keep_identity=False))


def pairs(*columns):
    return list(itertools.product(*columns))


def function_of(text, **names):
    """`text` is an expression in x, or in a and b, the parts of a pair."""
    uses_pair = "x" not in compile(text, "", "eval").co_names
    source = f"def case(x):\n{'    a, b = x' if uses_pair else ''}\n    return {text}"
    space = {"math": math, "re": re, "string": string, **names}
    exec(source, space)
    return space["case"]


def frame_of(spark, schema):
    return lambda rows: DataSource(spark.createDataFrame(rows, schema))


def _fits(value):
    if isinstance(value, tuple | list):
        return all(map(_fits, value))
    return not isinstance(value, complex) and (type(value) is not int or -(2**63) <= value < 2**63)


def run_compiled(pipeline):
    """The items, which the engine must have given by itself."""
    items = pipeline.tolist()
    assert all(pipeline.last_run.compiled) and not pipeline.last_run.reruns, pipeline.last_run
    return items


def check(function, items, left=lambda item: False, source=DataSource, most_failures=MOST_FAILURES_TRIED):
    """The kernels must answer every item that CPython does, but those that are `left` to it or do not fit."""
    answered, others = [], []
    for item in items:
        try:
            is_ours = _fits(function(item)) and not left(item)
        except Exception:
            is_ours = False
        (answered if is_ours else others).append(item)
    got = run_compiled(source(answered).map(function))
    wrong = [(x, y, function(x)) for x, y in zip(answered, got, strict=True) if repr(y) != repr(function(x))]
    assert not wrong
    for item in others[:: max(1, len(others) // most_failures)]:
        some = [answered[-1], item]
        assert outcome(source(some).map(function).tolist) == outcome(lambda some=some: list(map(function, some)))


def report_of(function, items):
    """How it ran, for a function that need not compile but must give CPython's answers."""
    pipeline = DataSource(items).map(function)
    assert list(zip(items, pipeline.tolist(), strict=True)) == [(item, function(item)) for item in items]
    return pipeline.last_run


def outcome(action):
    try:
        return repr(action())
    except Exception as failure:
        return type(failure)
