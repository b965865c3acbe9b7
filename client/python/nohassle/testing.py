"""Assertions for unit tests of pipelines."""

from __future__ import annotations

from nohassle.errors import error
from nohassle.sql import DataFrame, Row
from nohassle.sql.types import ArrayType, DataType, MapType, StructType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

__all__ = ["assertDataFrameEqual", "assertSchemaEqual"]


def _outline(kind: DataType, nullability: bool, names: bool, sort: bool) -> object:
    """What is compared of a type."""
    if not isinstance(kind, StructType | ArrayType | MapType):
        return kind
    parts = sorted(kind._parts(), key=lambda part: part[0]) if sort else kind._parts()
    inner = [(names and name, _outline(t, nullability, names, False), nullability and n) for name, t, n in parts]
    return kind.typeName(), inner


def assertSchemaEqual(
    actual: StructType,
    expected: StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    """Raises PySparkAssertionError unless two schemas are the same."""
    for schema in (actual, expected):
        if not isinstance(schema, StructType):
            raise error("NOT_STRUCT", f"a schema must be a StructType, not {type(schema).__name__}")
    how = (not ignoreNullable, not ignoreColumnName, ignoreColumnOrder)
    if _outline(actual, *how) != _outline(expected, *how):
        raise error("DIFFERENT_SCHEMA", f"the schemas differ\n--- actual\n+++ expected\n- {actual}\n+ {expected}")


def _is_close(actual: Any, expected: Any, rtol: float, atol: float) -> bool:
    from decimal import Decimal

    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        pairs = zip(actual, expected, strict=False)
        return len(actual) == len(expected) and all(_is_close(a, b, rtol, atol) for a, b in pairs)
    if isinstance(actual, dict) and isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(_is_close(actual[k], expected[k], rtol, atol) for k in actual)
    if isinstance(actual, float | Decimal) and type(actual) is type(expected) and actual != expected:
        actual, expected = float(actual), float(expected)
        both_nan = actual != actual and expected != expected
        return bool(both_nan or abs(actual - expected) <= atol + rtol * abs(expected) < float("inf"))
    return bool(actual == expected)


def _sort_key(value: Any, rough: bool) -> str:
    """Text by which equal rows sort alike. A rough key leaves out floats, whose last digits may differ."""
    if isinstance(value, dict):
        value = sorted(value.items(), key=repr)
    if isinstance(value, list | tuple):
        return f"({','.join(_sort_key(item, rough) for item in value)})"
    if isinstance(value, float):
        return "" if rough else f"{value + 0.0:.6e}"
    return str(value)


def _as_frame(table: Any) -> DataFrame | list[Row] | None:
    if table is None or isinstance(table, DataFrame | list):
        return table
    raise error("INVALID_TYPE_DF_EQUALITY_ARG", f"expected a DataFrame or a list of Rows, not {type(table).__name__}")


def _prepare(table: DataFrame | list[Row], sort: bool, rename: bool, stringify: bool) -> DataFrame | list[Row]:
    if isinstance(table, list):
        return table
    names = table.columns
    order = sorted(range(len(names)), key=names.__getitem__) if sort else range(len(names))
    if not (sort or rename or stringify):
        return table
    columns = {i: table[i].cast("string") if stringify else table[i] for i in order}
    return table.select(
        [column.alias(str(at) if rename else names[i]) for at, (i, column) in enumerate(columns.items())]
    )


def _describe(pairs: Sequence[tuple[Any, Any, bool]], only_differences: bool) -> str:
    wrong = sum(not same for _, _, same in pairs)
    lines = [f"the rows differ ({wrong} of {len(pairs)})", "--- actual", "+++ expected"]
    for actual, expected, same in pairs:
        if not same:
            lines += [f"- {actual}", f"+ {expected}"]
        elif not only_differences:
            lines.append(f"  {actual}")
    return "\n".join(lines)


def assertDataFrameEqual(
    actual: DataFrame | list[Row] | None,
    expected: DataFrame | list[Row] | None,
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Raises PySparkAssertionError unless two DataFrames or lists of Rows hold the same rows.

    Floats and decimals may differ by `atol + rtol * abs(expected)`. Schemas are compared if both are DataFrames.
    """
    from itertools import zip_longest

    given = [table for table in map(_as_frame, (actual, expected)) if table is not None]
    if not given:
        return
    if len(given) == 1:
        raise error("INVALID_TYPE_DF_EQUALITY_ARG", "only one of the two tables is None")
    left, right = (_prepare(table, ignoreColumnOrder, ignoreColumnName, ignoreColumnType) for table in given)
    if isinstance(left, DataFrame) and isinstance(right, DataFrame):
        assertSchemaEqual(left.schema, right.schema, ignoreNullable)
    sides = [table if isinstance(table, list) else table.collect() for table in (left, right)]
    if not checkRowOrder:
        sides = [sorted(rows, key=lambda row: (_sort_key(row, True), _sort_key(row, False))) for rows in sides]
    pairs = [(a, b, _is_close(a, b, rtol, atol)) for a, b in zip_longest(*sides)]
    wrong = [i for i, pair in enumerate(pairs) if not pair[2]]
    if not wrong:
        return
    if maxErrors and len(wrong) > maxErrors:
        pairs = pairs[: wrong[maxErrors]]
    failure = error("DIFFERENT_ROWS", _describe(pairs, showOnlyDiff))
    vars(failure)["data"] = [(a, b) for a, b, same in pairs if not same] if includeDiffRows else None
    raise failure
