"""Pickles for this process and its forks, in which a class that cannot be imported is still at the same address."""

from __future__ import annotations

import io
import operator
import pickle
import sys
import weakref

from nohassle.mapreduce import hosted_identities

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
    met: set[type] | None
    keeps_identity: bool

    def reducer_override(self, item: object) -> object:
        if self.met is not None:
            self.met.add(item if isinstance(item, type) else type(item))
            if type(item) is object:
                raise pickle.PicklingError("a bare object is nothing but its identity")
        if isinstance(item, type):
            return NotImplemented if _can_be_imported(item) else (_class_at, (id(item), item.__qualname__))
        if self.keeps_identity and hosted_identities.matters(type(item)):
            return hosted_identities.reduce(item)
        return NotImplemented


def dumps(value: object, met: set[type] | None = None, keeps_identity: bool = False) -> bytes:
    """For pickle.loads. A pickle that is to stand in for the value is given `met`, which gains the classes that must be
    kept alive. With `keeps_identity`, only this process can load it."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.met, pickler.keeps_identity = met, keeps_identity
    pickler.dump(value)
    return buffer.getvalue()
