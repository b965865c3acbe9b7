"""Compiled Python functions over a table run in the warehouse, and give CPython's answers there too."""

import operator

import pytest

from nohassle import DataSource


@pytest.fixture
def orders(pg, connect):
    pg.execute("""
        CREATE TABLE orders (id int PRIMARY KEY, status text NOT NULL, qty int NOT NULL, price float8 NOT NULL,
                             bonus bigint);
        INSERT INTO orders VALUES (1, 'new', 3, 1.5, 10), (2, 'old', -7, 'NaN', NULL), (3, 'new', 9, 8, -3)""")
    return DataSource(connect(pushdown="always").table("orders"))


def pushed(pipeline, capsys):
    """Its items, and its plan with the SQL on one line."""
    items = sorted(pipeline.tolist())
    assert all(pipeline.last_run.compiled) and not pipeline.last_run.reruns, pipeline.last_run
    pipeline.explain()
    return items, " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("condition", "ids", "sql"),
    [
        (lambda r: r.id > 1 and r.status == "new", [3], "WHERE id > 1 AND status = 'new'"),
        (lambda r: r.price > 5, [3], "WHERE price > 5.0::float8 AND price <> 'NaN'"),
        (lambda r: r.qty % 4 == 1 or r.id in (5, 6), [2, 3], "id IN (5, 6)"),
        (lambda r: r.bonus == 10, [1], "WHERE bonus IS NOT NULL AND bonus = 10"),
        (lambda r: r.bonus is not None and r.bonus > 0, [1], "WHERE bonus IS NOT NULL AND bonus > 0"),
    ],
)
def test_filters(orders, capsys, condition, ids, sql):
    items, plan = pushed(orders.filter(condition).map(lambda r: r.id), capsys)
    assert items == ids
    assert sql in plan


@pytest.mark.parametrize(
    ("value", "reducer", "items", "sql"),
    [
        (lambda r: (r.status, r.qty * 2), operator.add, [("new", 24), ("old", -14)], "sum(qty::bigint * 2)"),
        (lambda r: (r.status, 1), operator.add, [("new", 2), ("old", 1)], "count(*)"),
        (
            lambda r: (r.qty > 0, (r.qty // 2, r.status)),
            lambda a, b: (max(a[0], b[0]), min(a[1], b[1])),
            [(False, (-4, "old")), (True, (4, "new"))],
            "max(qty::bigint / 2",
        ),
    ],
)
def test_reducers(orders, capsys, value, reducer, items, sql):
    got, plan = pushed(orders.map(value).reduce_by_key(reducer), capsys)
    assert got == items
    assert sql in plan and "GROUP BY" in plan and "partial aggregate" not in plan


def test_none_raises_whatever_the_warehouse_would_test_first(orders):
    for pipeline in (
        orders.filter(lambda r: r.bonus > 0 and r.id != 2),
        orders.filter(lambda r: r.bonus > 0).filter(lambda r: r.id != 2),
        orders.map(lambda r: (r.id, r.bonus + 1)).filter(lambda pair: pair[0] != 2),
        orders.map(lambda r: (0, r.bonus)).reduce_by_key(operator.add),
    ):
        with pytest.raises(TypeError):
            pipeline.count()
