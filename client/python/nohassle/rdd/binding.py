"""Fixes the variables that a function reads. PySpark pickles functions at a shuffle, a union or a cache, and loops rely
on that: each turn's lambda keeps that turn's values. The values themselves are not copied."""

from __future__ import annotations

import contextlib
from types import CellType, CodeType, FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_OF_THE_MODULE = ("__builtins__", "__file__", "__name__", "__package__")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _bind(value: Any, done: dict[FunctionType, FunctionType]) -> Any:
    # A function that can be imported would be pickled as its name.
    if type(value) is not FunctionType or (value.__module__ != "__main__" and "<" not in value.__qualname__):
        return value
    if value in done:
        return done[value]
    outside, closure = value.__globals__, value.__closure__ or ()
    variables = {name: outside[name] for name in _OF_THE_MODULE if name in outside}
    cells = tuple(CellType() for _ in closure)
    done[value] = copy = FunctionType(value.__code__, variables, value.__name__, value.__defaults__, cells)
    copy.__kwdefaults__, copy.__qualname__, copy.__dict__ = value.__kwdefaults__, value.__qualname__, value.__dict__
    variables.update((name, _bind(outside[name], done)) for name in _names(value.__code__) if name in outside)
    for cell, original in zip(cells, closure, strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            cell.cell_contents = _bind(original.cell_contents, done)
    return copy


def bound_now(function: Any) -> Any:
    """The same function, but it and those that it calls no longer see assignments to their outer variables."""
    return _bind(function, {})
