"""Pickles for this process and its forks, in which a class that cannot be imported is still at the same address."""

from __future__ import annotations

import io
import operator
import pickle
import sys
import weakref

_by_address: weakref.WeakValueDictionary[int, type] = weakref.WeakValueDictionary()


def _class_at(address: int, name: str) -> type:
    if address not in _by_address:
        classes: list[type] = [object]
        for kind in classes:
            _by_address[id(kind)] = kind
            classes += (heir for heir in type.__subclasses__(kind) if heir.__base__ is kind)
    found = _by_address.get(address)
    if found is None or found.__qualname__ != name:
        raise pickle.UnpicklingError(f"the class {name} was made after the processes were started")
    return found


def _can_be_imported(kind: type) -> bool:
    try:
        return operator.attrgetter(kind.__qualname__)(sys.modules[kind.__module__]) is kind
    except (AttributeError, KeyError):
        return False


class _Pickler(pickle.Pickler):
    kept: set[type] | None

    def reducer_override(self, item: object) -> object:
        if isinstance(item, type) and not _can_be_imported(item):
            if self.kept is not None:
                self.kept.add(item)
            return _class_at, (id(item), item.__qualname__)
        if type(item) is object and self.kept is not None:
            raise pickle.PicklingError("a bare object is nothing but its identity")
        return NotImplemented


def dumps(value: object, kept: set[type] | None = None) -> bytes:
    """For pickle.loads. A pickle that is to stand in for the value is given `kept`, to keep its classes alive."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.kept = kept
    pickler.dump(value)
    return buffer.getvalue()
