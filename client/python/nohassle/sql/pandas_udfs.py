"""Functions of pandas or Arrow batches: pandas_udf, mapInPandas, mapInArrow and applyInPandas."""

from __future__ import annotations

import functools
import inspect
import re

import _nohassle
import pyarrow

from nohassle import shipping
from nohassle.errors import error, not_implemented
from nohassle.sql import terms, types
from nohassle.sql.dataframe import DataFrame
from nohassle.sql.session import Session
from nohassle.sql.udf import UserDefinedFunction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from _nohassle import Rows

    from nohassle.sql.terms import Term

_SCALAR, _SCALAR_ITER = 200, 204  # Of PandasUDFType.


class _Stream:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.arrow_stream()


def _to_arrow(rows: Rows) -> Any:
    return pyarrow.RecordBatchReader.from_stream(_Stream(rows)).read_all()


def _from_arrow(table: Any) -> Rows:
    return _nohassle.load_arrow(table.__arrow_c_stream__())


def _arrow_schema(schema: types.StructType) -> Any:
    return _to_arrow(_nohassle.load_rows([], schema._describe(), False)).schema


def _is_instant(kind: Any) -> bool:
    return bool(pyarrow.types.is_timestamp(kind) and kind.tz)


def _to_series(column: Any, zone: str) -> Any:
    series = column.to_pandas(date_as_object=True, coerce_temporal_nanoseconds=True, maps_as_pydicts="lossy")
    return series.dt.tz_convert(zone).dt.tz_localize(None) if _is_instant(column.type) else series


def _to_frame(columns: Sequence[Any], names: Sequence[str], zone: str) -> Any:
    import pandas

    frame = pandas.DataFrame({i: _to_series(column, zone) for i, column in enumerate(columns)}, copy=False)
    return frame.set_axis(list(names), axis="columns")


def _to_argument(column: Any, zone: str) -> Any:
    if pyarrow.types.is_struct(column.type):
        return _to_frame(column.flatten(), [field.name for field in column.type], zone)
    return _to_series(column, zone)


def _check_class(result: object, wanted: type) -> None:
    if not isinstance(result, wanted):
        raise error("UDF_RETURN_TYPE", f"the function must give a {wanted.__name__}, not {type(result).__name__}")


def _from_series(series: Any, kind: Any, zone: str) -> Any:
    if _is_instant(kind):
        import pandas

        series = pandas.to_datetime(series)
        series = series if series.dt.tz else series.dt.tz_localize(zone, ambiguous=False)
    try:
        array = pyarrow.Array.from_pandas(series, type=kind)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):
        array = pyarrow.Array.from_pandas(series).cast(kind)
    return array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array


def _from_frame(frame: Any, fields: Sequence[Any], zone: str) -> list[Any]:
    """Columns are matched by name if they have names, and else by position."""
    import pandas

    _check_class(frame, pandas.DataFrame)
    if frame.shape == (0, 0):
        return [pyarrow.array([], field.type) for field in fields]
    names = [field.name for field in fields]
    by_name = any(isinstance(label, str) for label in frame.columns)
    if by_name and not set(names) <= set(frame.columns):
        raise error("RESULT_COLUMNS_MISMATCH_FOR_PANDAS_UDF", f"the columns are {list(frame.columns)}, not {names}")
    if not by_name and frame.shape[1] != len(names):
        raise error("RESULT_LENGTH_MISMATCH_FOR_PANDAS_UDF", f"there are {frame.shape[1]} columns, not {len(names)}")
    columns = [frame[name] if by_name else frame.iloc[:, i] for i, name in enumerate(names)]
    return [_from_series(column, field.type, zone) for column, field in zip(columns, fields, strict=True)]


class _SeriesBody:
    """Calls a function of Series for each batch."""

    def __init__(self, function: Callable[..., Any], result: types.DataType, zone: str) -> None:
        self._function = function
        self._type = _arrow_schema(types.StructType([types.StructField("result", result)]))[0].type
        self._zone = zone

    def _results(self, arguments: list[Any], count: int) -> list[Any]:
        return [self._function(*arguments)]

    def _to_array(self, result: Any) -> Any:
        import pandas

        if pyarrow.types.is_struct(self._type):
            fields = list(self._type)
            return pyarrow.StructArray.from_arrays(_from_frame(result, fields, self._zone), fields=fields)
        _check_class(result, pandas.Series)
        return _from_series(result, self._type, self._zone)

    def __call__(self, rows: Rows) -> Rows:
        table = _to_arrow(rows)
        results = self._results([_to_argument(column, self._zone) for column in table.columns], len(table))
        column = pyarrow.chunked_array(map(self._to_array, results), self._type)
        if len(column) != len(table):
            raise error("SCHEMA_MISMATCH_FOR_PANDAS_UDF", f"the function gave {len(column)} rows for {len(table)}")
        return _from_arrow(pyarrow.table([column], ["result"]))


def _until_empty(waiting: list[Any]) -> Iterator[Any]:
    while waiting:
        yield waiting.pop()


class _IteratorBody(_SeriesBody):
    """Keeps a function of an iterator going from batch to batch, so that it prepares only once. If it reads ahead, its
    input ends there, and the next batch starts it again."""

    _running: tuple[list[Any], Iterator[Any], Iterator[Any]] | None = None

    def _results(self, arguments: list[Any], count: int) -> list[Any]:
        batch = arguments[0] if len(arguments) == 1 else tuple(arguments)
        running, self._running = self._running, None
        if running:
            waiting, inputs, outputs = running
            waiting.append(batch)
        else:
            waiting = [batch]
            inputs = _until_empty(waiting)
            outputs = iter(self._function(inputs))
        results = []
        for result in outputs:
            results.append(result)
            count -= len(result)
            if count <= 0 and inspect.getgeneratorstate(inputs) != inspect.GEN_CLOSED:  # type: ignore[arg-type]
                self._running = waiting, inputs, outputs
                break
        return results


def _function_type(function: Callable[..., Any]) -> int:
    """By the annotation of its result, which may be text."""
    hint = inspect.signature(function).return_annotation
    if re.match(r"[\w.]*\b(Iterator|Iterable|Generator)\b", str(hint)):
        return _SCALAR_ITER
    if hint is inspect.Signature.empty or re.search(r"\b(Series|DataFrame)\b", str(hint)):
        return _SCALAR
    raise not_implemented("a pandas_udf that aggregates")


class PandasFunction(UserDefinedFunction):
    """What `pandas_udf` gives."""

    def __init__(
        self, func: Callable[..., Any], returnType: types.DataType | str, functionType: int | None = None
    ) -> None:
        super().__init__(func, returnType)
        self.evalType = functionType or _function_type(func)
        if self.evalType not in (_SCALAR, _SCALAR_ITER):
            raise not_implemented("a pandas_udf of groups")

    def _make_body(self) -> shipping.Scalar:
        session = Session.getActiveSession()
        kind = _SeriesBody if self.evalType == _SCALAR else _IteratorBody
        return kind(self._freeze(), self.returnType, session._engine.time_zone() if session else "UTC")

    def _compile(self, arity: int) -> Term | str:
        return "it is a pandas_udf"


class _Transform:
    """The bodies of transforms, as methods."""

    def __init__(self, frame: DataFrame, function: Callable[..., Any], schema: types.DataType | str) -> None:
        self._schema = types.parse_struct(schema)
        udf = UserDefinedFunction(function)
        self._function, self._name = udf._freeze(), udf.__name__
        self._names = frame.columns
        self._fields = _arrow_schema(self._schema)
        self._zone = frame._engine.time_zone()

    def over(self, frame: DataFrame, body: shipping.Transform) -> DataFrame:
        described = self._schema._describe()
        relation = shipping.transform(frame._engine, frame._relation, self._name, body, described, spark_errors=True)
        return DataFrame(frame._session, relation)

    def _rows(self, frame: Any) -> Rows:
        return _from_arrow(pyarrow.table(_from_frame(frame, list(self._fields), self._zone), self._fields.names))

    def map_frames(self, partition: int, batches: Iterator[Rows]) -> Iterator[Rows]:
        frames = (_to_frame(_to_arrow(rows).columns, self._names, self._zone) for rows in batches)
        for frame in self._function(frames):
            yield self._rows(frame)

    def map_batches(self, partition: int, batches: Iterator[Rows]) -> Iterator[Rows]:
        tables = (_to_arrow(rows).rename_columns(self._names) for rows in batches)
        for batch in self._function(batch for table in tables for batch in table.to_batches()):
            _check_class(batch, pyarrow.RecordBatch)
            if batch.num_columns != len(self._fields):
                raise error("RESULT_LENGTH_MISMATCH", f"there are {batch.num_columns} columns, not {len(self._fields)}")
            columns = [column.cast(field.type) for column, field in zip(batch.columns, self._fields, strict=True)]
            yield _from_arrow(pyarrow.table(columns, self._fields.names))

    def map_groups(self, takes_key: bool, partition: int, batches: Iterator[Rows]) -> Iterator[Rows]:
        """Each row is a group: its keys, and then the list of its rows."""
        for rows in batches:
            *key_columns, groups = _to_arrow(rows).columns
            keys = [_to_series(column, self._zone) for column in key_columns]
            for i, group in enumerate(groups):
                if len(group):
                    frame = _to_frame(group.values.flatten(), self._names, self._zone)
                    key = [tuple(series.iloc[i] for series in keys)] if takes_key else []
                    yield self._rows(self._function(*key, frame))


def map_in_pandas(frame: DataFrame, function: Callable[..., Any], schema: types.DataType | str) -> DataFrame:
    transform = _Transform(frame, function, schema)
    return transform.over(frame, transform.map_frames)


def map_in_arrow(frame: DataFrame, function: Callable[..., Any], schema: types.DataType | str) -> DataFrame:
    transform = _Transform(frame, function, schema)
    return transform.over(frame, transform.map_batches)


def apply_in_pandas(
    frame: DataFrame, keys: Sequence[Term], function: Callable[..., Any], schema: types.DataType | str
) -> DataFrame:
    transform = _Transform(frame, function, schema)
    parts = (term for i in range(len(frame.columns)) for term in (terms.value(f"_{i}"), terms.position(i)))
    groups = frame._then("group", [terms.call("collect_list", terms.call("named_struct", *parts))], keys)
    takes_key = len(inspect.getfullargspec(function).args) - inspect.ismethod(function) == 2
    return transform.over(groups, functools.partial(transform.map_groups, takes_key))
