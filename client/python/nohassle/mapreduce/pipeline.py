"""Pipelines as their users see them. Each method makes a step; an action plans and runs the steps before it."""

from __future__ import annotations

import itertools
import operator
import os
import weakref

from nohassle.errors import error, wrong_class
from nohassle.mapreduce import steps, writing
from nohassle.mapreduce.planning import Plan
from nohassle.mapreduce.running import Report, Run
from nohassle.sql.dataframe import DataFrame
from nohassle.sql.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from typing import Any

    from nohassle.sql.types import DataType

    Function = Callable[[Any], Any]
    Reducer = Callable[[Any, Any], Any]
    Path = str | os.PathLike[str]

# nhmr's, for spilling. Here that needs no tuning, and keeps any item as it is.
_TUNING = frozenset(
    [
        "chunk_size_lines",
        "deserialize_fn",
        "free_memory_thresh_mb",
        "memory_check_frequency",
        "serialize_fn",
        "sort_job_chink_size",
        "taken_memory_thresh_mb",
    ]
)


def _check_tuning(verb: str, keywords: Iterable[str]) -> None:
    for keyword in keywords:
        if keyword not in _TUNING:
            raise TypeError(f"{verb}() got an unexpected keyword argument {keyword!r}")


def _at_least(least: int, name: str, number: int) -> int:
    if operator.index(number) < least:
        raise error("VALUE_OUT_OF_BOUNDS", f"`{name}` must be at least {least}, not {number}")
    return operator.index(number)


def _step_of(name: str, pipeline: object) -> steps.Step:
    if not isinstance(pipeline, Pipeline):
        raise wrong_class("NOT_PIPELINE", name, "a pipeline", pipeline)
    return pipeline._step


def _start(pipelines: Iterable[Pipeline], outputs: Sequence[steps.Step], is_watched: bool = False) -> Run | None:
    """Under `nhctl explain` there is no run."""
    plan = Plan(outputs, is_watched=is_watched, explains=Session._only_explains)
    if Session._only_explains:
        from nohassle.mapreduce.explaining import explain

        print(explain(plan))
        return None
    report = Report(plan)
    for pipeline in pipelines:
        pipeline.last_run = report
    return Run(plan, report)


class _Stream(itertools.chain):  # type: ignore[type-arg]
    """A chain that can be weakly referred to."""


class Pipeline:
    """A stream of items that is computed when an action needs it. It never changes, and may feed many steps."""

    last_run: Report | None = None  # How its latest action ran.

    def __init__(self, step: steps.Step) -> None:
        self._step = step
        self._stream: Callable[[], Iterator[Any] | None] = lambda: None

    def _mapped(self, step: steps.Map, allow_parallel: bool, n_workers: int, chunk_size: int) -> Pipeline:
        if allow_parallel:
            processes = (os.cpu_count() or 1) if n_workers is None else _at_least(1, "n_workers", n_workers)
            step.parallelism = (processes, _at_least(1, "chunk_size", chunk_size))
        return Pipeline(step)

    def map(
        self,
        map_fn: Function,
        allow_parallel: bool = False,
        n_workers: int = 4,
        chunk_size: int = 4000,
        stage_name: str | None = None,
    ) -> Pipeline:
        """The function's result for each item. With `allow_parallel`, one that does not compile runs on `n_workers`
        processes, `chunk_size` items at a time. The order is kept either way."""
        return self._mapped(steps.Map(self._step, map_fn, stage_name), allow_parallel, n_workers, chunk_size)

    def flat_map(
        self,
        map_fn: Function,
        allow_parallel: bool = False,
        n_workers: int = 4,
        chunk_size: int = 4000,
        stage_name: str | None = None,
    ) -> Pipeline:
        """The items of the function's result for each item. The other arguments are those of `map`."""
        return self._mapped(steps.FlatMap(self._step, map_fn, stage_name), allow_parallel, n_workers, chunk_size)

    def filter(self, filter_fn: Function | None, stage_name: str | None = None) -> Pipeline:
        """The items for which the function gives a true value or, with None, that are true."""
        return Pipeline(steps.Filter(self._step, bool if filter_fn is None else filter_fn, stage_name))

    def reduce_by_key(self, reduce_fn: Reducer, stage_name: str | None = None, **tuning: object) -> Pipeline:
        """From (key, value) pairs, each key with the left fold of its values in input order, by ascending key."""
        _check_tuning("reduce_by_key", tuning)
        return Pipeline(steps.ReduceByKey(self._step, reduce_fn, stage_name))

    def reduce(self, reduce_fn: Reducer, stage_name: str | None = None, **tuning: object) -> Pipeline:
        """One item, the left fold of all; or none if there are none."""
        _check_tuning("reduce", tuning)
        return Pipeline(steps.Reduce(self._step, reduce_fn, stage_name))

    def sort(
        self,
        key_fn: Function | None = None,
        ascending: bool = True,
        chunk_size_lines: object = None,
        serialize_fn: object = None,
        deserialize_fn: object = None,
        stage_name: str | None = None,
        **tuning: object,
    ) -> Pipeline:
        """The items in the order of their keys. Ties keep their order, in both directions."""
        _check_tuning("sort", tuning)
        step = steps.Sort(self._step, key_fn, bool(ascending))
        step.stage_name = stage_name
        return Pipeline(step)

    def group_by_key(self) -> Pipeline:
        """From (key, value) pairs, each key with the list of its values in input order, by ascending key."""
        return Pipeline(steps.GroupByKey(self._step))

    def distinct(self) -> Pipeline:
        """The first of each set of equal items, in input order."""
        return Pipeline(steps.Distinct(self._step))

    def union(self, *others: Pipeline) -> Pipeline:
        """Its items, then those of each of the others."""
        parts = [self._step, *(_step_of("others", other) for other in others)]
        while len(parts) > 1:  # In pairs, so that many inputs make a shallow tree.
            parts = [
                steps.Union(*parts[i : i + 2]) if i + 1 < len(parts) else parts[i] for i in range(0, len(parts), 2)
            ]
        return Pipeline(parts[0])

    def join(self, other: Pipeline, how: str = "inner") -> Pipeline:
        """From two streams of (key, value) pairs, (key, (value, other value)) for each match, by ascending key.

        With `how` as "left", "right" or "full", a pair of that side which has no match is given with None.
        """
        return Pipeline(steps.Join(self._step, _step_of("other", other), how))

    def cache(self, path: Path, refresh: bool = False) -> Pipeline:
        """Keeps its items in a folder, so that later runs skip the steps before. They are computed again if what they
        come from changes, or, once, with `refresh`. Straight after `DataSource([])`, it reads whatever is there."""
        return Pipeline(steps.Cache(self._step, os.fsdecode(path), bool(refresh)))

    def _items(self, output: steps.Step, is_watched: bool = False) -> Iterable[Any]:
        run = _start([self], [output], is_watched)
        return run.open(run.plan.outputs)[0] if run else ()

    def tolist(self) -> list[Any]:
        """Runs it, and gives all its items."""
        return list(self._items(self._step))

    def take(self, n: int) -> list[Any]:
        """Runs it as far as its first `n` items."""
        return list(self._items(steps.Take(self._step, _at_least(0, "n", n))))

    def count(self) -> int:
        """Runs it, and gives the number of its items."""
        return sum(self._items(steps.Count(self._step)))

    def __iter__(self) -> Iterator[Any]:
        """Runs it as its items are asked for. Dropping the iterator ends the run."""
        stream = _Stream.from_iterable(self._items(step, is_watched=True) for step in [self._step])
        self._stream = weakref.ref(stream)
        return stream

    def __next__(self) -> Any:
        """The next item of its latest iterator, or of a new one."""
        stream = self._stream() or iter(self)
        self._stream = lambda: stream
        return next(stream)

    def persist(self, path: Path, serialize_fn: Function | None = None, *, compression: str | None = None) -> None:
        """Runs it, and writes a line for each item to a new folder: `str(item)`, or `str(serialize_fn(item))`."""
        lines = self if serialize_fn is None else self.map(serialize_fn)
        if not writing.is_standard_output(path):
            _persist([self], [steps.Lines(lines._step, writing.folder_of(path), compression or "none")])
        elif compression:
            raise error("UNSUPPORTED_OPTION", "persist does not compress standard output; pipe it through gzip or zstd")
        else:
            writing.print_lines(lines)

    def to_df(self, schema: DataType | str | Sequence[str] | None = None) -> DataFrame:
        """Its items as the rows of a DataFrame. The schema is as for `createDataFrame`."""
        return (self._step.session or Session.builder.getOrCreate()).createDataFrame(self, schema)

    def explain(self) -> None:
        """Prints which steps `tolist` would compile and why not the others, then the engine's stages and SQL."""
        from nohassle.mapreduce.explaining import describe_loop, explain

        plan = Plan([self._step], explains=True)
        print(explain(plan, describe_loop(plan)))

    def __repr__(self) -> str:
        return f"<pipeline ending in {self._step.name}>"


class DataSource(Pipeline):
    """The items of an iterable, which may be endless; or those of another pipeline; or the Rows of a DataFrame."""

    def __init__(self, data_source: Iterable[Any] | DataFrame, *, session: Session | None = None) -> None:
        if isinstance(data_source, Pipeline):
            step = data_source._step if session is None else steps.Same(data_source._step, session=session)
        elif isinstance(data_source, DataFrame):
            step = steps.Frame(data_source, session)
        elif hasattr(data_source, "__iter__") or hasattr(data_source, "__getitem__"):
            step = steps.Items(data_source, session)
        else:
            raise wrong_class("NOT_ITERABLE", "data_source", "an iterable, a pipeline or a DataFrame", data_source)
        super().__init__(step)


class TextSource(Pipeline):
    """The lines, without their endings, of a file, a glob or a folder; or what `deserialize_fn` makes of each."""

    def __init__(
        self,
        path: Path,
        deserialize_fn: Function | None = None,
        display_progress: bool = False,
        *,
        encoding: str | None = None,
        session: Session | None = None,
    ) -> None:
        lines = steps.Text(os.fsdecode(path), bool(display_progress), encoding, session)
        super().__init__(lines if deserialize_fn is None else steps.Map(lines, deserialize_fn))


def _persist(pipelines: Iterable[Pipeline], outputs: Sequence[steps.Lines]) -> None:
    if not Session._only_explains:
        writing.check_vacant(outputs)
    if outputs and (run := _start(pipelines, outputs)):
        writing.write(run, [output for output in run.plan.outputs if isinstance(output, steps.Lines)])


def persist_all(outputs: Mapping[Path, Pipeline]) -> None:
    """Writes each pipeline to its path as `persist` does, computing the steps that they share once. If any fails, no
    output appears."""
    lines = [steps.Lines(_step_of("outputs[path]", outputs[path]), writing.folder_of(path)) for path in outputs]
    _persist(outputs.values(), lines)
