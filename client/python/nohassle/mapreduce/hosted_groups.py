"""The hosted operators that bring equal keys together.

Each fills a dict while that fits. If it does not, the entries and the rest of the input are numbered and sorted by
hash, which puts the pairs of each key side by side and in input order, whatever its class. A second sort then puts the
results in the order of their keys.
"""

from __future__ import annotations

import itertools
import sys
from operator import itemgetter

from _nohassle import Portion, Step, fold_by_key, footprint

from nohassle.mapreduce.hosted_keys import as_pair, in_key_order, rank
from nohassle.mapreduce.hosted_spill import emptying, sorted_blocks, stored
from nohassle.notes import blame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    Reducer = Callable[[Any, Any], Any]
    Table = dict[Any, Any]
    # A key as it was first seen, the number of that first pair, and a value.
    Entry = tuple[Any, int, Any]

_FIRST_PORTION_BYTES = 1 << 20
_KEEP_LEFT, _KEEP_RIGHT = ("left", "full"), ("right", "full")
_flatten = itertools.chain.from_iterable


def _table_bytes(table: Table) -> int:
    """The keys are sampled, but one value can grow to any size."""
    keys = list(itertools.islice(table, 0, None, 1 + len(table) // 256))
    key_bytes = sum(map(footprint, keys)) * len(table) // max(len(keys), 1)
    return sys.getsizeof(table) + key_bytes + sum(map(footprint, table.values()))


def _fill(table: Table, pairs: Iterator[Any], function: Reducer | None, name: str, memory: int) -> bool:
    """Folds pairs into the table, and returns whether all of them fitted."""
    held = 0
    while held <= memory // 2:
        # A table seldom grows by more than what goes into it, and measuring it takes time in proportion to its size.
        portion = Portion(pairs, min(memory - held, 64 * held + _FIRST_PORTION_BYTES))
        fold_by_key(table, portion, function, name)
        if portion.is_last():
            return True
        held = _table_bytes(table)
    return False


def _drain(table: Table, has_lists: bool) -> Iterator[tuple[Any, Any]]:
    """Empties a table, as pairs that would fill it again."""
    for key in list(table):
        value = table.pop(key)
        yield from zip(itertools.repeat(key), value if has_lists else (value,))
    table.clear()


def _clusters(pairs: Iterable[Any], name: str, memory: int) -> Iterator[Iterator[Entry]]:
    """The entries of the keys that share a hash, for each hash."""
    numbers = itertools.count()

    def hashed(pair: Any) -> tuple[int, Any, int, Any]:
        key, value = pair
        return hash(key), key, next(numbers), value

    def with_first_keys(cluster: Iterator[Any]) -> Iterator[Entry]:
        firsts: Table = {}
        for _, key, number, value in cluster:
            key, number = firsts.setdefault(key, (key, number))
            yield key, number, value

    by_hash = _flatten(sorted_blocks(Step(pairs, "map", hashed, name), itemgetter(0), False, itemgetter(1), memory))
    for _, cluster in itertools.groupby(by_hash, itemgetter(0)):
        yield with_first_keys(cluster)


def _fold_cluster(cluster: Iterator[Entry], function: Reducer | None, name: str) -> Iterable[Entry]:
    table: dict[int, Entry] = {}
    for key, number, value in cluster:
        if number not in table:
            table[number] = key, number, [value] if function is None else value
        elif function is None:
            table[number][2].append(value)
        else:
            try:
                table[number] = key, number, function(table[number][2], value)
            except Exception as error:
                blame(error, name, (key, value))
                raise
    return table.values()


def _sort_entries(entries: Iterable[Entry], order: Callable[[Entry], Any], memory: int) -> Iterator[Entry]:
    return _flatten(sorted_blocks(entries, order, False, itemgetter(0), memory))


def fold(pairs: Iterable[Any], function: Reducer | None, name: str, memory: int) -> Iterator[Iterable[Any]]:
    """Gives one iterable of (key, left fold of its values), or of (key, list of them) if there is no function."""
    pairs = iter(pairs)
    table: Table = {}
    if _fill(table, pairs, function, name, memory):
        entries = in_key_order(list(table.items()))
        table.clear()
        yield emptying(entries)
        return
    # What is folded so far is simply the first value of a left fold.
    clusters = _clusters(itertools.chain(_drain(table, function is None), pairs), name, memory // 2)
    folded = _flatten(_fold_cluster(cluster, function, name) for cluster in clusters)
    yield map(itemgetter(0, 2), _sort_entries(folded, lambda entry: (rank(entry[0]), entry[1]), memory // 4))


def distinct(items: Iterable[Any], name: str, memory: int) -> Iterator[Any]:
    """First occurrences, in order. Each is given as soon as it is seen, until they no longer fit in memory."""
    items = iter(items)
    seen: set[Any] = set()
    # The rest is for the set itself.
    portion = Portion(Step(items, "distinct", seen, name), memory // 3)
    yield from portion
    if portion.is_last():
        return
    given = len(seen)
    clusters = _clusters(zip(itertools.chain(iter(seen), items), itertools.repeat(None)), name, memory // 2)
    del seen, portion
    firsts = _flatten(_fold_cluster(cluster, lambda first, _: first, name) for cluster in clusters)
    yield from map(itemgetter(0), _sort_entries((e for e in firsts if e[1] >= given), itemgetter(1), memory // 2))


def _spilled_sides(left: Iterable[Any], right: Iterable[Any], name: str, memory: int) -> Iterator[tuple[Any, Any, Any]]:
    """Each key with its left and its right values, or None for a side that has none."""

    def tagged(pairs: Iterable[Any], is_left: bool) -> Iterator[Any]:
        return ((key, (is_left, value)) for key, value in Step(pairs, "map", as_pair, name))

    entries = _flatten(_clusters(itertools.chain(tagged(left, True), tagged(right, False)), name, memory // 2))
    # The right values come first, so that only they need to be kept.
    ordered = _sort_entries(entries, lambda entry: (rank(entry[0]), entry[1], entry[2][0]), memory // 4)
    for (_, key), group in itertools.groupby(ordered, itemgetter(1, 0)):
        lefts = rights = None
        for is_left, side in itertools.groupby(map(itemgetter(2), group), itemgetter(0)):
            values = map(itemgetter(1), side)
            if is_left:
                lefts = values
                break
            rights = stored(values, memory // 4)
        yield key, lefts, rights


def _held_sides(lefts: Table, rights: Table, how: str) -> Iterator[tuple[Any, Any, Any]]:
    """Matches the keys as they lie in memory, which is quicker than in their order, and sorts only those that count."""
    keeps_left = how in _KEEP_LEFT
    sides = [(key, values, match) for key, values in lefts.items() if (match := rights.pop(key, None)) or keeps_left]
    if how in _KEEP_RIGHT:
        sides += ((key, None, values) for key, values in rights.items())
    return emptying(in_key_order(sides))


def _sides(
    left: Iterable[Any], right: Iterable[Any], how: str, name: str, memory: int
) -> Iterator[tuple[Any, Any, Any]]:
    left, right = iter(left), iter(right)
    lefts: Table = {}
    rights: Table = {}
    left_fits = _fill(lefts, left, None, name, memory // 2)
    if left_fits and _fill(rights, right, None, name, memory // 2):
        return _held_sides(lefts, rights, how)
    all_left = itertools.chain(_drain(lefts, True), () if left_fits else left)
    return _spilled_sides(all_left, itertools.chain(_drain(rights, True), right), name, memory)


def join(left: Iterable[Any], right: Iterable[Any], how: str, name: str, memory: int) -> Iterator[Any]:
    """(key, (left, right)) by key, then left order, then right order. `how` is inner, left, right or full."""
    no_left = (None,) if how in _KEEP_RIGHT else ()
    no_right = (None,) if how in _KEEP_LEFT else ()
    for key, lefts, rights in _sides(left, right, how, name, memory):
        for left_value in lefts or no_left:
            for right_value in rights or no_right:
                yield key, (left_value, right_value)
