"""GroupedData, what groupBy, rollup and cube give."""

from __future__ import annotations

from nohassle.errors import error, not_implemented, unavailable
from nohassle.sql import terms
from nohassle.sql.types import DataType, NumericType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from nohassle.sql.column import Column
    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.hints import ColumnOrName, Scalar
    from nohassle.sql.terms import Term

_DICT_SPELLINGS = {"average": "avg", "mean": "avg", "std": "stddev", "size": "count"}


def _of_numbers(function: str) -> Callable[..., DataFrame]:
    def method(self: GroupedData, *cols: str) -> DataFrame:
        fields = (self._frame.select(*cols) if cols else self._frame).schema
        positions = [i for i, field in enumerate(fields) if isinstance(field.dataType, NumericType)]
        if cols and len(positions) < len(fields):
            raise error(
                "DATATYPE_MISMATCH", f"{function}() of a group takes numeric columns, not {fields.simpleString()}"
            )
        columns = terms.each(terms.column, cols) if cols else map(terms.position, positions)
        return self._aggregate([terms.call(function, column) for column in columns])

    method.__doc__ = f"The {function} of these numeric columns, or of all, in each group."
    return method


class GroupedData:
    """Rows in groups, waiting for their aggregates."""

    def __init__(self, frame: DataFrame, keys: Sequence[Term], pivot: tuple[Term, ...] = ()) -> None:
        self._frame = frame
        self._keys = keys
        self._pivot = pivot
        self._has_no_values = False

    def _aggregate(self, aggregates: Sequence[Term]) -> DataFrame:
        if self._has_no_values:
            return self._frame._then("group", (), self._keys)
        return self._frame._then("pivot" if self._pivot else "group", aggregates, self._keys, detail=self._pivot)

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        """A row for each group, with its keys and these aggregates. A dict maps column names to function names."""
        if not exprs:
            raise error("CANNOT_BE_EMPTY", "agg needs at least one aggregate")
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            from nohassle.sql.map_order import in_spark_order

            named = [(exprs[0][column], column) for column in in_spark_order(list(exprs[0]))]
            calls = [(_DICT_SPELLINGS.get(name.lower(), name), column) for name, column in named]
            return self._aggregate([terms.call(name, terms.named(column)) for name, column in calls])
        return self._aggregate([terms.only_column("exprs", expr) for expr in exprs])

    def count(self) -> DataFrame:
        """The number of rows in each group, as "count"."""
        return self._aggregate([terms.alias(terms.call("count", terms.value(1)), "count")])

    avg = mean = _of_numbers("avg")
    max = _of_numbers("max")
    min = _of_numbers("min")
    sum = _of_numbers("sum")

    def pivot(self, pivot_col: ColumnOrName, values: Sequence[Scalar] | None = None) -> GroupedData:
        """Gives each value of a column its own aggregates. Without `values`, a query finds them."""
        if self._pivot:
            raise error("REPEATED_CLAUSE", "pivot can be called only once for each groupBy")
        pivoted = GroupedData(self._frame, self._keys, (terms.column(pivot_col), *map(terms.value, values or ())))
        pivoted._has_no_values = values is not None and not values
        return pivoted

    def applyInPandas(self, func: Callable[..., object], schema: DataType | str) -> DataFrame:
        """The rows that a function makes of each group. It takes a pandas DataFrame, perhaps after the keys."""
        from nohassle.sql import pandas_udfs

        if self._pivot or any(key.kind in ("rollup", "cube", "grouping_sets") for key in self._keys):
            raise not_implemented("applyInPandas after pivot, rollup, cube or groupingSets")
        return pandas_udfs.apply_in_pandas(self._frame, self._keys, func, schema)

    apply = unavailable("GroupedData.apply")
    applyInArrow = unavailable("GroupedData.applyInArrow")
    cogroup = unavailable("GroupedData.cogroup")
