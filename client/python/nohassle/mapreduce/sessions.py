"""Which session a pipeline runs in."""

from __future__ import annotations

import os
from _thread import allocate_lock

import _nohassle

from nohassle.sql.session import Session

_implicit: Session | None = None
_lock = allocate_lock()


class _Implicit(Session):
    """Never the active session, so that one which the program makes later still becomes that, with its settings."""

    _can_be_active = False


def choose(given: Session | None) -> Session:
    """The given session, or the active one, or else one that only the NH_* variables configure."""
    global _implicit
    if chosen := given or Session.getActiveSession():
        return chosen
    with _lock:
        _implicit = _implicit or _Implicit()
        return _implicit


def hosted_memory(given: Session | None) -> int:
    """How many bytes of items a step in this interpreter may hold before it spills."""
    session = given or Session.getActiveSession()
    setting = session._settings.get("memory") if session else None
    return _nohassle.parse_memory(setting or os.environ.get("NH_MEMORY", "")) // 2
