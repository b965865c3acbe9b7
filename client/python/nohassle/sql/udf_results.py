"""What PySpark makes of a UDF's results: a value of another class than the declared type's is mostly null.

query/python/steps.c has the same rules for compiled functions.
"""

from __future__ import annotations

import datetime
import functools
import math
from decimal import Decimal

import _nohassle

from nohassle.errors import PySparkException, error
from nohassle.sql import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from _nohassle import Description, Rows

    Converter = Callable[[Any], Any]

_BITS = {"byte": 8, "short": 16, "integer": 32, "long": 64}
# The class whose values need no conversion, by the name of the type.
_CLASSES: dict[str, type] = {
    **dict.fromkeys(_BITS, int),
    "boolean": bool,
    "float": float,
    "double": float,
    "decimal": Decimal,
    "string": str,
    "binary": bytes,
    "date": datetime.date,
    "timestamp": datetime.datetime,
    "timestamp_ntz": datetime.datetime,
    "daytimeinterval": datetime.timedelta,
}


def _low_bits(bits: int, value: Any) -> int | None:
    if not isinstance(value, int) or isinstance(value, bool) or not -(2**63) <= value < 2**63:
        return None
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def _java_float(value: float) -> str:
    if not math.isfinite(value):
        return str(Decimal(value))
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    exact = Decimal(repr(value))
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or 0}E{exact.adjusted()}"


def _java_text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, float):
        return _java_float(float(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_java_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_java_text(key)}={_java_text(item)}" for key, item in value.items()) + "}"
    return str(value)


def _binary(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value if isinstance(value, bytes | bytearray) else None


def _record(names: Sequence[str], fields: Sequence[Converter], value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list):
        if not isinstance(value, dict) and not hasattr(value, "__dict__"):
            raise error("UNEXPECTED_TUPLE_WITH_STRUCT", f"a Python {type(value).__name__} cannot be a struct")
        value = list(map((value if isinstance(value, dict) else vars(value)).get, names))
    if len(value) != len(fields):
        raise error("FIELD_STRUCT_LENGTH_MISMATCH", f"there are {len(value)} values for {len(fields)} fields")
    return tuple(convert(part) for convert, part in zip(fields, value, strict=True))


def _for_present(kind: types.DataType) -> Converter:
    if isinstance(kind, types.StructType):
        return functools.partial(_record, kind.names, [_converter(field.dataType) for field in kind])
    if isinstance(kind, types.ArrayType):
        element = _converter(kind.elementType)
        return lambda value: list(map(element, value)) if isinstance(value, list | tuple) else None
    if isinstance(kind, types.MapType):
        key, item = _converter(kind.keyType), _converter(kind.valueType)
        return lambda value: {key(k): item(v) for k, v in value.items()} if isinstance(value, dict) else None
    name = kind.typeName()
    if name in _BITS:
        return functools.partial(_low_bits, _BITS[name])
    if name in ("boolean", "float", "double", "decimal", "void"):
        wanted = _CLASSES.get(name, ())
        return lambda value: value if isinstance(value, wanted) else None
    # A date or time of another class is an error, which loading raises.
    return {"string": _java_text, "binary": _binary}.get(name, lambda value: value)


def _converter(kind: types.DataType) -> Converter:
    convert = _for_present(kind)
    return lambda value: None if value is None else convert(value)


def _with_nulls(kind: Description) -> Description:
    if isinstance(kind, str):
        return kind
    parts = enumerate(kind[1])
    return kind[0], tuple((name, _with_nulls(part), kind[0] != "map" or i > 0) for i, (name, part, _) in parts)


def load(results: list[Any], kind: types.DataType) -> Rows:
    """As one column of the type."""
    described = _with_nulls(kind._describe())
    if set(map(type, results)) <= {_CLASSES.get(kind.typeName()), type(None)}:
        try:
            return _nohassle.load_column(results, described)
        except PySparkException as failure:
            if failure.getCondition() != "VALUE_OUT_OF_BOUNDS":
                raise
    return _nohassle.load_column(list(map(_converter(kind), results)), described)
