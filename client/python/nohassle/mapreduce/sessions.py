"""Which session a pipeline runs in."""

from __future__ import annotations

import os
from _thread import allocate_lock

import _nohassle

from nohassle.mapreduce.relations import Node
from nohassle.sql.session import Session

_MOST_RELATIONS = 5000

_implicit: _Implicit | None = None
_lock = allocate_lock()


class _Implicit(Session):
    """Never the active session, so that one which the program makes later still becomes that, with its settings."""

    _can_be_active = False

    def __init__(self) -> None:
        super().__init__()
        self._made_before = Node.made

    @property
    def is_spent(self) -> bool:
        """An engine keeps all its relations, so one that has many gives way to another, and closes once unused."""
        return Node.made - self._made_before > _MOST_RELATIONS


def choose(given: Session | None) -> Session:
    """The given session, or the active one, or else one that only the NH_* variables configure."""
    global _implicit
    if chosen := given or Session.getActiveSession():
        return chosen
    with _lock:
        if _implicit is None or _implicit.is_spent:
            _implicit = _Implicit()
        return _implicit


def hosted_memory(given: Session | None) -> int:
    """How many bytes of items the steps in this interpreter may hold before they spill."""
    session = given or Session.getActiveSession()
    setting = session._settings.get("memory") if session else None
    return _nohassle.parse_memory(setting or os.environ.get("NH_MEMORY", "")) // 2


def has_workers(given: Session | None) -> bool:
    """Whether tasks would run in other processes. Starts no session."""
    if session := given or Session.getActiveSession() or _implicit:
        return not session._engine.is_embedded()
    return bool(os.environ.get("NH_WORKERS") or os.environ.get("NH_COORDINATOR")) and has_workers(choose(None))
