"""Keeps the identity of spilled objects that are equal only to themselves, without keeping them in memory.

Each is pickled with a number. Loading gives the object of that number if it is still alive, and else a copy that takes
the number over. So no two live objects ever stand for one.
"""

from __future__ import annotations

import copyreg
import enum
import itertools
import pickle
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_IMMUTABLE_CLASS = 1 << 8


class _Reference(weakref.ref):  # type: ignore[type-arg]
    __slots__ = ("address", "awaits_state", "number")
    address: int
    awaits_state: bool
    number: int


_numbers = itertools.count()
_by_number: dict[int, _Reference] = {}
_by_address: dict[int, _Reference] = {}


def matters(kind: Any) -> bool:
    """Whether a copy of an instance would be a stranger to it. An enum's members are never copied."""
    return kind.__eq__ is object.__eq__ and not kind.__flags__ & _IMMUTABLE_CLASS and not issubclass(kind, enum.Enum)


def _forget(reference: _Reference) -> None:
    _by_number.pop(reference.number, None)
    _by_address.pop(reference.address, None)


def _enrol(item: object, number: int, awaits_state: bool) -> _Reference:
    reference = _Reference(item, _forget)
    reference.address, reference.number, reference.awaits_state = id(item), number, awaits_state
    _by_number[number] = _by_address[id(item)] = reference
    return reference


def _find(number: int, maker: Callable[..., object], arguments: tuple[object, ...]) -> object:
    item = reference() if (reference := _by_number.get(number)) else None
    if item is None:
        item = maker(*arguments)
        _enrol(item, number, awaits_state=True)
    return item


def _set_state(item: Any, state: Any) -> None:
    """As pickle does, but only for a new copy."""
    reference = _by_address[id(item)]
    if not reference.awaits_state:
        return
    reference.awaits_state = False
    if hasattr(type(item), "__setstate__"):
        item.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(item).update(attributes)
    for name, value in slots.items():
        setattr(item, name, value)


def reduce(item: object) -> object:
    """For a pickler. Raises if the identity cannot be kept, as when the class has no weak references."""
    special = copyreg.dispatch_table.get(type(item))
    reduced = special(item) if special else item.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    if isinstance(reduced, str):
        return reduced
    maker, arguments, state, *rest = (*reduced, None)
    if any(part is not None for part in rest):
        raise pickle.PicklingError("its members would be added to it twice")
    reference = _by_address.get(id(item)) or _enrol(item, next(_numbers), awaits_state=False)
    return _find, (reference.number, maker, arguments), state, None, None, _set_state
