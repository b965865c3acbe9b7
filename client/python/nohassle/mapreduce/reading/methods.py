"""Methods of built-in types, and the module `re`, whose functions are the methods of a pattern."""

from __future__ import annotations

import re

from nohassle.mapreduce.reading import conversions, formats, operators, signatures
from nohassle.mapreduce.reading.conversions import is_known, known, term
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import NONE, Iterable, Known, List, Many, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from nohassle.mapreduce.reading.paths import Path
    from nohassle.mapreduce.reading.signatures import Signature

_SIGNATURES: dict[str, Signature] = {
    **dict.fromkeys(("split", "rsplit"), {"sep": None, "maxsplit": -1}),
    **dict.fromkeys(("encode", "decode"), {"encoding": "utf-8", "errors": "strict"}),
    "splitlines": {"keepends": False},
    "expandtabs": {"tabsize": 8},
    "groups": {"default": None},
}
_PATTERN_SIGNATURES: dict[str, Signature] = {
    **dict.fromkeys(("match", "fullmatch", "search", "findall", "finditer"), {"string": ...}),
    "split": {"string": ..., "maxsplit": 0},
    "sub": {"repl": ..., "string": ..., "count": 0},
}
_CODE_POINTS = range(0x110000)
_CHANGES = {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "add", "update", "setdefault"}


def _call_pattern(path: Path, pattern: re.Pattern[str], name: str, arguments: Sequence[Value]) -> Value:
    operands = [term(path, value) for value in (Known(pattern.pattern), Known(pattern.flags), *arguments)]
    result = path.evaluate(f"re.{name}", *operands)
    if name != "finditer":
        return result
    return conversions.new_iterator(path, "an iterator", lambda later: (Many(later.evaluate("items", result)),))


def _compile(path: Path, pattern: Value, flags: Value) -> re.Pattern[str]:
    if not is_known(pattern, str, bytes, re.Pattern) or not is_known(flags, int, re.RegexFlag):
        raise NotCompiled("it uses a regular expression that is not constant")
    try:
        return re.compile(known(path, pattern), known(path, flags) & ~re.DEBUG)
    except (re.error, ValueError, OverflowError, Warning) as problem:
        raise NotCompiled(f"its regular expression is not valid: {problem}") from None


def call_re(path: Path, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if name == "escape" and len(arguments) == 1 and is_known(arguments[0], str) and not keywords:
        return Known(re.escape(known(path, arguments[0])))
    if name != "compile" and name not in _PATTERN_SIGNATURES:
        raise NotCompiled(f"it calls re.{name}")
    signature = {"pattern": ..., **_PATTERN_SIGNATURES.get(name, {}), "flags": 0}
    source, *rest, flags = signatures.complete(f"re.{name}", signature, arguments, keywords)
    pattern = _compile(path, source, flags)
    return Known(pattern) if name == "compile" else _call_pattern(path, pattern, name, rest)


def _call_on_constant(path: Path, receiver: Value, name: str, arguments: Sequence[Value]) -> Value | None:
    if len(arguments) == 1 and name == "__contains__":
        return operators.contained(path, arguments[0], receiver)
    if len(arguments) == 1 and name == "__getitem__":
        return operators.subscript(path, receiver, arguments[0])
    if name == "get" and len(arguments) in (1, 2) and is_known(arguments[0], str, int):
        key, default = [*arguments, NONE][:2]
        if operators.has_plain_keys(path, receiver):
            return operators.subscript(path, receiver, key) if known(path, key) in known(path, receiver) else default
    return None


def _translate(path: Path, receiver: Value, table: dict[object, object]) -> Value:
    """The engine takes the characters and their replacements, with those to delete last."""
    kept, deleted = {}, []
    for code, new in table.items():
        new = chr(new) if type(new) is int and new in _CODE_POINTS else new
        if (
            type(code) is not int
            or code not in _CODE_POINTS
            or not (new is None or (type(new) is str and len(new) < 2))
        ):
            raise NotCompiled("it translates by a table that is not of single characters")
        if new:
            kept[chr(code)] = new
        else:
            deleted.append(chr(code))
    texts = Known("".join([*kept, *deleted])), Known("".join(kept.values()))
    return path.evaluate("translate", *(term(path, value) for value in (receiver, *texts)))


def make_table(path: Path, arguments: Sequence[Value]) -> Value:
    if not all(is_known(argument, str) for argument in arguments):
        raise NotCompiled("it makes a table of characters that are not constant")
    try:
        return Known(str.maketrans(*(known(path, argument) for argument in arguments)))
    except (TypeError, ValueError) as problem:
        raise NotCompiled(f"its table of characters is not valid: {problem}") from None


def call(path: Path, receiver: Value, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if is_known(receiver, re.Pattern) and name in _PATTERN_SIGNATURES:
        arguments = signatures.complete(name, _PATTERN_SIGNATURES[name], arguments, keywords)
        return _call_pattern(path, known(path, receiver), name, arguments)
    if is_known(receiver, str) and name == "format":
        return formats.braces(path, known(path, receiver), arguments, keywords)
    if name == "translate" and len(arguments) == 1 and is_known(arguments[0], dict) and not keywords:
        return _translate(path, receiver, known(path, arguments[0]))
    if name in _CHANGES:
        if not isinstance(receiver, List) or name not in ("append", "extend") or len(arguments) != 1 or keywords:
            raise NotCompiled(f"it changes a container with {name}")
        conversions.extend(
            path, receiver, tuple(arguments) if name == "append" else conversions.parts(path, *arguments)
        )
        return NONE
    arguments = signatures.positional(name, _SIGNATURES.get(name, {}), arguments, keywords)
    if isinstance(receiver, Known) and (result := _call_on_constant(path, receiver, name, arguments)):
        return result
    operands = [
        conversions.items(path, argument) if name == "join" and isinstance(argument, Iterable) else term(path, argument)
        for argument in arguments
    ]
    return path.evaluate(f"method.{name}", conversions.table(path, receiver), *operands)


def call_unbound(path: Path, kind: type, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """As in `str.split(x)`, which unlike `x.split()` is not for bytes."""
    receiver, *rest = arguments
    if not is_known(receiver, kind):
        if kind not in (str, bytes, list, tuple):
            raise NotCompiled(f"it calls {kind.__name__}.{name}")
        receiver = path.evaluate(f"only_{kind.__name__}", term(path, receiver))
    return call(path, receiver, name, rest, keywords)
