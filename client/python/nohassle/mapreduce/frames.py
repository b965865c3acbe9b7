"""Pipelines as DataFrames.

A typed stream becomes part of the DataFrame's plan, beneath a cache that keeps nothing. Its compiled code may raise in
any later action of the session. Then CPython computes the stream, the cache gives its rows, and the action runs again.
"""

from __future__ import annotations

import functools

import _nohassle

from nohassle.errors import PySparkException, error
from nohassle.mapreduce import relations
from nohassle.mapreduce.planning import Plan
from nohassle.mapreduce.reading import NotCompiled
from nohassle.mapreduce.running import Report, Run
from nohassle.mapreduce.typed import is_tuple
from nohassle.sql import loading, types
from nohassle.sql.dataframe import DataFrame
from nohassle.sql.types import ArrayType, DataType, StructField, StructType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from _nohassle import Engine, Relation, Rows

    from nohassle.mapreduce.pipeline import Pipeline
    from nohassle.mapreduce.typed import Typed
    from nohassle.sql.loading import Schema
    from nohassle.sql.session import Session


class _Part:
    """A stream that may raise, in the plans of DataFrames."""

    def __init__(self, plan: Plan, report: Report, cache: Relation, gives_records: bool) -> None:
        self.plan = plan
        self.report = report
        self.cache = cache
        self.gives_records = gives_records

    def rows_if_it_raises(self, engine: Engine) -> Rows | None:
        """CPython's rows, unless the engine can compute them. The exception of a function is raised from here."""
        (step,) = self.plan.outputs
        try:
            self.plan.typed[step].try_out()
            return None
        except PySparkException as failure:
            rerun = Run(self.plan, self.report).after(failure, [step])
        if not self.plan.is_current():
            raise error(
                "PYTHON_CAPTURE_CHANGED",
                f"{step.name} has to run again in CPython, but a value that its functions read has changed since "
                "to_df(); give the function a value of its own, as with lambda x, n=n: ...",
            )
        items = rerun.open([step])[0]
        records = list(items if self.gives_records else zip(items))
        return _nohassle.load_rows(records, engine.find_schema(self.cache), False)


class _GuardedEngine:
    """Stands for the engine of a session that has such streams."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.parts: list[_Part] = []

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.engine, name)
        return method if name == "close" else functools.partial(self._call, method, name == "open_cursor")

    def _call(self, method: Callable[..., Any], streams: bool, *arguments: Any) -> Any:
        """Rows that have been streamed cannot be taken back, so their parts are tried beforehand."""
        since = self.engine.last_passed()
        try:
            result = method(*arguments)
            if not streams:
                return result
            first_failure = None
        except PySparkException as failure:
            if not relations.cpython_may_cure(failure):
                raise
            first_failure = failure
        substituted = []
        try:
            for part in [part for part in self.parts if self.engine.last_passed(part.cache) > since]:
                if (rows := part.rows_if_it_raises(self.engine)) is not None:
                    self.engine.substitute(part.cache, rows)
                    substituted.append(part)
            if substituted:
                return method(*arguments)
        finally:
            for part in substituted:
                self.engine.substitute(part.cache)
        if first_failure:
            raise first_failure
        return result


def _guard(session: Session, plan: Plan, report: Report, relation: Relation, gives_records: bool) -> Relation:
    engine: Any = session._engine
    if not isinstance(engine, _GuardedEngine):
        session._engine = engine = _GuardedEngine(engine)  # type: ignore[assignment]
    cache: Relation = engine.make_relation("cache", (relation,), (), (), (), ())
    engine.substitute(cache)
    engine.parts.append(_Part(plan, report, cache, gives_records))
    return cache


def _as_inferred(kind: DataType) -> DataType:
    """With the names that createDataFrame gives the parts of tuples."""
    if isinstance(kind, ArrayType):
        return ArrayType(_as_inferred(kind.elementType))
    if not isinstance(kind, StructType):
        return kind
    if not kind.names or kind.names[0].startswith("*"):
        raise NotCompiled("a struct cannot hold these tuples")
    names = [f"_{i}" for i in range(1, len(kind) + 1)] if is_tuple(kind.names) else kind.names
    return StructType(StructField(name, _as_inferred(field.dataType)) for name, field in zip(names, kind, strict=True))


def _casts_alike(kind: DataType, wanted: DataType) -> bool:
    """Whether a cast does what createDataFrame would do with the values."""
    if isinstance(kind, StructType) and isinstance(wanted, StructType):
        pairs = zip(kind, wanted, strict=False)
        return len(kind) == len(wanted) and all(b.nullable and _casts_alike(a.dataType, b.dataType) for a, b in pairs)
    if isinstance(kind, ArrayType) and isinstance(wanted, ArrayType):
        return wanted.containsNull and _casts_alike(kind.elementType, wanted.elementType)
    integers = isinstance(kind, types.IntegralType) and isinstance(wanted, types.IntegralType)
    return integers or kind == wanted or isinstance(kind, types.NullType)


def _wants_records(schema: Schema) -> bool:
    return isinstance(schema, StructType) or not isinstance(schema, DataType)


def _in_one_plan(session: Session, plan: Plan, report: Report, stream: Typed, schema: Schema) -> DataFrame:
    wants_records = _wants_records(schema)
    if wants_records:
        stream = stream.spread()
    elif stream.gives_records:
        raise NotCompiled("the schema is that of one column")
    node = stream.select(stream.columns())
    actual = DataFrame(session, node.relation).schema
    if not stream.gives_records and isinstance(actual[0].dataType, ArrayType) and wants_records:
        raise NotCompiled("each list is a row")
    if isinstance(schema, DataType):
        wanted = schema if isinstance(schema, StructType) else StructType([StructField("value", schema)])
    else:
        wanted = StructType(StructField(field.name, _as_inferred(field.dataType)) for field in actual)
    if not _casts_alike(actual, wanted):
        raise NotCompiled("the values must be converted")
    guarded = _guard(session, plan, report, node.relation, stream.gives_records) if stream.may_fail else node.relation
    frame = DataFrame(session, guarded)
    frame = frame if wanted.simpleString() == actual.simpleString() else loading._converted(frame, wanted)
    return frame if isinstance(schema, DataType) else loading._renamed(frame, schema)


def _from_items(session: Session, items: Iterable[Any], schema: Schema, verify: bool) -> DataFrame:
    rows = list(items)
    sample = next((row for row in rows if row is not None), None)
    is_record = isinstance(sample, tuple | list | dict) or hasattr(sample, "__dict__")
    if rows and not is_record and _wants_records(schema):
        rows, schema = list(zip(rows)), schema or ["value"]
    return session.createDataFrame(rows, schema, verifySchema=verify)


def _explain_only(session: Session, plan: Plan, schema: Schema) -> DataFrame:
    from nohassle.mapreduce.explaining import explain

    print(explain(plan))
    if not isinstance(schema, DataType):
        message = "the columns of to_df() are not known until its functions have run; give it a schema with types"
        raise error("CANNOT_INFER_EMPTY_SCHEMA", message)
    return session.createDataFrame([], schema)


def to_frame(pipeline: Pipeline, session: Session, schema: Schema, verify: bool) -> DataFrame:
    plan = Plan([pipeline._step], session=session, explains=session._only_explains)
    (step,) = plan.outputs
    pipeline.last_run = report = Report(plan)
    if step in plan.typed and not plan.reads_lists:
        try:
            return _in_one_plan(session, plan, report, plan.typed[step], schema)
        except NotCompiled:
            pass
    if session._only_explains:
        return _explain_only(session, plan, schema)
    return _from_items(session, Run(plan, report).open([step])[0], schema, verify)
