"""Reads a Python function's bytecode into an untyped term of `py.*` calls, which the binder types."""

from __future__ import annotations

from nohassle.mapreduce.reading.fingerprints import NoFingerprint, fingerprint
from nohassle.mapreduce.reading.refusal import NotCompiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal

    from nohassle.sql.terms import Term

__all__ = ["NoFingerprint", "NotCompiled", "Reading", "fingerprint", "read"]


class Reading:
    """`captures` is whether the term holds data from outside the function, which other code could change."""

    def __init__(self, term: Term, captures: bool) -> None:
        self.term = term
        self.captures = captures


def read(function: object, arguments: Sequence[Term], use: Literal["value", "truth", "items"] = "value") -> Reading:
    """What calling the function on the arguments gives. Raises NotCompiled.

    A filter asks for the "truth" of the result, and a flat_map for its "items" as a list. Only so can a function give a
    generator, or values of several types.
    """
    raise NotCompiled("it cannot be read")
