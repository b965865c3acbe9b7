"""A random plan has one answer, however it is run. PLAN_SEEDS=FIRST-LAST tries other seeds."""

import os
from contextlib import ExitStack

import pytest
from random_plans import answer

from nohassle.sql import Session, Window, functions

FIRST, LAST = map(int, os.environ.get("PLAN_SEEDS", "0-119").split("-"))
SMALL_WAYS = {
    "optimiser off": {"optimizer": "off"},
    "tiny batches": {"batch_rows": 3},
    "many tasks": {"split_bytes": 200},
    "1 worker": {"workers": 1},
    "3 workers": {"workers": 3, "split_bytes": 200, "batch_rows": 5},
}
# Operators keep a few batches whatever the budget, so spilling takes larger tables.
LARGE_WAYS = {
    "spilling": {"memory": "256K"},
    "spilling on 3 workers": {"workers": 3, "memory": "256K", "split_bytes": "64K"},
}


@pytest.fixture(scope="module")
def sessions():
    with ExitStack() as stack:
        ways = {"default": {}} | SMALL_WAYS | LARGE_WAYS
        yield {name: stack.enter_context(Session(**settings)) for name, settings in ways.items()}


def check(sessions, ways, seed, rows):
    expected = answer(sessions["default"], functions, Window, seed, rows)
    for way in ways:
        assert answer(sessions[way], functions, Window, seed, rows) == expected, way


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_small_tables(sessions, seed):
    check(sessions, SMALL_WAYS, seed, 18)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1, 10))
def test_large_tables(sessions, seed):
    check(sessions, LARGE_WAYS, seed, 9000)


@pytest.mark.parametrize("kind", ["inner", "left", "right", "full", "semi", "anti"])
def test_few_rows_joined_to_many_groups(sessions, kind):
    few = "(values (1L), (1L), (99L), (200L), (null)) as few(k)"
    groups = "(select g, sum(id) from (select id, nullif(id % 100, 0) g from range(300) limit 300) group by g) groups"
    for left, right, equals in [(few, groups, "="), (few, groups, "<=>"), (groups, few, "=")]:
        query = f"select * from {left} {kind} join {right} on k {equals} g"
        plain, *others = (sorted(map(repr, sessions[way].sql(query).collect())) for way in SMALL_WAYS)
        assert others == [plain] * len(others)


@pytest.mark.parametrize("key", ["id div 3", "int(id div 3 % 20000)", "nullif(id div 2, 40000) - 99", "id"])
def test_keys_that_ascend_for_a_while(key):
    grouped = f"select {key} k, count(*) n, min(id) low, last(id) high from range(90000) group by 1"
    query = f"select count(*), sum(hash(k, n, low, high)) from ({grouped})"
    with Session(split_bytes=400_000) as in_parts, Session(split_bytes=10**8) as whole:
        assert in_parts.sql(query).collect() == whole.sql(query).collect()
