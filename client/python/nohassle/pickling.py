"""Pickles what passes between a job and the Python children of its workers.

A class that cannot be imported, such as one of the main script, is sent whole once, with the job's functions. From then
on both sides name it by a number, so an instance is small and comes back as one of the very same class.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import sys
import types
import weakref

from nohassle._bundled import cloudpickle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_classes: weakref.WeakValueDictionary[int, type] = weakref.WeakValueDictionary()
_numbers: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()
_next_number = itertools.count()
_adopted: list[type] = []
_is_child = False


def _numbered_class(number: int) -> type:
    return _classes[number]


def _cannot_be_imported(item: object) -> bool:
    return isinstance(item, type) and (item.__module__ == "__main__" or "<locals>" in item.__qualname__)


def _number(kind: type, number: int | None = None) -> None:
    if kind not in _numbers:
        _numbers[kind] = next(_next_number) if number is None else number
        _classes[_numbers[kind]] = kind


class _ValuePickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if _cannot_be_imported(item):
            if not _is_child:
                _number(item)
            if item in _numbers:
                return _numbered_class, (_numbers[item],)
        return super().reducer_override(item)  # type: ignore[no-untyped-call]


class _CodePickler(cloudpickle.Pickler):
    code: list[types.CodeType]

    def reducer_override(self, item: Any) -> Any:
        if _cannot_be_imported(item):
            _number(item)
        elif isinstance(item, types.CodeType):
            self.code.append(item)
        return super().reducer_override(item)  # type: ignore[no-untyped-call]


def dumps(value: object) -> bytes:
    """For pickle.loads, at the submitter or in a child of a job that starts later."""
    out = io.BytesIO()
    _ValuePickler(out).dump(value)
    return out.getvalue()


def copy(value: Any) -> Any:
    """As a worker would get it: a function comes with copies of what it captures."""
    return cloudpickle.loads(dumps(value))


def dump_code(value: object, code: list[types.CodeType]) -> bytes:
    """Pickles classes whole, and adds to `code` that of every function that it does."""
    out = io.BytesIO()
    pickler = _CodePickler(out)
    pickler.code = code
    pickler.dump(value)
    return out.getvalue()


def dump_classes(code: list[types.CodeType]) -> dict[int, bytes]:
    """The numbered classes. Those that cannot be pickled are left out, since the job may not need them."""
    pickles = {}
    for number, kind in list(_classes.items()):
        with contextlib.suppress(Exception):
            pickles[number] = dump_code(kind, code)
    return pickles


def adopt_classes(pickles: dict[int, bytes]) -> None:
    """In a child: takes on the submitter's numbers."""
    global _is_child
    _is_child = True
    for number, pickled in pickles.items():
        with contextlib.suppress(Exception):
            kind = cloudpickle.loads(pickled)
            _adopted.append(kind)
            _number(kind, number)
            if kind.__module__ == "__main__":  # Plain pickle, which spills items, looks for it there.
                vars(sys.modules["__main__"])[kind.__qualname__] = kind
