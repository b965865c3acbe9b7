"""The functions that take a Python function. It is called once, on Columns, to build an expression."""

from __future__ import annotations

from itertools import count

from nohassle.errors import error
from nohassle.sql import terms
from nohassle.sql.column import Column
from nohassle.sql.terms import Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from nohassle.sql.hints import ColumnOrName

    Unary = Callable[[Column], Column]
    Binary = Callable[[Column, Column], Column]

_serials = count()


def _lambda(function: Callable[..., Column]) -> Term:
    import inspect

    arity = len(inspect.signature(function).parameters)
    if not 1 <= arity <= 3:
        raise error("WRONG_NUM_ARGS_FOR_HIGHER_ORDER_FUNCTION", f"the function must take 1 to 3 arguments, not {arity}")
    # Names of their own keep the parameters from hiding columns, or those of a lambda around this one.
    names = [f"lambda variable {next(_serials)}" for _ in range(arity)]
    body = function(*(Column(terms.exact(name)) for name in names))
    if not isinstance(body, Column):
        raise error(
            "HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN",
            f"the function must return a Column, not {type(body).__name__}",
        )
    return Term("lambda", [body._term], names)


def _call(name: str, cols: list[ColumnOrName], *functions: Callable[..., Column] | None) -> Column:
    return Column(terms.call(name, *map(terms.column, cols), *(terms.optional(_lambda, f) for f in functions)))


def transform(col: ColumnOrName, f: Unary | Binary) -> Column:
    """The array of `f(element)` or `f(element, index)`."""
    return _call("transform", [col], f)


def filter(col: ColumnOrName, f: Unary | Binary) -> Column:
    """The elements for which `f(element)` or `f(element, index)` is true."""
    return _call("filter", [col], f)


def exists(col: ColumnOrName, f: Unary) -> Column:
    """Whether `f` is true of any element."""
    return _call("exists", [col], f)


def forall(col: ColumnOrName, f: Unary) -> Column:
    """Whether `f` is true of every element."""
    return _call("forall", [col], f)


def aggregate(col: ColumnOrName, initialValue: ColumnOrName, merge: Binary, finish: Unary | None = None) -> Column:
    """Folds an array from the left with `merge(state, element)`, then applies `finish`."""
    return _call("aggregate", [col, initialValue], merge, finish)


def reduce(col: ColumnOrName, initialValue: ColumnOrName, merge: Binary, finish: Unary | None = None) -> Column:
    """The same as `aggregate`."""
    return _call("reduce", [col, initialValue], merge, finish)


def zip_with(left: ColumnOrName, right: ColumnOrName, f: Binary) -> Column:
    """The array of `f(a, b)` for the elements at each position. The shorter array is padded with nulls."""
    return _call("zip_with", [left, right], f)


def array_sort(col: ColumnOrName, comparator: Binary | None = None) -> Column:
    """The array in ascending order with nulls last, or by a comparator that gives -1, 0 or 1."""
    return _call("array_sort", [col], comparator)


def transform_keys(col: ColumnOrName, f: Binary) -> Column:
    """The map with `f(key, value)` for each key."""
    return _call("transform_keys", [col], f)


def transform_values(col: ColumnOrName, f: Binary) -> Column:
    """The map with `f(key, value)` for each value."""
    return _call("transform_values", [col], f)


def map_filter(col: ColumnOrName, f: Binary) -> Column:
    """The entries for which `f(key, value)` is true."""
    return _call("map_filter", [col], f)


def map_zip_with(col1: ColumnOrName, col2: ColumnOrName, f: Callable[[Column, Column, Column], Column]) -> Column:
    """A map with `f(key, value1, value2)` for each key of either map."""
    return _call("map_zip_with", [col1, col2], f)
