"""Calls. A callee is told by what it is and never by the name it goes under, which may be shadowed or patched."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from functools import partial
from operator import attrgetter, itemgetter, methodcaller
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType

from nohassle.mapreduce.reading import frames, library, methods, objects, operators
from nohassle.mapreduce.reading.conversions import is_known, term
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Attribute, Bound, Function, Known, Tuple, Value, class_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from nohassle.mapreduce.reading.paths import Path

_MADE_BY_A_CLASS_STATEMENT = 1 << 9


def _wrapped(constants: Mapping[str, object]) -> dict[str, Value]:
    return {name: Known(value) for name, value in constants.items()}


def _call_getter(path: Path, getter: Any, subject: Value) -> Value:
    maker, settings = getter.__reduce__()
    if type(getter) is methodcaller:
        # With keywords, the maker is a partial that holds them and the name.
        name, *arguments = settings if maker is methodcaller else maker.args + settings
        method = objects.attribute(path, subject, name, is_called=True)
        return call(path, method, [*map(Known, arguments)], {} if maker is methodcaller else _wrapped(maker.keywords))
    found = []
    for setting in settings:
        value = operators.subscript(path, subject, Known(setting)) if type(getter) is itemgetter else subject
        for name in setting.split(".") if type(getter) is attrgetter else ():
            value = objects.attribute(path, value, name)
        found.append(value)
    return found[0] if len(found) == 1 else Tuple(found)


def _call_built_in(path: Path, real: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    owner, name = real.__self__, real.__name__
    if real is str.maketrans and not keywords:
        return methods.make_table(path, arguments)
    for module in ("builtins", "math", "_operator"):
        if owner is not None and owner is sys.modules.get(module):
            return library.call(path, module, name, arguments, keywords)
    if is_known(Known(owner), *objects.BUILT_IN) and owner is not None:
        return methods.call(path, Known(owner), name, arguments, keywords)
    raise NotCompiled(f"it calls {real.__module__}.{name}" if type(real.__module__) is str else f"it calls {name}")


def _call_class(path: Path, real: type, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if real.__module__ == "builtins" and not real.__flags__ & _MADE_BY_A_CLASS_STATEMENT:
        return library.call(path, "builtins", real.__name__, arguments, keywords)
    if (maker := objects.named_tuple_maker(real)) is not None:
        fields = frames.bind(objects.function(path, maker), [Known(real), *arguments], keywords)
        parts = [part for name, value in list(fields.items())[1:] for part in (Known(name), value)]
        return path.graph.call("named_tuple", *(term(path, part) for part in parts))
    constants = [
        argument.value for argument in arguments if isinstance(argument, Known) and is_known(argument, int, str)
    ]
    if real in (itemgetter, attrgetter, methodcaller) and len(constants) == len(arguments) and not keywords:
        with suppress(TypeError):
            return Known(real(*constants))
    raise NotCompiled(f"it calls {real.__name__}")


def _call_known(path: Path, callee: Known, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    real, kind = callee.value, type(callee.value)
    if kind is FunctionType:
        if real.__globals__ is vars(re):
            return methods.call_re(path, real.__code__.co_name, arguments, keywords)
        return frames.call(path, callee, arguments, keywords)
    if issubclass(kind, BuiltinFunctionType):
        return _call_built_in(path, real, arguments, keywords)
    if kind is type:
        return _call_class(path, real, arguments, keywords)
    if kind is MethodDescriptorType and arguments:
        return methods.call_unbound(path, real.__objclass__, real.__name__, arguments, keywords)
    if kind is MethodType:
        return call(path, Known(real.__func__), [Known(real.__self__), *arguments], keywords)
    if kind is partial:
        return call(
            path, Known(real.func), [*map(Known, real.args), *arguments], {**_wrapped(real.keywords), **keywords}
        )
    if is_known(callee, itemgetter, attrgetter, methodcaller) and len(arguments) == 1 and not keywords:
        return _call_getter(path, real, arguments[0])
    if type(method := objects.class_attribute(kind, "__call__")) is FunctionType and not issubclass(kind, type):
        return call(path, Known(method), [callee, *arguments], keywords)
    raise NotCompiled(f"it calls {class_name(real) if issubclass(kind, type) else callee.what}")


def call(path: Path, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    callee, arguments = path.resolve(callee), [path.resolve(argument) for argument in arguments]
    if isinstance(callee, Known):
        return _call_known(path, callee, arguments, keywords)
    if isinstance(callee, Function):
        return frames.call(path, callee, arguments, keywords)
    if isinstance(callee, Bound):
        return call(path, callee.function, [callee.receiver, *arguments], keywords)
    if isinstance(callee, Attribute):
        return methods.call(path, callee.receiver, callee.name, arguments, keywords)
    raise NotCompiled("it calls something that depends on its data")
