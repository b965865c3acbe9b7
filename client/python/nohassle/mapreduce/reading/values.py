"""What a variable or a place on the stack can hold while a function is read, besides a Node."""

from __future__ import annotations

from nohassle.mapreduce.reading.nodes import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import CodeType
    from typing import Any

    from nohassle.mapreduce.reading.paths import Path


def class_name(kind: type) -> str:
    """Without asking a metaclass, which is the user's code."""
    return str(vars(type)["__name__"].__get__(kind))


class Symbol:
    """Compared by identity. `what` names it in a reason."""

    what = "such a value"


Value = Node | Symbol


class Known(Symbol):
    """An object that exists now: a constant, or anything that the function captured."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.what = f"an object of type {class_name(type(value))}"


class Tuple(Symbol):
    what = "a tuple"

    def __init__(self, items: Sequence[Value]) -> None:
        self.items = tuple(items)


class Table(Symbol):
    """A set or a dict that is written out. It can only be looked into."""

    def __init__(self, kind: str, items: Sequence[Value]) -> None:
        self.kind, self.what = kind, f"a {kind}"
        self.items = tuple(items)  # Of a dict, each key and then its value.


class Slice(Symbol):
    what = "a slice object"

    def __init__(self, start: Value, stop: Value, step: Value) -> None:
        self.bounds = (start, stop, step)


class Choice(Symbol):
    """Where two paths have met. It becomes a `py.if` late, since the two may have no common type."""

    def __init__(self, condition: Node, yes: Value, no: Value) -> None:
        self.condition, self.yes, self.no = condition, yes, no


class Unusable(Symbol):
    """What a variable holds when reading it would raise, or give something that is not known."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Cell(Symbol):
    """A variable. Its value is in each path's store."""

    def __init__(self, name: str) -> None:
        self.name = name


class List(Symbol):
    """A list that the function made. Each path's store has its Contents, which can grow until they are first read."""

    what = "a list"
    is_frozen = False


class Many:
    """A stretch of a list: all the items of another."""

    def __init__(self, items: Node) -> None:
        self.items = items


class Either:
    """A stretch of a list that depends on a condition."""

    def __init__(self, condition: Node, yes: Parts, no: Parts) -> None:
        self.condition, self.yes, self.no = condition, yes, no


Parts = tuple[Value | Many | Either, ...]


class Contents(Symbol):
    def __init__(self, parts: Parts) -> None:
        self.parts = parts


class Iterable(Symbol):
    """Something lazy, such as a range or a generator. `produce` gives its items when they are asked for."""

    def __init__(self, what: str, produce: Callable[[Path], Parts], is_iterator: bool) -> None:
        self.what, self.produce = what, produce
        self.is_iterator = is_iterator  # Then each path's store says whether it is used up.
        self.zipped: Sequence[Value] = ()  # What it is the zip of, if it is one.


class Function(Symbol):
    """A Python function, whether it exists now or is made by the one that is read."""

    what = "a function"

    def __init__(self, code: CodeType, scopes: Sequence[dict[str, Any]]) -> None:
        self.code = code
        self.scopes = scopes  # The globals and the builtins.
        self.defaults: Sequence[Value] = ()
        self.keyword_defaults: dict[str, Value] = {}
        self.cells: Sequence[Value] = ()


class Attribute(Symbol):
    """A method that is about to be called."""

    def __init__(self, receiver: Value, name: str) -> None:
        self.receiver, self.name = receiver, name
        self.what = f"the method {name}"


class Bound(Symbol):
    what = "a bound method"

    def __init__(self, function: Value, receiver: Value) -> None:
        self.function, self.receiver = function, receiver


NONE = Known(None)
NULL = Symbol()  # CPython's mark for a call without `self`.
