"""Reads a Python function's bytecode into an untyped term of `py.*` calls, which the binder types.

The function is run once on symbols (values.py). frames.py follows its jumps, opcodes.py its other instructions and
calls.py its calls; paths.py joins its branches, loops.py turns its loops into comprehensions, catching.py finds
the paths to its handlers, and effects.py keeps whatever can raise.
"""

from __future__ import annotations

from nohassle.mapreduce.reading import calls, conversions, effects
from nohassle.mapreduce.reading.nodes import TOO_LARGE, Node
from nohassle.mapreduce.reading.paths import AlwaysRaises, Path, Reader
from nohassle.mapreduce.reading.refusal import NoFingerprint, NotCompiled
from nohassle.mapreduce.reading.values import Known, Tuple, Value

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


def fingerprint(value: object) -> bytes:
    """Changes whenever the value's behaviour can, and is the same in every process. Raises NoFingerprint."""
    from nohassle.mapreduce.reading import fingerprints  # Slow to import, and only a cache needs it.

    return fingerprints.fingerprint(value)


def _given(argument: Term) -> Value:
    """A tuple is taken apart, so that the term names only the parts that the function uses."""
    is_tuple = argument.kind == "call" and argument.names == ("py.tuple",)
    return Tuple([_given(part) for part in argument.args]) if is_tuple else Node(argument)


def read(function: object, arguments: Sequence[Term], use: Literal["value", "truth", "items"] = "value") -> Reading:
    """What calling the function on the arguments gives. Raises NotCompiled.

    A filter asks for the "truth" of the result, and a flat_map for its "items" as a list. Only so can a function give a
    generator, or values of several types.
    """
    path = Path(Reader(calls.call))
    convert = {"value": conversions.term, "truth": conversions.truth, "items": conversions.items}[use]
    try:
        result = convert(path, path.call(Known(function), *map(_given, arguments)))
        return Reading(effects.keep(path.graph, path.reader.effects, result), path.reader.captures)
    except AlwaysRaises:
        raise NotCompiled("it always raises") from None
    except RecursionError:
        raise NotCompiled(TOO_LARGE) from None
