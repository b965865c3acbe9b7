"""Row, a tuple whose values have names."""

from __future__ import annotations

from nohassle.errors import PySparkValueError, error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_MOST_CLASSES = 256
_classes: dict[tuple[str, ...], type[Row]] = {}


def _make_row(fields: Iterable[str], values: Iterable[Any]) -> Row:
    return tuple.__new__(Row._with_fields(tuple(fields)), values)


def _as_plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(True)
    if isinstance(value, list):
        return [_as_plain(item) for item in value]
    return {key: _as_plain(item) for key, item in value.items()} if isinstance(value, dict) else value


class Row(tuple["Any", ...]):
    """A record: `Row(name="Ann", age=34)`. Read a value as `row.name`, `row["name"]` or `row[0]`.

    `Row("name", "age")` makes a factory of rows with those fields.
    """

    # The names belong to a subclass, so that a row costs no more than a tuple.
    __slots__ = ()
    __fields__: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Row:
        if args and kwargs:
            raise error("CANNOT_SET_TOGETHER", "a Row takes values by position or by name, not both")
        return _make_row(kwargs, kwargs.values()) if kwargs else tuple.__new__(cls, args)

    @staticmethod
    def _with_fields(names: tuple[str, ...]) -> type[Row]:
        found = _classes.get(names)
        if found is None:
            if len(_classes) >= _MOST_CLASSES:
                _classes.clear()
            found = _classes[names] = type("Row", (Row,), {"__slots__": (), "__fields__": list(names)})
        return found

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """The values by name. With `recursive`, rows inside them become dicts too."""
        if not hasattr(self, "__fields__"):
            raise error("INVALID_TYPE", "a Row without field names cannot become a dict")
        return dict(zip(self.__fields__, map(_as_plain, self) if recursive else self, strict=False))

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise error("TOO_MANY_VALUES", f"{len(args)} values were given for the {len(self)} fields of {self}")
        return _make_row(self, args)

    def __contains__(self, item: object) -> bool:
        return item in self.__fields__ if hasattr(self, "__fields__") else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return tuple.__getitem__(self, item)
        try:
            return tuple.__getitem__(self, self.__fields__.index(item))
        except (ValueError, AttributeError):
            raise PySparkValueError(f'the row has no field "{item}"') from None

    def __getattr__(self, item: str) -> Any:
        try:
            return tuple.__getitem__(self, type(self).__fields__.index(item))
        except (ValueError, IndexError, AttributeError):
            raise error("ATTRIBUTE_NOT_SUPPORTED", f'the row has no field "{item}"') from None

    def __reduce__(self) -> tuple[Any, ...]:
        return (_make_row, (self.__fields__, tuple(self))) if hasattr(self, "__fields__") else (Row, tuple(self))

    def __repr__(self) -> str:
        if not hasattr(self, "__fields__"):
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self.__fields__, self, strict=False))})"
