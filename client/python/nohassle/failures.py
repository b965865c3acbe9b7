"""Carries the exception of a function to the action that it failed, as the bytes that a task reports."""

from __future__ import annotations

import contextlib
import itertools
import traceback

from nohassle.errors import PythonException, error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from nohassle.shipping import Function

_KEPT, _PICKLED = b"k", b"p"
# An exception is never asked for if its job was cancelled first, so only the latest are kept.
_MOST_KEPT = 64
_kept: dict[bytes, Exception] = {}
_tickets = itertools.count()


class _FromFunction(PythonException):
    """Mixed into the class of an exception. As in PySpark, its text has the traceback."""

    _text: str

    def getCondition(self) -> str:
        return "PYTHON_EXCEPTION"

    getErrorClass = getCondition

    def __str__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonException, (self._text,)


def _bare(kind: type[Exception], args: tuple[Any, ...], attributes: dict[str, Any]) -> Exception:
    """An exception made without its constructor, which may want other arguments than it keeps."""
    made = kind.__new__(kind, *args)
    builtin = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    with contextlib.suppress(TypeError):
        builtin.__init__(made, *args)  # type: ignore[misc]
    vars(made).update(attributes)
    return made


def _as_python_exception(own: Exception, name: str, trace: str) -> Exception:
    kind = type(own)
    # Only with the user's class first do classes with fields of their own, such as OSError, keep them.
    members = {key: vars(_FromFunction)[key] for key in ("__str__", "__reduce__", "getCondition", "getErrorClass")}
    names = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
    try:
        both = type(kind.__name__, (kind, _FromFunction), members | names)
        made = _bare(both, own.__reduce__()[1] if isinstance(own, OSError) else own.args, vars(own))  # type: ignore[arg-type]
    except Exception:
        made = _FromFunction(str(own))
    vars(made).pop("__notes__", None)
    vars(made)["_text"] = f'the Python function "{name}" raised an exception:\n{trace.rstrip()}'
    return made


def _prepare(raised: Exception) -> tuple[Exception, str]:
    """The exception to raise, and the text of its traceback from the first frame that is not ours."""
    frames = raised.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__", "").startswith("nohassle."):
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(raised), raised, frames))
    if not isinstance(raised, StopIteration):
        return raised, trace
    # As it is, it would pass for the end of the rows.
    replacement = RuntimeError("a function raised StopIteration")
    replacement.__cause__ = raised
    return replacement, trace


def keep(raised: Exception, function: Function) -> bytes:
    """For an action of this process."""
    raised, trace = _prepare(raised)
    ticket = _KEPT + b"%d" % next(_tickets)
    _kept[ticket] = _as_python_exception(raised, function.name, trace) if function.spark_errors else raised
    for old in list(_kept)[:-_MOST_KEPT]:
        _kept.pop(old, None)
    return ticket


def pack(raised: Exception, function: Function | None = None, dumps: Callable[[object], bytes] | None = None) -> bytes:
    """For an action of another process. It holds several forms, each less exact and more likely to load."""
    import pickle

    from nohassle import pickling

    raised, trace = _prepare(raised)
    message = "".join(traceback.format_exception_only(type(raised), raised)[:1]).partition(": ")[2].rstrip("\n")
    forms: list[object] = [raised, (type(raised), raised.args, vars(raised))]
    forms += [(kind, (message,), {}) for kind in type(raised).__mro__ if issubclass(kind, Exception)]
    pickles = []
    for form in forms:
        with contextlib.suppress(Exception):
            pickles.append((dumps or pickling.dumps)(form))
            if form is raised and str(pickle.loads(pickles[-1])) != str(raised):
                pickles.pop()  # Its constructor changes what it is given.
    notes = [str(note) for note in getattr(raised, "__notes__", ())]
    udf_name = function.name if function and function.spark_errors else None
    return _PICKLED + pickle.dumps((pickles, notes, trace, udf_name))


def _first_to_load(pickles: list[bytes]) -> Exception:
    import pickle

    for pickled in pickles:
        with contextlib.suppress(Exception):
            form = pickle.loads(pickled)
            return form if isinstance(form, Exception) else _bare(*form)
    return PythonException("a function raised an exception")


def restore(detail: bytes) -> Exception:
    """The exception that `keep` or `pack` was given."""
    if detail.startswith(_KEPT):
        return _kept.pop(detail, None) or error("PYTHON_FUNCTION_FAILED", "a function raised an exception")
    import pickle

    pickles, notes, trace, udf_name = pickle.loads(detail[len(_PICKLED) :])
    raised = _first_to_load(pickles)
    if udf_name is not None:
        return _as_python_exception(raised, udf_name, trace)
    vars(raised)["__notes__"] = notes
    object.__setattr__(raised, "__cause__", PythonException(f"on a worker:\n{trace.rstrip()}"))
    return raised
