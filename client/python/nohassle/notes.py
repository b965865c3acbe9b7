"""Tells on a function's exception where it happened."""

from __future__ import annotations

import contextlib
import reprlib

_MOST_CHARACTERS = 500
_brief = reprlib.Repr()
_brief.maxlevel = 3
_brief.maxtuple = _brief.maxlist = _brief.maxdict = _brief.maxset = _brief.maxfrozenset = 12
_brief.maxstring = _brief.maxlong = _brief.maxother = 300


def _shown(record: object) -> str:
    try:
        text = _brief.repr(record)
    except Exception:
        return object.__repr__(record)
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."


def blame(error: BaseException, name: str | None, record: object) -> None:
    """Notes the step and the record on an exception, which the caller then raises again.

    A StopIteration would pass for the end of the stream, so for that this raises a RuntimeError.
    """
    if isinstance(error, StopIteration):
        replacement = RuntimeError(f"{name or 'a function'} raised StopIteration")
        blame(replacement, name, record)
        raise replacement from error
    if isinstance(error, Exception):
        # It may be frozen, or the stack may be full.
        with contextlib.suppress(Exception):
            error.add_note(f"{name or 'the step'} failed on the record {_shown(record)}")
