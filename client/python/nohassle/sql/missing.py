"""`df.na`: dropping, filling and replacing values."""

from __future__ import annotations

from nohassle.errors import error, wrong_class
from nohassle.sql import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.hints import Names, Scalar
    from nohassle.sql.terms import Term

NO_VALUE: Any = object()


def _columns(subset: Names | None) -> list[Term]:
    if not isinstance(subset, str | list | tuple | None):
        raise wrong_class("NOT_LIST_OR_STR_OR_TUPLE", "subset", "a name or a list of names", subset)
    return [] if subset is None else terms.each(terms.named, [subset])


def _is_empty(subset: Names | None) -> bool:
    return isinstance(subset, list | tuple) and not subset


def _family(value: object) -> type:
    """Which columns a value is for."""
    for kind in (bool, str, int, float):
        if isinstance(value, kind):
            return float if kind is int else kind
    raise wrong_class("NOT_BOOL_OR_DICT_OR_FLOAT_OR_INT_OR_STR", "value", "a bool, number, str or dict", value)


def _replacements(old: Any, new: Any) -> list[tuple[Scalar, Scalar]]:
    if isinstance(old, dict):
        return list(old.items())
    if new is NO_VALUE:
        raise error("ARGUMENT_REQUIRED", "replace needs `value` unless `to_replace` is a dict")
    olds = terms.unpacked([old])
    news = new if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise error("LENGTH_SHOULD_BE_THE_SAME", f"there are {len(olds)} values to replace and {len(news)} new ones")
    return list(zip(olds, news, strict=True))


class DataFrameNaFunctions:
    """Handles missing values. NaN counts as missing."""

    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def drop(self, how: str = "any", thresh: int | None = None, subset: Names | None = None) -> DataFrame:
        """Drops rows where "any" or "all" of the columns are missing, or else fewer than `thresh` are present."""
        if how not in ("any", "all"):
            raise error("VALUE_NOT_ANY_OR_ALL", f'`how` must be "any" or "all", not {how!r}')
        if thresh is None and how == "all":
            thresh = 1
        if _is_empty(subset):
            return self.df.limit(0) if thresh and thresh > 0 else self.df
        return self.df._then("drop_nulls", keys=_columns(subset), detail=() if thresh is None else (max(thresh, 0),))

    def fill(self, value: Scalar | Mapping[str, Scalar], subset: Names | None = None) -> DataFrame:
        """Fills the missing values of the columns of the value's kind, or by a dict from column names to values."""
        values = list(value.values()) if isinstance(value, dict) else [value]
        for item in values:
            _family(item)
        if not isinstance(value, dict):
            return self.df if _is_empty(subset) else self.df._then("fill_nulls", [terms.value(value)], _columns(subset))
        if not value:
            raise error("CANNOT_BE_EMPTY", "fillna needs at least one value")
        return self.df._then("fill_nulls", map(terms.value, values), _columns(list(value)), detail=(True,))

    def replace(
        self,
        to_replace: Scalar | Sequence[Scalar] | Mapping[Any, Scalar],
        value: Scalar | Sequence[Scalar] = NO_VALUE,
        subset: Names | None = None,
    ) -> DataFrame:
        """Replaces values in the columns of their kind: all numbers, all strings or all booleans."""
        pairs = _replacements(to_replace, value)
        if len({_family(old) for old, _ in pairs} | {_family(new) for _, new in pairs if new is not None}) > 1:
            raise error("MIXED_TYPE_REPLACEMENT", "the old and new values must all be numbers, strings or booleans")
        if not pairs or _is_empty(subset):
            return self.df
        return self.df._then("replace", [terms.value(item) for pair in pairs for item in pair], _columns(subset))
