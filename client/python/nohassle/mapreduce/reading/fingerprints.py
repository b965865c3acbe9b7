"""A digest of a value that changes whenever its behaviour can, and is the same in every process.

Each object is described by a tuple of the objects that make it what it is, and its digest is that of theirs.
"""

from __future__ import annotations

import copyreg
import dis
import functools
import io
import os
import pickle
import sys
import types
import weakref
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec, resolve_name
from itertools import chain, takewhile

from nohassle.mapreduce.reading import origins
from nohassle.mapreduce.reading.nodes import SCALARS
from nohassle.mapreduce.reading.refusal import NoFingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    Description = tuple[object, ...]

_SCALARS = frozenset([*SCALARS, date, datetime, timedelta, Decimal])
_PLAIN = _SCALARS | {tuple, list, dict}
_FIXED_ZONES = {type(None), timezone}
_CHUNK_ITEMS = 4096
_MOST_PLAIN_LEVELS, _MOST_PLAIN_PARTS = 8, 1 << 20
# What a class holds that says where it was written, or that Python fills in as it runs.
_INCIDENTAL = {"__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "__slotnames__", "_abc_impl"}
_READS_ANY_GLOBAL = {"globals", "eval", "exec"}


def _is_plain(level: Sequence[Any]) -> bool:
    """Whether the items are scalars, or tuples, lists and dicts of them. It looks at a whole level at a time."""
    for _ in range(_MOST_PLAIN_LEVELS):
        kinds = set(map(type, level))
        if datetime in kinds and not {type(item.tzinfo) for item in level if type(item) is datetime} <= _FIXED_ZONES:
            return False
        if kinds <= _SCALARS or not kinds <= _PLAIN:
            return kinds <= _SCALARS
        if kinds & _SCALARS:
            level = [item for item in level if type(item) not in _SCALARS]
        if sum(map(len, level)) > _MOST_PLAIN_PARTS:
            return False
        values = [item.values() for item in level if type(item) is dict] if dict in kinds else []
        level = list(chain.from_iterable(chain(level, values)))
    return False


def _encode(plain: object) -> bytes:
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=4)
    pickler.fast = True  # Otherwise the bytes would show which equal objects are one.
    pickler.dump(plain)
    return stream.getvalue()


def _code(code: types.CodeType) -> Description:
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return (code.co_code, code.co_exceptiontable, code.co_consts, counts, names)


def _variables(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith("__") or name == "__getattr__"}


def _imported(name: str, members: Sequence[str] | None) -> object:
    """A library need not be loaded to be named, but the user's module has to be, to be looked into."""
    package = name.partition(".")[0]
    if package not in sys.modules:
        spec = find_spec(package)
        found = spec and origins.library(package, spec.origin)
    else:
        spec, found = None, origins.library_of(vars(sys.modules[package]))
    if found or (spec is None and package not in sys.modules):
        return found
    __import__(name, fromlist=members or ())
    return import_module(name if members else package)


def _imported_by_call(following: Sequence[dis.Instruction]) -> object:
    """By import_module or __import__, whose arguments come next."""
    name, call, *_ = (step for step in following if step.opname != "PUSH_NULL")
    if name.opname != "LOAD_CONST" or call.opname not in ("PRECALL", "CALL"):
        raise NoFingerprint("it imports a module that only a run can name")
    return _imported(name.argval, None)


def _global(function: Any, name: str, following: Sequence[dis.Instruction]) -> object:
    """What a function reads by this name. Of a module, that is only the attribute that comes next."""
    if name not in function.__globals__ and name in _READS_ANY_GLOBAL:
        return _variables(function.__globals__)
    value = function.__globals__.get(name, function.__builtins__.get(name))
    for step in takewhile(lambda step: step.opname in ("LOAD_ATTR", "LOAD_METHOD"), following):
        if type(value) is not types.ModuleType or step.argval not in vars(value):
            break
        value, following = vars(value)[step.argval], following[1:]
    return _imported_by_call(following) if value is import_module or value is __import__ else value


def _reads(function: types.FunctionType, code: types.CodeType) -> Iterator[object]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield _global(function, step.argval, steps[index + 1 : index + 8])
        elif step.opname == "IMPORT_NAME":
            level, members = steps[index - 2].argval, steps[index - 1].argval
            yield _imported(resolve_name("." * level + step.argval, function.__globals__.get("__package__")), members)
        elif isinstance(step.argval, types.CodeType):
            yield from _reads(function, step.argval)


def _function(function: types.FunctionType) -> Description:
    if function is os.getenv:
        return (os.environ,)
    if library := origins.library_of(function.__globals__):
        # A decorator's result is the library's code around the user's.
        inner = (function.__closure__, function.__defaults__, vars(function)) if function.__closure__ else ()
        return (library, function.__code__.co_qualname, function.__code__, inner)
    settings = (function.__defaults__, function.__kwdefaults__, function.__closure__, vars(function))
    return (function.__name__, function.__code__, settings, tuple(_reads(function, function.__code__)))


def _class(kind: type) -> Description:
    found: object = sys.modules.get(kind.__module__)
    library = origins.library_of(vars(found)) if found else None
    for name in kind.__qualname__.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    # A class that a library has made for the user, such as by make_dataclass, may claim to be the library's.
    is_immutable = kind.__flags__ & 1 << 8
    if is_immutable or (library and found is kind):
        return (library, kind.__qualname__)
    members = {name: member for name, member in vars(kind).items() if name not in _INCIDENTAL}
    return (kind.__qualname__, type(kind), kind.__bases__, members)


def _module(module: types.ModuleType) -> Description:
    namespace = vars(module)
    file = namespace.get("__file__")
    if library := origins.library_of(namespace):
        return library
    if isinstance(file, str) and file.endswith(".so"):
        with open(file, "rb") as stream:
            return (module.__name__, stream.read())
    return (module.__name__, _variables(namespace))


def _cell(cell: types.CellType) -> Description:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _is_output(value: object) -> bool:
    """Whether it is only ever written to, so that its state has no bearing on a result."""
    logging = sys.modules.get("logging")
    if logging and issubclass(type(value), (logging.Logger, logging.Handler, logging.LoggerAdapter)):
        return True
    return value is sys.stdout or value is sys.stderr or value is sys.__stdout__ or value is sys.__stderr__


def _instance(value: Any) -> Description:
    """What pickling would save. A class of the user's may leave out attributes that matter, so those are added."""
    kind = type(value)
    reduced = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return (kind, reduced, getattr(value, "__dict__", None))
    maker, arguments, state, members, pairs = (*reduced, None, None, None)[:5]
    module = sys.modules.get(kind.__module__)
    is_users = module is None or not origins.library_of(vars(module))
    hidden = object.__getstate__(value) if is_users else None
    return (kind, maker, arguments, state, list(members or ()), list(pairs or ()), hidden)


# The first class that fits describes a value.
_DESCRIBERS: list[tuple[Any, Callable[[Any], Description]]] = [
    (types.FunctionType, _function),
    (types.CodeType, _code),
    (type, _class),
    (types.ModuleType, _module),
    (types.CellType, _cell),
    (types.MethodType, lambda method: (method.__func__, method.__self__)),
    (types.BuiltinFunctionType | types.MethodWrapperType, lambda built_in: (built_in.__name__, built_in.__self__)),
    (
        types.MemberDescriptorType
        | types.GetSetDescriptorType
        | types.MethodDescriptorType
        | types.WrapperDescriptorType
        | types.ClassMethodDescriptorType,
        lambda descriptor: (descriptor.__name__, descriptor.__objclass__),
    ),
    (staticmethod | classmethod, lambda wrapper: (type(wrapper), wrapper.__func__)),
    (property, lambda accessors: (type(accessors), accessors.fget, accessors.fset, accessors.fdel)),
    (functools.cached_property, lambda accessor: (accessor.func,)),
    (types.MappingProxyType, lambda proxy: (dict(proxy),)),
    (type({}.keys()) | type({}.values()) | type({}.items()), lambda view: (list(view),)),
    (weakref.ref, lambda reference: (reference(),)),
    (object, _instance),
]


class _Digests:
    def __init__(self) -> None:
        # By id, with the object, which is kept alive so that no other takes its id.
        self._seen: dict[int, tuple[object, bytes]] = {}
        self._describers: dict[type, Callable[[Any], Description]] = {}
        self._depth = 0

    def of(self, value: Any) -> bytes:
        if type(value) in SCALARS:
            return _encode(value)
        if _is_output(value):
            return b"output;"
        if id(value) not in self._seen:
            self._depth += 1
            self._seen[id(value)] = (value, b"cycle to %d;" % self._depth)
            self._seen[id(value)] = (value, b"#" + sha256(type(value).__name__.encode() + self._body(value)).digest())
            self._depth -= 1
        return self._seen[id(value)][1]

    def _body(self, value: Any) -> bytes:
        kind = type(value)
        if kind is list or kind is tuple:
            return self._sequence(value)
        if kind is dict:
            return self._sequence(list(value)) + self._sequence(list(value.values()))
        if issubclass(kind, set | frozenset):
            return self._sequence([kind, getattr(value, "__dict__", None), sorted(map(self.of, value))])
        if kind not in self._describers:
            self._describers[kind] = next(describe for fits, describe in _DESCRIBERS if issubclass(kind, fits))
        try:
            description = self._describers[kind](value)
        except RecursionError:
            raise
        except Exception as problem:
            raise NoFingerprint(f"the state of a {kind.__name__} cannot be seen: {problem}") from problem
        return b"".join(map(self.of, description))

    def _sequence(self, items: Sequence[object]) -> bytes:
        digest = sha256()
        for start in range(0, len(items), _CHUNK_ITEMS):
            chunk = items[start : start + _CHUNK_ITEMS]
            is_plain = _is_plain(chunk)
            digest.update(_encode(chunk) if is_plain else b"".join(map(self.of, chunk)))
        return digest.digest()


class Series(_Digests):
    """Fingerprints many values, and looks into each of their classes only once."""

    def fingerprint(self, value: object) -> bytes:
        try:
            return sha256(self.of((sys.implementation.cache_tag, value))).digest()
        except RecursionError:
            raise NoFingerprint("its objects are nested too deeply") from None
        finally:
            self._seen = {key: seen for key, seen in self._seen.items() if isinstance(seen[0], type)}


def fingerprint(value: object) -> bytes:
    """32 bytes. Raises NoFingerprint. What a function reads from files, the network or the clock is not covered."""
    return Series().fingerprint(value)
