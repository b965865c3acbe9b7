"""The steps of a pipeline. They form an immutable DAG, and each can run in the engine or in this interpreter."""

from __future__ import annotations

import itertools
import os
from types import CodeType

import _nohassle

from nohassle.errors import PySparkException, error
from nohassle.mapreduce import hosted, reading, relations
from nohassle.mapreduce.reading import NotCompiled
from nohassle.mapreduce.relations import Node
from nohassle.mapreduce.typed import Typed, is_call, is_tuple, row
from nohassle.sql import terms
from nohassle.sql.terms import Term, call, position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Literal

    from nohassle.mapreduce.planning import Plan
    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.session import Session

    Inputs = Sequence[Iterable[Any]]

FEWEST_ITEMS = 50_000  # For which starting the engine and compiling pay.
_LARGEST_INT = 2**63 - 1
_OPERANDS = ("earlier", "later")  # Of a reducer.
# The engine hands on the rows of a task when it is done, and the tasks of a longer range would take too long for that.
_LONGEST_STREAMED_RANGE = 2**32
_STREAMED = "so long a range is as good as endless"
_CAPTURED = (
    "it reads a value from outside it, which Python code that runs meanwhile may change "
    "(a constant can be bound as a default: lambda x, n=n: ...)"
)


def describe_function(function: object) -> str:
    """Its name and, if it is written in Python, its place."""
    name = getattr(function, "__qualname__", None) or type(function).__qualname__
    code = getattr(function, "__code__", None)
    place = f" ({os.path.basename(code.co_filename)}:{code.co_firstlineno})" if isinstance(code, CodeType) else ""
    return f"{str(name).rpartition('<locals>.')[2]}{place}"


def common_session(*sessions: Session | None) -> Session | None:
    given = set(sessions) - {None}
    if len(given) > 1:
        raise error("SESSION_NOT_SAME", "pipelines of different sessions cannot be combined")
    return given.pop() if given else None


class Step:
    verb = ""
    function: Callable[..., Any] | None = None
    stage_name: str | None = None
    blocks = False  # Whether it reads all its input before it gives an item.
    gain = 1  # Roughly what the engine saves on each item, in calls of a small function.
    is_shown = True  # Not if an action added it.
    needs_engine = False  # Then it has no `host`.
    shows_progress = False
    verdict: str | None = None  # What explain says of it, in place of where it runs.

    def __init__(self, *inputs: Step, session: Session | None = None) -> None:
        self.inputs = inputs
        self.has_cache: bool = any(step.has_cache for step in inputs)  # It is, or follows, a Cache.
        self.session: Session | None = common_session(session, *(step.session for step in inputs))

    @property
    def name(self) -> str:
        function = "" if self.function is None else f" {describe_function(self.function)}"
        return f"{self.verb}{function}" + (f' "{self.stage_name}"' if self.stage_name else "")

    @property
    def runs_python(self) -> bool:
        """Whether any code of the user's may run when it is hosted."""
        return self.function is not None or not self.inputs

    @property
    def is_large(self) -> bool:
        """Whether it is a source that the engine can read, and that may have many items."""
        return self.needs_engine

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        """Raises NotCompiled. Runs no code of the user's."""
        raise NotImplementedError

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        """Reads nothing until its first item is asked for."""
        raise NotImplementedError

    def output(self, stream: Typed) -> tuple[Node, Literal["value", "tuple", "row"]]:
        """The rows from which its items are made, and their layout."""
        return stream.output()

    def _read(self, plan: Plan, *arguments: Term, use: Literal["value", "truth", "items"] = "value") -> Term:
        found = reading.read(self.function, arguments, use)
        if found.captures:
            plan.note_capture(self, _CAPTURED, found.term)
        return found.term


class Items(Step):
    """Any iterable."""

    verb = "DataSource"
    gain = 0

    def __init__(self, items: Iterable[Any], session: Session | None) -> None:
        super().__init__(session=session)
        self.items = items
        self.all_read: tuple[int, str] | None = None  # The count and digest of what an iterator gave to a cache.
        self._last_iterator: Iterator[Any] | None = None

    @property
    def name(self) -> str:
        return f"{self.verb}({type(self.items).__name__})"

    @property
    def is_large(self) -> bool:
        items = self.items
        # A range may be too long for len.
        return (type(items) is list or type(items) is tuple or type(items) is range) and bool(
            items[FEWEST_ITEMS - 1 : FEWEST_ITEMS]
        )

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        if type(self.items) is range:
            return self._compile_range(plan, self.items)
        if type(self.items) is not list and type(self.items) is not tuple:
            raise NotCompiled("only a range, a list or a tuple is loaded into columns")
        stream = plan.load(self, self.items)
        if type(self.items) is list:
            plan.note_capture(self, "Python code that runs meanwhile may change the list")
        return stream

    def _compile_range(self, plan: Plan, numbers: range) -> Typed:
        bounds = (numbers.start, numbers.stop, numbers.step)
        if max(*map(abs, bounds), abs(numbers.stop - numbers.start)) > _LARGEST_INT:
            raise NotCompiled("the range goes past 64 bits")
        plan.weigh(self, cost=0)
        if len(numbers) > _LONGEST_STREAMED_RANGE:
            if any(isinstance(step, Take) for step in plan.outputs):
                raise NotCompiled(_STREAMED)
            plan.note_capture(self, _STREAMED)
        return Typed(Node.source(plan.session, bounds, "range", [terms.value(bound) for bound in bounds]), position(0))

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return itertools.chain.from_iterable(self._start())

    def _start(self) -> Iterator[Iterator[Any]]:
        iterator = iter(self.items)
        if iterator is self._last_iterator:
            raise error(
                "SOURCE_USED_UP",
                f"an earlier run has used the {type(self.items).__name__} that this pipeline reads; "
                "give DataSource a list, or an object whose __iter__ starts again, or use cache()",
            )
        self._last_iterator = iterator
        yield iterator


def _files_in(folder: str) -> tuple[str, ...]:
    names = sorted(os.listdir(folder), key=os.fsencode) if os.path.isdir(folder) else []
    paths = (os.path.join(folder, name) for name in names if not name.startswith((".", "_")))
    return tuple(path for path in paths if not os.path.isdir(path))


class Text(Step):
    verb = "TextSource"
    gain = 0
    needs_engine = True

    def __init__(self, path: str, shows_progress: bool, encoding: str | None, session: Session | None) -> None:
        super().__init__(session=session)
        self.path = path
        self._format = ("text", () if encoding is None else (("encoding", encoding),), None)
        self._piped: Node | None = None
        self.shows_progress = shows_progress

    @property
    def name(self) -> str:
        return f"{self.verb}({self.path!r})"

    def node(self, session: Session) -> Node:
        paths: tuple[str, ...] = (self.path,)
        if _nohassle.is_pipe(self.path):
            # It is read once, for all the runs of this step.
            if self._piped is None or self._piped.engine is not session._engine:
                self._piped = Node.source(session, object(), "read", (), paths, self._format)
            return self._piped
        try:
            files = _nohassle.list_files(self.path)
        except PySparkException as refusal:
            # nhmr passes over the folders in a folder.
            if refusal.getCondition() != "UNSUPPORTED_PATH" or not (paths := _files_in(self.path)):
                raise
            files = tuple(file for path in paths for file in _nohassle.list_files(path))
        return Node.source(session, (files, self._format), "read", (), paths, self._format)

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return Typed(self.node(plan.session), position(0))


class Frame(Step):
    """The Rows of a DataFrame, which may come in another order, or be others, each time."""

    verb = "DataSource(DataFrame)"
    gain = 0
    needs_engine = True

    def __init__(self, frame: DataFrame, session: Session | None) -> None:
        super().__init__(session=common_session(session, frame._session))
        self.frame = frame
        self._node: Node | None = None

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        if self._node is None or self._node.relation is not self.frame._relation:
            self._node = Node(self.frame._engine, self.frame._relation, relations.FOR_THE_SOURCE)
        names = self.frame.columns
        if is_tuple(names) or names[0].startswith("*"):
            plan.bar_users(self, "the engine would take Rows with such names for tuples")
        return Typed(self._node, row(names, map(position, range(len(names)))), is_repeatable=False)

    def output(self, stream: Typed) -> tuple[Node, Literal["value", "tuple", "row"]]:
        return stream.node, "row"


class Applying(Step):
    """A step with one input and a function."""

    function: Callable[..., Any]

    def __init__(self, source: Step, function: Callable[..., Any], stage_name: str | None = None) -> None:
        if not callable(function):
            raise error("NOT_CALLABLE", f"{self.verb} takes a function, not {type(function).__name__}")
        super().__init__(source)
        self.function = function
        self.stage_name = stage_name


class Map(Applying):
    verb = "map"
    parallelism: tuple[int, int] | None = None  # The number of processes, and of the items in a chunk.

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].map_to_matches(lambda item: self._read(plan, item))

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        if not self.parallelism:
            return hosted.map_items(inputs[0], self.function, self.name)
        from nohassle.mapreduce import parallel

        return parallel.map_items(inputs[0], self.function, self.name, *self.parallelism)


class FlatMap(Map):
    verb = "flat_map"

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].flat_map(lambda item: self._read(plan, item, use="items"))

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        if not self.parallelism:
            return hosted.flat_map_items(inputs[0], self.function, self.name)
        from nohassle.mapreduce import parallel

        return parallel.flat_map_items(inputs[0], self.function, self.name, *self.parallelism)


class Filter(Applying):
    verb = "filter"

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].filter(lambda item: self._read(plan, item, use="truth"))

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.filter_items(inputs[0], self.function, self.name)


def _operands() -> list[Term]:
    return [terms.exact(name) for name in _OPERANDS]


def _aggregate(value: Term, body: Term) -> Term:
    return call("py.reduce", value, Term("lambda", [body], _OPERANDS))


def _halves(number: int) -> tuple[int, int]:
    return number >> 32, number & 0xFFFFFFFF


class Reduce(Applying):
    verb = "reduce"
    blocks = True

    def _reduce(self, stream: Typed, reducer: Callable[[Term], Term]) -> Typed:
        return stream.reduce(reducer)

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return self._reduce(inputs[0], lambda value: _aggregate(value, self._read(plan, *_operands())))

    def in_halves(self, stream: Typed) -> Typed:
        """For a sum of ints past 64 bits, the sums of their high and of their low halves. Raises NotCompiled."""
        body = reading.read(self.function, _operands()).term
        if not is_call(body, "py.add") or {arg.names for arg in body.args} != {(name,) for name in _OPERANDS}:
            raise NotCompiled("it is not a sum")
        add = reading.read(lambda a, b: (a[0] + b[0], a[1] + b[1]), _operands()).term
        return self._reduce(stream, lambda value: _aggregate(reading.read(_halves, [value]).term, add))

    def from_halves(self, item: Any) -> Any:
        return (item[0] << 32) + item[1]

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.reduce(inputs[0], self.function, self.name)


class ReduceByKey(Reduce):
    verb = "reduce_by_key"
    gain = 2

    def _reduce(self, stream: Typed, reducer: Callable[[Term], Term]) -> Typed:
        return stream.reduce_by_key(reducer)

    def from_halves(self, item: Any) -> Any:
        return item[0], super().from_halves(item[1])

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.reduce_by_key(inputs[0], self.function, self.name, memory)


class Sort(Step):
    verb = "sort"
    blocks = True
    gain = 3

    def __init__(self, source: Step, function: Callable[[Any], Any] | None, ascending: bool) -> None:
        if function is not None and not callable(function):
            raise error("NOT_CALLABLE", f"sort takes a function, not {type(function).__name__}")
        super().__init__(source)
        self.function = function
        self.ascending = ascending

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].sort(lambda item: item if self.function is None else self._read(plan, item), self.ascending)

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.sort(inputs[0], self.function, self.ascending, self.name, memory)


class GroupByKey(Step):
    verb = "group_by_key"
    blocks = True

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].group_by_key()

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.group_by_key(inputs[0], self.name, memory)


class Distinct(Step):
    verb = "distinct"

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].distinct()

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.distinct(inputs[0], self.name, memory)


class Same(Step):
    """Passes its input on, to name a session."""

    verb = "DataSource(pipeline)"
    gain = 0
    is_shown = False

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0]

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return inputs[0]


class Cache(Step):
    """It is never planned: for each action, caching.py puts other steps in its place."""

    verb = "cache"

    def __init__(self, source: Step, path: str, refresh: bool) -> None:
        super().__init__(source)
        self.has_cache = True
        self.path = _nohassle.locate_cache(path)
        self.refresh = refresh  # Until it has been filled.
        if self.only_reads and refresh:
            raise error("ILLEGAL_ARGUMENT", "an empty source only reads a cache, and cannot refresh it")

    @property
    def only_reads(self) -> bool:
        """As of now: a list may be filled after the pipeline is made."""
        (source,) = self.inputs
        while type(source) is Same:
            (source,) = source.inputs
        return isinstance(source, Items) and type(source.items) in (list, tuple) and not source.items

    @property
    def name(self) -> str:
        return f"{self.verb}({self.path!r})"


class Union(Step):
    verb = "union"
    gain = 0

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].union(inputs[1])

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return itertools.chain(*inputs)


class Join(Step):
    verb = "join"
    blocks = True
    gain = 3

    def __init__(self, left: Step, right: Step, how: str) -> None:
        if how not in ("inner", "left", "right", "full"):
            raise error("VALUE_NOT_ALLOWED", f"a join is inner, left, right or full, not {how!r}")
        super().__init__(left, right)
        self.how = how

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].join(inputs[1], self.how)

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return hosted.join(inputs[0], inputs[1], self.how, self.name, memory)


class Take(Step):
    verb = "take"
    gain = 0
    is_shown = False

    def __init__(self, source: Step, count: int) -> None:
        super().__init__(source)
        self.count = min(count, _LARGEST_INT)

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].limit(self.count)

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return itertools.islice(inputs[0], self.count)


class Count(Step):
    verb = "count"
    blocks = True
    gain = 0
    is_shown = False

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].count()

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        yield sum(map(len, zip(inputs[0])))


class Lines(Step):
    """What is written to a folder. Hosted, the writer makes the text."""

    verb = "persist"
    is_shown = False

    def __init__(self, source: Step, path: str, compression: str = "none") -> None:
        super().__init__(source)
        self.path = path
        self.compression = compression

    @property
    def name(self) -> str:
        return f"{self.verb}({self.path!r})"

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        return inputs[0].map(lambda item: call("py.str", item))

    def host(self, inputs: Inputs, memory: int) -> Iterable[Any]:
        return inputs[0]


def in_order(outputs: Iterable[Step], is_leaf: Callable[[Step], bool] = lambda step: False) -> list[Step]:
    """The outputs and the steps that they need, each once and after its inputs."""
    done: dict[Step, None] = {}
    waiting = list(outputs)[::-1]
    while waiting:
        step = waiting[-1]
        missing = [] if is_leaf(step) else [source for source in step.inputs if source not in done]
        if missing:
            waiting += reversed(missing)
        else:
            done[waiting.pop()] = None
    return list(done)
