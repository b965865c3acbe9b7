"""The types of columns."""

from __future__ import annotations

import _nohassle

from nohassle.errors import AnalysisException, error, not_implemented, wrong_class
from nohassle.sql.row import Row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from _nohassle import Description

    Part = tuple[str, "DataType", bool]

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CalendarIntervalType",
    "CharType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
    "YearMonthIntervalType",
]


class DataType:
    """The base of all types. Types are equal if their classes and parameters are."""

    _sql_name = ""

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """Parses a type such as "array<int>", or a schema such as "id int, name string"."""
        return parse(ddl)

    def simpleString(self) -> str:
        """The type as SQL spells it."""
        return self._sql_name or self.typeName()

    def jsonValue(self) -> str | dict[str, Any]:
        return self.simpleString() if vars(self) else self.typeName()

    def json(self) -> str:
        import json

        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def _parts(self) -> list[Part]:
        """The name, type and nullability of what a nested type holds."""
        return []

    def _describe(self) -> Description:
        return self.simpleString()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class NullType(DataType):
    """The type of a bare NULL."""

    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    """A type that is not nested."""


class NumericType(AtomicType):
    """A type of numbers."""


class IntegralType(NumericType):
    """A type of whole numbers."""


class FractionalType(NumericType):
    """A type of numbers with fractions."""


class BooleanType(AtomicType):
    """bool."""


class ByteType(IntegralType):
    """An int of 8 bits."""

    _sql_name = "tinyint"


class ShortType(IntegralType):
    """An int of 16 bits."""

    _sql_name = "smallint"


class IntegerType(IntegralType):
    """An int of 32 bits."""

    _sql_name = "int"


class LongType(IntegralType):
    """An int of 64 bits."""

    _sql_name = "bigint"


class FloatType(FractionalType):
    """A float of 32 bits."""


class DoubleType(FractionalType):
    """A float of 64 bits."""


class DecimalType(FractionalType):
    """A decimal.Decimal of at most 38 digits, `scale` of them after the point."""

    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class StringType(AtomicType):
    """str, compared by code point."""

    def __init__(self, collation: str = "UTF8_BINARY") -> None:
        if collation.upper() != "UTF8_BINARY":
            raise not_implemented(f"the collation {collation}")


class _SizedText(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"


class CharType(_SizedText):
    """In a cast, the same as StringType."""


class VarcharType(_SizedText):
    """In a cast, the same as StringType."""


class BinaryType(AtomicType):
    """bytes."""


class DateType(AtomicType):
    """datetime.date."""


class TimestampType(AtomicType):
    """An instant, to the microsecond. In Python it is a datetime in the local time of the process."""


class TimestampNTZType(AtomicType):
    """A datetime on a wall clock with no time zone."""

    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class _IntervalType(AtomicType):
    _units: tuple[str, ...]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = startField or 0
        self.endField = endField if endField is not None else len(self._units) - 1 if startField is None else startField
        if not 0 <= self.startField <= self.endField < len(self._units):
            raise error("VALUE_OUT_OF_BOUNDS", f"{type(self).__name__} has no fields {startField} to {endField}")

    def simpleString(self) -> str:
        return "interval " + " to ".join(dict.fromkeys([self._units[self.startField], self._units[self.endField]]))


class DayTimeIntervalType(_IntervalType):
    """datetime.timedelta."""

    DAY, HOUR, MINUTE, SECOND = range(4)
    _units = ("day", "hour", "minute", "second")


class YearMonthIntervalType(_IntervalType):
    """A number of months. It has no Python value."""

    YEAR, MONTH = range(2)
    _units = ("year", "month")


class CalendarIntervalType(DataType):
    """Months, days and microseconds. It has no Python value."""

    @classmethod
    def typeName(cls) -> str:
        return "interval"


def _checked(name: str, kind: DataType) -> DataType:
    if not isinstance(kind, DataType):
        raise wrong_class("NOT_DATATYPE", name, "an instance of a DataType, such as StringType()", kind)
    return kind


class _NestedType(DataType):
    def toNullable(self) -> DataType:
        """A copy that allows nulls everywhere."""
        return parse(to_sql(self))

    def _describe(self) -> Description:
        return self.typeName(), tuple((name, kind._describe(), nullable) for name, kind, nullable in self._parts())

    def simpleString(self) -> str:
        return f"{self.typeName()}<{','.join(kind.simpleString() for _, kind, _ in self._parts())}>"

    def jsonValue(self) -> dict[str, Any]:
        parts = {name: part.jsonValue() if isinstance(part, DataType) else part for name, part in vars(self).items()}
        return {"type": self.typeName(), **parts}


class ArrayType(_NestedType):
    """list."""

    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked("elementType", elementType)
        self.containsNull = containsNull

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> ArrayType:
        return cls(_from_json(json["elementType"]), json["containsNull"])

    def _parts(self) -> list[Part]:
        return [("element", self.elementType, self.containsNull)]


class MapType(_NestedType):
    """dict. No key is null."""

    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType = _checked("keyType", keyType)
        self.valueType = _checked("valueType", valueType)
        self.valueContainsNull = valueContainsNull

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> MapType:
        return cls(_from_json(json["keyType"]), _from_json(json["valueType"]), json["valueContainsNull"])

    def _parts(self) -> list[Part]:
        return [("key", self.keyType, False), ("value", self.valueType, self.valueContainsNull)]


class StructField(DataType):
    """One column of a schema."""

    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise wrong_class("NOT_STR", "name", "a str", name)
        self.name = name
        self.dataType = _checked("dataType", dataType)
        self.nullable = nullable
        self.metadata = metadata or {}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        return cls(json["name"], _from_json(json["type"]), json.get("nullable", True), json.get("metadata"))

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.dataType.jsonValue(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType!r}, {self.nullable})"


class StructType(_NestedType):
    """A schema, or the type of a Row. It can be iterated, and indexed by name or position."""

    def __init__(self, fields: Iterable[StructField] | None = None) -> None:
        self.fields: list[StructField] = []
        for field in fields or ():
            self.add(field)

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        """Appends a field, and returns this schema."""
        if not isinstance(field, StructField):
            if data_type is None:
                raise error("ARGUMENT_REQUIRED", f"the field {field!r} needs a type, or must be a StructField")
            field = StructField(
                field, _from_json(data_type) if isinstance(data_type, str) else data_type, nullable, metadata
            )
        self.fields.append(field)
        return self

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls(map(StructField.fromJson, json["fields"]))

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    def toDDL(self) -> str:
        """The schema as SQL, such as "id INT,name STRING"."""
        return ",".join(f"{_quoted(f.name)} {to_sql(f.dataType)}{'' if f.nullable else ' NOT NULL'}" for f in self)

    def treeString(self, maxDepth: int = 2**31 - 1) -> str:
        """What printSchema shows."""
        return "".join(["root\n", *_tree_lines(self, " |", maxDepth if maxDepth > 0 else 2**31)])

    def _parts(self) -> list[Part]:
        return [(field.name, field.dataType, field.nullable) for field in self]

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            if key not in self.names:
                raise error("KEY_NOT_EXISTS", f'the schema has no field "{key}"')
            key = self.names.index(key)
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]


def _tree_lines(parent: DataType, prefix: str, depth: int) -> Iterator[str]:
    flag = {"struct": "nullable", "array": "containsNull", "map": "valueContainsNull"}.get(parent.typeName())
    for name, kind, nullable in parent._parts() if depth > 0 else ():
        label = kind.typeName() if isinstance(kind, _NestedType) else kind.jsonValue()
        is_key = isinstance(parent, MapType) and name == "key"
        yield f"{prefix}-- {name}: {label}" + ("\n" if is_key else f" ({flag} = {str(nullable).lower()})\n")
        yield from _tree_lines(kind, prefix + "    |", depth - 1)


def _quoted(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else "`" + name.replace("`", "``") + "`"


def to_sql(kind: DataType) -> str:
    """The type as SQL that parses back to it, apart from nullability."""
    if isinstance(kind, StructType):
        return f"STRUCT<{', '.join(f'{_quoted(field.name)}: {to_sql(field.dataType)}' for field in kind)}>"
    if isinstance(kind, _NestedType):
        return f"{kind.typeName().upper()}<{', '.join(to_sql(part) for _, part, _ in kind._parts())}>"
    return kind.simpleString().upper()


_SIMPLE_TYPES = {
    kind().simpleString(): kind
    for kind in (
        NullType,
        BooleanType,
        ByteType,
        ShortType,
        IntegerType,
        LongType,
        FloatType,
        DoubleType,
        StringType,
        BinaryType,
        DateType,
        TimestampType,
        TimestampNTZType,
        CalendarIntervalType,
    )
}


def _simple_type(name: str) -> DataType:
    if name in _SIMPLE_TYPES:
        return _SIMPLE_TYPES[name]()
    if name.startswith("decimal("):
        return DecimalType(*map(int, name.strip("decimal()").split(",")))
    units = name.split()[1::2]
    interval = YearMonthIntervalType if units[0] in YearMonthIntervalType._units else DayTimeIntervalType
    return interval(*map(interval._units.index, units))


def from_description(description: Description) -> DataType:
    """The type that the extension describes."""
    if isinstance(description, str):
        return _simple_type(description)
    if description[0] == "struct":
        return schema_from_description(description)
    parts = [from_description(part[1]) for part in description[1]]
    return ArrayType(parts[0]) if description[0] == "array" else MapType(parts[0], parts[1])


def schema_from_description(description: Description) -> StructType:
    assert not isinstance(description, str)
    return StructType(StructField(name, from_description(part), nullable) for name, part, nullable in description[1])


def parse(kind: DataType | str) -> DataType:
    """A type, or the SQL for a type or a schema."""
    if isinstance(kind, DataType):
        return kind
    if not isinstance(kind, str):
        raise wrong_class("NOT_DATATYPE_OR_STR", "dataType", "a DataType or a str", kind)
    try:
        return from_description(_nohassle.parse_type(kind))
    except AnalysisException:
        if kind.isidentifier():
            raise
    return from_description(_nohassle.parse_schema(kind))


def parse_struct(schema: DataType | str) -> StructType:
    """The same, where it must have fields."""
    parsed = parse(schema)
    if not isinstance(parsed, StructType):
        raise error("NOT_STR_OR_STRUCT", f"a schema has fields, unlike {parsed.simpleString()}")
    return parsed


def _from_json(value: str | dict[str, Any]) -> DataType:
    if isinstance(value, str):
        return parse(value)
    if value["type"] == "struct":
        return StructType.fromJson(value)
    return ArrayType.fromJson(value) if value["type"] == "array" else MapType.fromJson(value)
