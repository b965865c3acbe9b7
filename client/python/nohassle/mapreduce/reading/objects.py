"""Looks into the objects that a function captures, as CPython would, but without running any of the user's code."""

from __future__ import annotations

import re
import sys
from collections import namedtuple
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
    SimpleNamespace,
)

from nohassle.mapreduce.reading import conversions
from nohassle.mapreduce.reading.conversions import is_known
from nohassle.mapreduce.reading.nodes import SCALARS
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Attribute, Bound, Function, Known, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nohassle.mapreduce.reading.paths import Path

MISSING: Any = object()
_FIELD_OF_NAMED_TUPLE = type(vars(namedtuple("Sample", "field"))["field"])
_PLAIN_LOOKUPS = [vars(kind).get("__getattribute__") for kind in (object, tuple, SimpleNamespace)]
_HOOKS = ("__init__", "__getattribute__", "__bool__", "__len__", "__getitem__", "__iter__", "__del__")
BUILT_IN = (*SCALARS, tuple, list, dict, set, frozenset, re.Pattern)


def _captured(path: Path, value: object, is_fixed: bool = False) -> Known:
    found = Known(value)
    path.reader.captures |= not is_fixed and not is_known(found, FunctionType, BuiltinFunctionType, ModuleType, type)
    return found


def global_variable(path: Path, function: Function, name: str) -> Value:
    for scope in function.scopes:
        if type(scope) is not dict:
            raise NotCompiled("its globals are not a plain dict")
        if name in scope:
            return _captured(path, scope[name])
    raise NotCompiled(f"it uses {name}, which is not defined")


def cell_contents(path: Path, cell: CellType, name: str) -> Value:
    try:
        return _captured(path, cell.cell_contents)
    except ValueError:
        raise NotCompiled(f"it uses {name}, which has no value yet") from None


def imported(name: str, level: int, names: object) -> Value:
    """An import inside a function, of a module that is loaded already and so runs no code."""
    if level or "." in name or type(sys.modules.get(name)) is not ModuleType:
        raise NotCompiled(f"it imports {name}")
    return Known(sys.modules[name])


def function(path: Path, real: Any) -> Function:
    made = Function(real.__code__, (real.__globals__, real.__builtins__))
    made.defaults = [Known(default) for default in real.__defaults__ or ()]
    made.keyword_defaults = {name: Known(default) for name, default in (real.__kwdefaults__ or {}).items()}
    made.cells = [Known(cell) for cell in real.__closure__ or ()]
    return made


def fixed_arity(callee: Value) -> int | None:
    """How many arguments a Python function needs, unless it has *args. With more, CPython gets to call it."""
    if isinstance(callee, Function):
        code, defaults = callee.code, len(callee.defaults)
    elif isinstance(callee, Known) and is_known(callee, FunctionType):
        code, defaults = callee.value.__code__, len(callee.value.__defaults__ or ())
    else:
        return None
    return None if code.co_flags & 0x04 else code.co_argcount - defaults


def named_tuple_maker(kind: type) -> Any:
    """Its `__new__`, if the class is a named tuple that behaves as `namedtuple` made it."""
    members = vars(kind)
    new = members.get("__new__")
    maker = new.__func__ if type(new) is staticmethod else None
    if kind.__bases__ != (tuple,) or type(maker) is not FunctionType or any(hook in members for hook in _HOOKS):
        return None
    fields = [members.get(name) for name in maker.__code__.co_varnames[1:]]
    is_intact = all(type(f) is _FIELD_OF_NAMED_TUPLE and f.__reduce__()[1][0] == i for i, f in enumerate(fields))
    return maker if is_intact and maker.__globals__.get("_tuple_new") is tuple.__new__ else None


def class_attribute(kind: type, name: str) -> Any:
    for base in type.__dict__["__mro__"].__get__(kind):
        if name in (members := type.__dict__["__dict__"].__get__(base)):
            return members[name]
    return MISSING


def _own_attribute(owner: object, name: str) -> Any:
    getter = class_attribute(type(owner), "__dict__")
    if not is_known(Known(getter), GetSetDescriptorType, MemberDescriptorType):
        return MISSING
    return dict.get(getter.__get__(owner), name, MISSING)


def _member(path: Path, member: Any, instance: Known | None, kind: type) -> Value | None:
    """What an attribute of a class gives, when it is reached through the instance or else through the class."""
    found = Known(member)
    if is_known(found, staticmethod):
        return Known(member.__func__)
    if is_known(found, classmethod) and type(member.__func__) is FunctionType:
        return Bound(Known(member.__func__), Known(kind))
    if is_known(found, FunctionType):
        return Bound(found, instance) if instance else found
    if instance is None and is_known(found, MethodDescriptorType):
        return found
    if instance and is_known(found, property) and member.fget is not None:
        return path.call(Known(member.fget), instance)
    if instance and is_known(found, MemberDescriptorType, _FIELD_OF_NAMED_TUPLE):
        try:
            return _captured(path, member.__get__(instance.value))
        except AttributeError:
            return None
    is_plain = member is not MISSING and class_attribute(type(member), "__get__") is MISSING
    return _captured(path, member) if is_plain else None


def _known_attribute(path: Path, owner: Known, name: str) -> Value | None:
    real, kind = owner.value, type(owner.value)
    if kind is ModuleType:
        is_fixed = any(real is sys.modules.get(library) for library in ("math", "re", "string"))
        return _captured(path, vars(real)[name], is_fixed) if name in vars(real) else None
    if kind is type:
        return None if name in vars(type) else _member(path, class_attribute(real, name), None, real)
    if not any(class_attribute(kind, "__getattribute__") is lookup for lookup in _PLAIN_LOOKUPS):
        return None
    member = class_attribute(kind, name)
    overrides = any(class_attribute(type(member), hook) is not MISSING for hook in ("__set__", "__delete__"))
    if not overrides and (own := _own_attribute(real, name)) is not MISSING:
        return _captured(path, own)
    return _member(path, member, owner, kind)


def attribute(path: Path, owner: Value, name: str, is_called: bool = False) -> Value:
    owner = path.resolve(owner)
    if isinstance(owner, Known) and not is_known(owner, *BUILT_IN):
        found = _known_attribute(path, owner, name)
        if found is None:
            raise NotCompiled(f"it uses the attribute {name} of {owner.what}")
        return found
    if is_called or (
        isinstance(owner, Known) and type(class_attribute(type(owner.value), name)) is MethodDescriptorType
    ):
        return Attribute(owner, name)
    return path.evaluate("attribute", conversions.term(path, owner), path.graph.literal(name))
