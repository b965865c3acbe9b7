"""Keys of any class: an order for all of them, and a hash that is the same in every process."""

from __future__ import annotations

import functools
import itertools
import numbers
import operator
import zlib
from datetime import UTC, date, datetime, timedelta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

_NONE, _NUMBER, _NAN, _STR, _BYTES, _TUPLE, _SET, _OTHER = range(8)
ATOMS = frozenset([type(None), bool, int, float, str, bytes])
_PLAIN = ATOMS | {tuple, date}
_DEEPEST_PLAIN = 8


def as_pair(item: Any) -> tuple[Any, Any]:
    key, value = item
    return key, value


def are_plain(values: Collection[Any], depth: int = 0) -> bool:
    """Whether they equal their copies, and Python's order of them, where it has one, is that of `rank`."""
    classes = set(map(type, values))
    if not classes <= _PLAIN or (float in classes and any(map(operator.ne, values, values))):
        return False
    if tuple not in classes:
        return True
    tuples = values if len(classes) == 1 else (value for value in values if type(value) is tuple)
    return depth < _DEEPEST_PLAIN and are_plain(list(itertools.chain.from_iterable(tuples)), depth + 1)


class _ByLessThan:
    """Orders objects by their own `<`. Those that it does not put in order are ties."""

    __slots__ = ("key",)

    def __init__(self, key: Any) -> None:
        self.key = key

    def __lt__(self, other: Any) -> bool:
        try:
            return bool(self.key < other.key)
        except TypeError:
            return False

    def __eq__(self, other: Any) -> bool:
        return not (self < other or other < self)


@functools.lru_cache(256)
def _ranker(kind: type) -> Callable[[Any], tuple[Any, ...]]:
    ordering = [base for base in kind.__mro__[:-1] if "__lt__" in vars(base) or "__gt__" in vars(base)]
    if kind is type(None):
        return lambda key: (_NONE,)
    if issubclass(kind, numbers.Real) or (issubclass(kind, numbers.Number) and not issubclass(kind, numbers.Complex)):
        return lambda key: (_NUMBER, key) if key == key else (_NAN,)
    if issubclass(kind, str | bytes):
        family = _STR if issubclass(kind, str) else _BYTES
        return lambda key: (family, key)
    if ordering == [tuple]:
        return lambda key: (_TUPLE, *map(rank, key))
    if ordering == [frozenset]:
        return lambda key: (_SET, len(key), sorted(map(rank, key)))
    if issubclass(kind, datetime):
        return lambda key: (_OTHER, "datetime", "datetime", key.utcoffset() is not None, _ByLessThan(key))
    root = ordering[-1] if ordering else kind
    names = _OTHER, root.__qualname__, str(root.__module__)
    return (lambda key: (*names, _ByLessThan(key))) if ordering else lambda key: names


def rank(key: Any) -> tuple[Any, ...]:
    """What to sort a key by: None, numbers, NaN, str, bytes, tuples, frozensets, and then each other class by name."""
    kind: Any = type(key)
    return _ranker(kind)(key)


def in_key_order(entries: Collection[tuple[Any, ...]]) -> list[Any]:
    """Ascending by the `rank` of their first elements, with ties as they came."""
    key_of = operator.itemgetter(0)
    if are_plain(list(map(key_of, entries))):
        try:
            return sorted(entries, key=key_of)
        except TypeError:
            pass
    return sorted(entries, key=lambda entry: rank(entry[0]))


def _hash_of_datetime(key: datetime) -> int:
    """Python hashes one with a zone as a timedelta, and so alike in every process."""
    return datetime.__hash__(key if key.utcoffset() is not None else datetime.combine(key, key.time(), UTC))


@functools.lru_cache(256)
def _hasher(kind: Any) -> Callable[[Any], int]:
    def is_like(base: Any) -> bool:
        """A subclass that has an equality of its own is unknown. NumPy's only restate that of their base."""
        return issubclass(kind, base) and (kind.__eq__ is base.__eq__ or kind.__module__ == "numpy")

    if is_like(str):
        return lambda key: zlib.crc32(str.encode(key, "utf-8", "surrogatepass"))
    if is_like(bytes):
        return zlib.crc32
    if is_like(tuple):
        return lambda key: hash(tuple(map(stable_hash, key)))
    if is_like(frozenset):
        return lambda key: hash(sum(map(stable_hash, key)))
    if issubclass(kind, datetime):
        return _hash_of_datetime
    if issubclass(kind, date):
        return date.toordinal
    # Python's hashes of these do not depend on the process, except a NaN's.
    if issubclass(kind, numbers.Number | timedelta) or (
        kind.__module__ == "numpy" and kind.__name__.startswith("bool")
    ):
        return lambda key: hash(key) if key == key else 0
    return lambda key: 0


def stable_hash(key: Any) -> int:
    """A signed 64-bit hash that equal keys share, in every process. Keys of classes that it does not know get 0."""
    kind: Any = type(key)
    return _hasher(kind)(key)
