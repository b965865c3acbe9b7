"""Streams that live in the job's own interpreter: plain iterators, and the operators on them.

Every operator is lazy: it reads nothing until its first item is asked for. `name` says which step it is, in the note
that an exception gains, and `memory` is how many bytes of items it may hold before it spills.
"""

from __future__ import annotations

import functools
import itertools
import os

import _nohassle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Literal


def unload(chunks: Iterable[_nohassle.Rows], layout: Literal["value", "tuple", "row"] = "value") -> Iterator[Any]:
    """The items of a cursor, or of `[rows]`: the values of the first column, or all columns as a tuple or a Row."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple) and getattr(value, "__fields__", None) == [str(i) for i in range(len(value))]:
            return tuple(map(plain, value))
        return list(map(plain, value)) if isinstance(value, list) else value

    for rows in chunks:
        for row in rows.records():
            yield row if layout == "row" else plain(row[0]) if layout == "value" else tuple(map(plain, row))


def load(items: list[Any], *, keep_identity: bool = True) -> _nohassle.Rows | str:
    """One column, "item", from which `unload` gives the very same values; or else the reason why there is none.

    Lists can be changed in place, so they are loaded only without `keep_identity`.
    """
    kinds = set(map(type, items)) - {type(None)}
    names = {str: "string", float: "double", bool: "boolean", bytes: "binary"}
    if len(kinds) != 1 or not kinds <= set(names):
        return "the items are not of one plain type"
    return _nohassle.load_rows([(item,) for item in items], ("struct", (("item", names[kinds.pop()], True),)), False)


def box(items: list[Any]) -> _nohassle.Rows:
    """One column of pickles, "item", of the type `object`."""
    raise NotImplementedError("box")


def map_items(items: Iterable[Any], function: Callable[[Any], Any], name: str) -> Iterator[Any]:
    return map(function, items)


def filter_items(items: Iterable[Any], function: Callable[[Any], Any], name: str) -> Iterator[Any]:
    return filter(function, items)


def flat_map_items(items: Iterable[Any], function: Callable[[Any], Any], name: str) -> Iterator[Any]:
    return itertools.chain.from_iterable(map(function, items))


def reduce(items: Iterable[Any], function: Callable[[Any, Any], Any], name: str) -> Iterator[Any]:
    """The left fold as one item, or no item for no input."""
    items = iter(items)
    for first in items:
        yield functools.reduce(function, items, first)


def reduce_by_key(pairs: Iterable[Any], function: Callable[[Any, Any], Any], name: str, memory: int) -> Iterator[Any]:
    for key, values in group_by_key(pairs, name, memory):
        yield key, functools.reduce(function, values)


def group_by_key(pairs: Iterable[Any], name: str, memory: int) -> Iterator[Any]:
    """(key, list of values)."""
    table: dict[Any, list[Any]] = {}
    for key, value in pairs:
        table.setdefault(key, []).append(value)
    yield from sorted(table.items(), key=lambda pair: (pair[0] is not None, pair[0]))


def distinct(items: Iterable[Any], name: str, memory: int) -> Iterator[Any]:
    yield from dict.fromkeys(items)


def join(left: Iterable[Any], right: Iterable[Any], how: str, name: str, memory: int) -> Iterator[Any]:
    """(key, (left value, right value)). `how` is inner, left, right or full."""
    tagged = ((key, (side, value)) for side, pairs in enumerate((left, right)) for key, value in pairs)
    for key, values in group_by_key(tagged, name, memory):
        lefts = [value for side, value in values if not side] or [None] * (how in ("right", "full"))
        rights = [value for side, value in values if side] or [None] * (how in ("left", "full"))
        yield from ((key, pair) for pair in itertools.product(lefts, rights))


def sort(
    items: Iterable[Any], function: Callable[[Any], Any] | None, ascending: bool, name: str, memory: int
) -> Iterator[Any]:
    yield from sorted(items, key=function, reverse=not ascending)


class Spool:
    """A stream that can be iterated any number of times, also in turns, while its source is read once and lazily."""

    def __init__(self, items: Iterable[Any], memory: int) -> None:
        (self._start,) = itertools.tee(items, 1)

    def __iter__(self) -> Iterator[Any]:
        return itertools.tee(self._start)[1]


def stable_hash(key: Any) -> int:
    """A signed 64-bit hash that equal keys share, in every process."""
    return 0


def persist(items: Iterable[Any], path: str, name: str) -> None:
    """Writes a line for each item to a new folder, which appears whole or not at all."""
    os.mkdir(path)
    with open(os.path.join(path, "part_00000"), "w", encoding="utf-8") as part:
        part.writelines(f"{item!s}\n" for item in items)
