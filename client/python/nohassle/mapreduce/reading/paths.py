"""A path is the state of a function at one place, under the conditions that lead there.

Paths that reach the same instruction are merged, so each instruction is read once however many branches come before.
"""

from __future__ import annotations

from contextlib import suppress

from nohassle.mapreduce.reading.nodes import TOO_LARGE, Graph, Node
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Choice, Contents, Either, Known, Symbol, Unusable, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from types import CodeType
    from typing import TypeVar

    from nohassle.mapreduce.reading.effects import Effect, Guards

    T = TypeVar("T")
    Call = Callable[["Path", Value, Sequence[Value], Mapping[str, Value]], Value]

MAX_STEPS = 100_000


class AlwaysRaises(Exception):
    """Ends a path."""


class Reader:
    """What the paths of one reading share."""

    def __init__(self, call: Call) -> None:
        self.call = call  # For the modules that calling is itself built on.
        self.graph = Graph()
        self.captures = False
        self.effects: list[Effect] = []  # Of the innermost loop, or else of the function.
        self.reads: list[tuple[Symbol, int]] = []  # Each variable that was read, and when it had been written.
        self.running: list[CodeType] = []
        self.tables: dict[int, tuple[object, Node]] = {}  # By id, the captured containers that are already terms.
        self.is_awaited = False  # Whether the call that is about to be read may give an exception as its result.
        self.clock = 0

    def tick(self) -> int:
        self.clock += 1
        if self.clock > MAX_STEPS:
            raise NotCompiled(TOO_LARGE)
        return self.clock


class Path:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.graph = reader, reader.graph
        self.guards: Guards = ()
        self.stack: list[Value] = []
        self.store: dict[Symbol, tuple[Value, int]] = {}  # With the time of writing.

    def copy(self) -> Path:
        other = Path(self.reader)
        other.guards, other.stack, other.store = self.guards, list(self.stack), dict(self.store)
        return other

    def fork(self, condition: Node, holds: bool) -> Path:
        other = self.copy()
        while condition.calls("py.not"):
            condition, holds = condition.operands[0], not holds
        other.guards += ((condition, holds),)
        return other

    def decide(self, condition: Node) -> bool | None:
        return self.graph.decide(condition, dict(self.guards))

    def resolve(self, value: Value) -> Value:
        """The value without the choices that this path has already made."""
        self.reader.tick()
        while isinstance(value, Choice) and (taken := self.decide(value.condition)) is not None:
            value = value.yes if taken else value.no
        return value

    def write(self, place: Symbol, value: Value) -> None:
        self.store[place] = (value, self.reader.tick())

    def peek(self, place: Symbol) -> Value:
        value, written = self.store[place]
        self.reader.reads.append((place, written))
        return value

    def read(self, place: Symbol) -> Value:
        value = self.peek(place)
        if isinstance(value, Unusable):
            raise NotCompiled(value.reason)
        return self.resolve(value)

    def pop(self, count: int) -> list[Value]:
        start = len(self.stack) - count
        taken, self.stack[start:] = self.stack[start:], []
        return taken

    def evaluate(self, name: str, *operands: Node) -> Node:
        """A call that can raise, and is therefore kept whether or not its value is used."""
        node = self.graph.call(name, *operands)
        self.reader.effects.append((self.guards, node))
        return node

    def fail(self) -> AlwaysRaises:
        self.evaluate("raise")
        return AlwaysRaises()

    def call(self, function: Value, *arguments: Value) -> Value:
        return self.reader.call(self, function, arguments, {})

    def branch(self, condition: Node, yes: Callable[[Path], Value], no: Callable[[Path], Value]) -> Value:
        """A conditional expression."""
        if (decided := self.decide(condition)) is not None:
            return (yes if decided else no)(self)
        sides = []
        for side, compute in ((self.fork(condition, True), yes), (self.fork(condition, False), no)):
            with suppress(AlwaysRaises):
                side.stack.append(compute(side))
                sides.append(side)
        if not sides:
            raise AlwaysRaises
        merged = merge(sides, [])
        self.store = merged.store
        return merged.stack[-1]


def _select(leaves: Sequence[tuple[Guards, T]], combine: Callable[[Node, T, T], T], level: int = 0) -> T:
    """The paths are the leaves of a tree of conditions. Folds that tree, without the conditions that part none."""
    while len(leaves) > 1:
        yes = [leaf for leaf in leaves if leaf[0][level][1]]
        no = [leaf for leaf in leaves if not leaf[0][level][1]]
        if yes and no:
            return combine(yes[0][0][level][0], _select(yes, combine, level + 1), _select(no, combine, level + 1))
        level += 1
    return leaves[0][1]


def _common_length(sequences: Sequence[Sequence[object]]) -> int:
    shortest = min(map(len, sequences))
    return next((i for i in range(shortest) if any(other[i] != sequences[0][i] for other in sequences)), shortest)


def _either(condition: Node, yes: Value, no: Value) -> Value:
    if yes is no or isinstance(yes, Unusable):
        return yes
    if isinstance(no, Unusable) or (isinstance(yes, Known) and isinstance(no, Known) and yes.value is no.value):
        return no
    if isinstance(yes, Contents) and isinstance(no, Contents):
        shared = _common_length([yes.parts, no.parts])
        return Contents((*yes.parts[:shared], Either(condition, yes.parts[shared:], no.parts[shared:])))
    return Choice(condition, yes, no)


def merge(paths: Sequence[Path], others: Sequence[Path]) -> Path:
    """One path for those that have met. `others` are elsewhere in the code, and remain leaves of the same tree."""
    if len(paths) == 1:
        return paths[0]
    merged = Path(paths[0].reader)
    graph, shared = merged.graph, _common_length([path.guards for path in paths])
    merged.guards = paths[0].guards[:shared]

    def select(values: Sequence[tuple[Guards, Value]]) -> Value:
        return values[0][1] if all(value is values[0][1] for _, value in values) else _select(values, _either, shared)

    for depth in range(len(paths[0].stack)):
        merged.stack.append(select([(path.guards, path.stack[depth]) for path in paths]))
    for place in {place: None for path in paths for place in path.store}:
        entries = [(path.guards, *path.store[place]) for path in paths if place in path.store]
        merged.store[place] = (select([entry[:2] for entry in entries]), min(entry[2] for entry in entries))

    # As after `a and b`, some leaves under the same branch have gone elsewhere. A new condition tells the two apart.
    if strays := [other for other in others if other.guards[:shared] == merged.guards]:
        leaves = [(path.guards, graph.true) for path in paths] + [(other.guards, graph.false) for other in strays]
        arrived = _select(leaves, graph.choose_test, shared)
        for other in strays:
            other.guards = (*merged.guards, (arrived, False), *other.guards[shared:])
        merged.guards += ((arrived, True),)
    return merged
