"""What createDataFrame does with each kind of data."""

from __future__ import annotations

import sys

import _nohassle

from nohassle.errors import error, wrong_class
from nohassle.sql import terms, types
from nohassle.sql.column import Column
from nohassle.sql.types import StructField, StructType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.session import Session

    Schema = types.DataType | Sequence[str] | None


def _is_instance(data: object, module: str, name: str) -> bool:
    """Without importing the module: if nothing has, the data cannot come from it."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def _renamed(frame: DataFrame, names: Sequence[str] | None) -> DataFrame:
    """Columns past the last name keep their own."""
    if not names:
        return frame
    if len(names) > len(frame.columns):
        raise error("AXIS_LENGTH_MISMATCH", f"there are {len(names)} names for {len(frame.columns)} columns")
    return frame.toDF(*names, *frame.columns[len(names) :])


def _from_rows(session: Session, rows: list[Any], schema: Schema, lenient: bool) -> DataFrame:
    if not isinstance(schema, types.DataType):
        loaded = _nohassle.load_rows(rows, _nohassle.infer_schema(rows), False)
        return _renamed(session._frame("rows", detail=(loaded,)), schema)
    if not isinstance(schema, StructType):
        schema, rows = StructType([StructField("value", schema)]), list(zip(rows, strict=True))
    frame = session._frame("rows", detail=(_nohassle.load_rows(rows, schema._describe(), lenient),))
    frame._declared_schema = StructType(schema)
    return frame


def _converted(frame: DataFrame, wanted: StructType) -> DataFrame:
    if len(wanted) != len(frame.columns):
        raise error("AXIS_LENGTH_MISMATCH", f"the schema has {len(wanted)} fields for {len(frame.columns)} columns")
    return frame.select(
        [Column(terms.position(i)).cast(field.dataType).alias(field.name) for i, field in enumerate(wanted)]
    )


def _zoned(kind: types.DataType) -> types.DataType:
    """PySpark reads the times of a table that have no zone in the session's."""
    if isinstance(kind, StructType):
        return StructType(StructField(field.name, _zoned(field.dataType)) for field in kind)
    if isinstance(kind, types.ArrayType):
        return types.ArrayType(_zoned(kind.elementType))
    if isinstance(kind, types.MapType):
        return types.MapType(_zoned(kind.keyType), _zoned(kind.valueType))
    return types.TimestampType() if isinstance(kind, types.TimestampNTZType) else kind


def _from_arrow(session: Session, data: Any, schema: Schema) -> DataFrame:
    frame = session._frame("rows", detail=(_nohassle.load_arrow(data.__arrow_c_stream__()),))
    wanted = schema if isinstance(schema, types.DataType) else _zoned(frame.schema)
    if not isinstance(wanted, StructType):
        wanted = StructType([StructField("value", wanted)])
    if wanted != frame.schema:
        frame = _converted(frame, wanted)
    return frame if isinstance(schema, types.DataType) else _renamed(frame, schema)


def _pandas_values(series: Any, wanted: types.DataType | None) -> list[Any]:
    """NaN stays in a NumPy column of floats that stay floats. Elsewhere it is how pandas spells a null."""
    is_float = _is_instance(series.dtype, "numpy", "dtype") and series.dtype.kind == "f"
    if not (is_float and isinstance(wanted, types.FloatType | types.DoubleType | None)) and series.hasnans:
        series = series.astype(object).where(series.notna(), None)
    values: list[Any] = series.tolist()
    return values


def _from_pandas(session: Session, data: Any, schema: Schema) -> DataFrame:
    fields = schema.fields if isinstance(schema, StructType) else []
    wanted = dict(enumerate(field.dataType for field in fields))
    columns = [_pandas_values(data.iloc[:, i], wanted.get(i)) for i in range(data.shape[1])]
    rows = list(zip(*columns, strict=True))
    if not isinstance(schema, types.DataType):
        inferred = types.from_description(_nohassle.infer_schema(rows))
        return _renamed(
            _from_pandas_rows(session, data, rows, inferred), schema or [str(name) for name in data.columns]
        )
    return _from_pandas_rows(session, data, rows, schema)


def _from_pandas_rows(session: Session, data: Any, rows: list[Any], schema: types.DataType) -> DataFrame:
    """Times with no zone are loaded as they read, and then cast, which puts them in the session's."""
    if not isinstance(schema, StructType):
        schema = StructType([StructField("value", schema)])
    naive = {i for i, dtype in enumerate(data.dtypes) if dtype.kind == "M" and not hasattr(dtype, "tz")}
    as_read = StructType(
        StructField(field.name, types.TimestampNTZType(), field.nullable) if i in naive else field
        for i, field in enumerate(schema)
    )
    frame = _from_rows(session, rows, as_read, True)
    return _converted(frame, schema) if naive else frame


def _from_numpy(session: Session, data: Any, schema: Schema) -> DataFrame:
    if data.ndim not in (1, 2):
        raise error("VALUE_NOT_ALLOWED", f"a NumPy array must have 1 or 2 dimensions, not {data.ndim}")
    table = data[:, None] if data.ndim == 1 else data
    return _from_rows(session, table.tolist(), ["value"] if schema is None and table.shape[1] == 1 else schema, True)


def create_frame(session: Session, data: Any, schema: Schema | str, verify: bool) -> DataFrame:
    if isinstance(schema, str):
        schema = types.parse(schema)
    elif not isinstance(schema, types.DataType | None):
        schema = list(schema)
    if _is_instance(data, "nohassle.sql.dataframe", "DataFrame"):
        raise error("INVALID_TYPE", "the data is already a DataFrame")
    if _is_instance(data, "nohassle.rdd.steps", "RDD"):
        data = data._pipeline()
    if _is_instance(data, "nohassle.mapreduce.pipeline", "Pipeline"):
        from nohassle.mapreduce.frames import to_frame

        return to_frame(data, session, schema, verify)
    if _is_instance(data, "pandas", "DataFrame"):
        return _from_pandas(session, data, schema)
    if _is_instance(data, "numpy", "ndarray"):
        return _from_numpy(session, data, schema)
    if hasattr(data, "__arrow_c_stream__"):
        return _from_arrow(session, data, schema)
    if not hasattr(data, "__iter__"):
        raise wrong_class("NOT_ITERABLE", "data", "rows, a pandas DataFrame or an Arrow table", data)
    return _from_rows(session, list(data), schema, not verify)
