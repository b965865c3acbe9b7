"""Streams that live in the job's own interpreter: plain iterators, and the operators on them.

Every operator is lazy: it reads nothing until its first item is asked for. `name` says which step it is, in the note
that an exception gains. `memory` is how many bytes of items it may hold before it spills: its share of
the session's.
"""

from __future__ import annotations

import functools
import itertools
import os
from operator import itemgetter

import _nohassle

from nohassle.errors import PySparkException
from nohassle.mapreduce import hosted_groups
from nohassle.mapreduce.hosted_groups import distinct, join
from nohassle.mapreduce.hosted_keys import stable_hash
from nohassle.mapreduce.hosted_spill import Spool, emptying, sorted_blocks
from nohassle.notes import blame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Literal

__all__ = ["Spool", "blame", "distinct", "join", "stable_hash"]


def unload(chunks: Iterable[_nohassle.Rows], layout: Literal["value", "tuple", "row"] = "value") -> Iterator[Any]:
    """The items of a cursor, or of `[rows]`: the values of the first column, or all columns as a tuple or a Row."""
    return _nohassle.Items(chunks, layout)


def load(items: list[Any], *, keep_identity: bool = True) -> _nohassle.Rows | str:
    """One column, "item", from which `unload` gives the very same values; or else the reason why there is none.

    Lists and NaNs can be told from their copies, so they are loaded only without `keep_identity`. A place that holds
    only None has the type `void`.
    """
    try:
        return _nohassle.load_exact(items, keep_identity)
    except PySparkException as error:
        if error.getCondition() != "INEXACT":
            raise
        return str(error.args[0])


def map_items(items: Iterable[Any], function: Callable[[Any], Any], name: str) -> Iterator[Any]:
    return _nohassle.Step(items, "map", function, name)


def filter_items(items: Iterable[Any], function: Callable[[Any], Any], name: str) -> Iterator[Any]:
    return _nohassle.Step(items, "filter", function, name)


def flat_map_items(items: Iterable[Any], function: Callable[[Any], Any], name: str) -> Iterator[Any]:
    return _nohassle.Step(items, "flat_map", function, name)


def reduce(items: Iterable[Any], function: Callable[[Any, Any], Any], name: str) -> Iterator[Any]:
    """The left fold as one item, or no item for no input."""
    items = iter(items)
    for folded in itertools.islice(items, 1):
        for item in items:
            try:
                folded = function(folded, item)
            except Exception as error:
                blame(error, name, item)
                raise
        yield folded


def reduce_by_key(pairs: Iterable[Any], function: Callable[[Any, Any], Any], name: str, memory: int) -> Iterator[Any]:
    """(key, left fold of its values), in the order of the keys."""
    return itertools.chain.from_iterable(hosted_groups.fold(pairs, function, name, memory))


def group_by_key(pairs: Iterable[Any], name: str, memory: int) -> Iterator[Any]:
    """(key, list of its values), in the order of the keys."""
    return itertools.chain.from_iterable(hosted_groups.fold(pairs, None, name, memory))


def _if_sequence(key: Any) -> Any:
    """Sequences compare their elements by identity before they ask which is less. Other keys need none."""
    return key if isinstance(key, tuple | list) else None


def _sorted_blocks(
    items: Iterator[Any], function: Callable[[Any], Any] | None, descending: bool, name: str, memory: int
) -> Iterator[Iterable[Any]]:
    if function is None:
        yield from map(emptying, sorted_blocks(items, None, descending, _if_sequence, memory))
        return
    # Half is left for the keys.
    portion = _nohassle.Portion(items, memory // 2)
    first = list(portion)
    if portion.is_last():
        # Python asks for the keys once each and in order. Pairing them with the items would take as long as sorting.
        first.sort(key=functools.partial(next, map_items(first.copy(), function, name)), reverse=descending)
        yield emptying(first)
        return
    keyed = _nohassle.Step(itertools.chain(iter(first), items), "keyed", function, name)
    del first
    for block in sorted_blocks(keyed, itemgetter(0), descending, lambda pair: _if_sequence(pair[0]), memory):
        yield map(itemgetter(1), block)


def sort(
    items: Iterable[Any], function: Callable[[Any], Any] | None, ascending: bool, name: str, memory: int
) -> Iterator[Any]:
    """Stable in both directions. The function is called once for each item, in input order."""
    return itertools.chain.from_iterable(_sorted_blocks(iter(items), function, not ascending, name, memory))


def persist(items: Iterable[Any], path: str | os.PathLike[str], name: str, compression: str = "none") -> None:
    """Writes a line for each item to a new folder, which appears whole or not at all."""
    _nohassle.write_lines(map_items(items, str, name), os.fsencode(path), name, compression)
