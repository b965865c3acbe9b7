"""Turns what a path holds into terms: as a value, as a condition, or as the items that it has."""

from __future__ import annotations

from itertools import groupby
from re import Pattern
from types import BuiltinFunctionType, FunctionType, ModuleType

from nohassle.mapreduce.reading.nodes import MAX_PLAIN_CONSTANTS, SCALARS, Node, check_constants
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import (
    Choice,
    Contents,
    Either,
    Function,
    Iterable,
    Known,
    List,
    Many,
    Parts,
    Table,
    Tuple,
    Unusable,
    Value,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from nohassle.mapreduce.reading.paths import Path

_MAX_NESTING = 32
_LONGEST_SPELT_OUT = 1000  # A warehouse can be asked for a list of values, but not for one literal of them all.
LONGEST_WRITTEN_OUT = 32
_LISTS = ("py.items", "py.each", "py.where", "py.flatten")
_CONTAINERS = (tuple, list, set, frozenset, dict, range)


def is_known(value: Value, *classes: type) -> bool:
    """Whether it is an object of just one of these classes. A subclass may behave in any way."""
    return isinstance(value, Known) and any(type(value.value) is kind for kind in classes)


def known(path: Path, value: Value) -> Any:
    assert isinstance(value, Known)
    path.reader.captures |= is_known(value, list, set, dict)
    return value.value


def _constant(path: Path, value: Known, nesting: int = 0) -> Node:
    if is_known(value, *SCALARS):
        return path.graph.literal(value.value)
    if not is_known(value, tuple, list) or nesting > _MAX_NESTING:
        raise NotCompiled(f"it uses {value.what} as a value")
    return _constants(path, type(value.value).__name__, known(path, value), nesting + 1)


def _long_table(path: Path, kind: str, container: Any) -> Node | None:
    """A term for each member would take longer to plan than most jobs take to run."""
    if kind == "tuple" or not _LONGEST_SPELT_OUT < len(container) <= MAX_PLAIN_CONSTANTS:
        return None
    columns = [list(container), *([list(container.values())] if kind == "dict" else [])]
    keys, *values = (set(map(type, column)) for column in columns)
    if keys not in ({str}, {int}) or (values and values[0] not in ({str}, {int}, {float}, {bool})):
        return None
    lists = [path.graph.column(column) for column in columns]
    return lists[0] if kind == "list" else path.graph.call(f"long_{kind}", *lists)


def _constants(path: Path, kind: str, container: Any, nesting: int = 0) -> Node:
    tables = path.reader.tables
    if id(container) not in tables and (long := _long_table(path, kind, container)):
        tables[id(container)] = container, long
    if id(container) not in tables:
        check_constants(len(container) * (2 if kind == "dict" else 1) + len(tables))
        members = [part for pair in container.items() for part in pair] if kind == "dict" else container
        tables[id(container)] = container, path.graph.table(kind, [_constant(path, Known(m), nesting) for m in members])
    return tables[id(container)][1]


def is_record(value: Value) -> bool:
    """Whether it is a dict that is written out, with keys that can name the fields of a struct."""
    if not isinstance(value, Table) or value.kind != "dict":
        return False
    keys = [key.value if isinstance(key, Known) else None for key in value.items[::2]]
    return all(type(key) is str and key.isprintable() and key[:1] not in ("", "*") for key in keys)


def term(path: Path, value: Value) -> Node:
    value = path.resolve(value)
    if isinstance(value, Node):
        return value
    if isinstance(value, Known):
        return _constant(path, value)
    if isinstance(value, Tuple):
        return path.graph.call("tuple", *(term(path, item) for item in value.items))
    if isinstance(value, List):
        return joined(path, parts(path, value))
    if isinstance(value, Choice):
        return path.graph.choose(value.condition, term(path, value.yes), term(path, value.no))
    if is_record(value):
        assert isinstance(value, Table)
        return path.graph.call("record", *(term(path, item) for item in value.items))
    raise NotCompiled(f"it uses {value.what} as a value")


def table(path: Path, value: Value) -> Node:
    """Something to look into, which unlike a value may be a set or a dict."""
    if is_known(value, set, frozenset, dict):
        return _constants(path, "dict" if is_known(value, dict) else "set", known(path, value))
    if isinstance(value, Table):
        return path.evaluate(value.kind, *(term(path, item) for item in value.items))
    return term(path, value)


def truth(path: Path, value: Value) -> Node:
    graph, value = path.graph, path.resolve(value)
    if isinstance(value, Choice):
        return graph.choose_test(value.condition, truth(path, value.yes), truth(path, value.no))
    if is_known(value, *SCALARS, *_CONTAINERS, FunctionType, BuiltinFunctionType, ModuleType, Pattern):
        return graph.literal(bool(known(path, value)))
    if isinstance(value, Tuple | Table):
        return graph.literal(bool(value.items))
    if isinstance(value, Function):
        return graph.true
    node = term(path, value)
    return node if node.is_test else graph.call("truth", node)


def is_none(path: Path, value: Value) -> Node:
    graph, value = path.graph, path.resolve(value)
    if isinstance(value, Choice):
        return graph.choose_test(value.condition, is_none(path, value.yes), is_none(path, value.no))
    if isinstance(value, Node):
        return graph.call("is_none", value)
    return graph.literal(isinstance(value, Known) and value.value is None)


def new_list(path: Path, contents: Parts = ()) -> List:
    made = List()
    path.write(made, Contents(contents))
    return made


def parts_so_far(path: Path, target: List) -> Parts:
    contents = path.store[target][0]
    assert isinstance(contents, Contents)
    return contents.parts


def extend(path: Path, target: Value, more: Parts) -> None:
    # A term holds a copy of the list, which would miss the change.
    if not isinstance(target, List) or target.is_frozen:
        raise NotCompiled("it changes a list that it has already used")
    path.write(target, Contents(parts_so_far(path, target) + more))


def new_iterator(path: Path, what: str, produce: Callable[[Path], Parts]) -> Iterable:
    made = Iterable(what, produce, is_iterator=True)
    path.write(made, made)
    return made


def iterator(path: Path, value: Value) -> Iterable:
    """`iter(value)`, which raises at once if the value is not iterable."""
    value = path.resolve(value)
    if isinstance(value, Iterable):
        return value if value.is_iterator else new_iterator(path, value.what, value.produce)
    found = parts(path, value)
    return new_iterator(path, "an iterator", lambda _: found)


def use_up(path: Path, items: Iterable) -> None:
    path.read(items)
    path.write(items, Unusable(f"it uses {items.what} more than once"))


def parts(path: Path, value: Value) -> Parts:
    """What iterating gives. All of it is computed, which can only raise more often than CPython does."""
    value = path.resolve(value)
    if isinstance(value, Tuple):
        return value.items
    if isinstance(value, List):
        value.is_frozen = True
        return parts_so_far(path, value)
    if isinstance(value, Iterable):
        if value.is_iterator:
            use_up(path, value)
        return value.produce(path)
    if isinstance(value, Choice):
        return _parts_of_choice(path, value)
    if is_known(value, *_CONTAINERS) or (is_known(value, str) and 0 < len(known(path, value)) <= LONGEST_WRITTEN_OUT):
        return _parts_of_container(path, known(path, value))
    node = term(path, value)
    return (Many(node if any(map(node.calls, _LISTS)) else path.evaluate("items", node)),)


def _parts_of_choice(path: Path, choice: Choice) -> Parts:
    found = path.branch(
        choice.condition, lambda yes: Contents(parts(yes, choice.yes)), lambda no: Contents(parts(no, choice.no))
    )
    assert isinstance(found, Contents)
    return found.parts


def _parts_of_container(path: Path, container: Any) -> Parts:
    if type(container) is range:
        return (Many(path.graph.call("range", *map(path.graph.literal, container.__reduce__()[1]))),)
    if len(container) <= LONGEST_WRITTEN_OUT:
        return tuple(map(Known, container))
    return (Many(_constants(path, "list", list(container))),)


def written_out(found: Parts) -> list[Value] | None:
    """The items, if it is known how many there are."""
    singles = [part for part in found if not isinstance(part, Many | Either)]
    return singles if len(singles) == len(found) else None


def joined(path: Path, found: Parts) -> Node:
    """The parts as one list."""
    graph = path.graph
    lists = []
    for _, run in groupby(found, lambda part: part if isinstance(part, Many | Either) else None):
        stretch = tuple(run)
        first = stretch[0]
        if isinstance(first, Many):
            lists += [first.items] * len(stretch)
        elif isinstance(first, Either):
            lists += [graph.choose(first.condition, joined(path, first.yes), joined(path, first.no))] * len(stretch)
        else:
            lists.append(graph.call("list", *(term(path, item) for item in written_out(stretch) or ())))
    result = lists[0] if lists else graph.call("list")
    for more in lists[1:]:
        result = graph.call("add", result, more)
    return result


def items(path: Path, value: Value) -> Node:
    return joined(path, parts(path, value))


def unpack(path: Path, value: Value, count: int) -> list[Value]:
    value = path.resolve(value)
    if isinstance(value, Node | Choice):
        whole = term(path, value)
    else:
        found = parts(path, value)
        if (singles := written_out(found)) is not None:
            if len(singles) != count:
                raise path.fail()
            return singles
        whole = joined(path, found)
    whole = path.evaluate("unpack", whole, path.graph.literal(count))
    return [path.graph.call("getitem", whole, path.graph.literal(index)) for index in range(count)]
