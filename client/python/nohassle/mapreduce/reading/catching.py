"""`try` statements. A path goes to the handler where an instruction is sure to raise one of a few common exceptions.

Any other exception is left uncaught. That is exact too, since CPython then runs the function again, handler and all.
"""

from __future__ import annotations

import re
from types import FunctionType

from nohassle.mapreduce.reading import conversions, objects
from nohassle.mapreduce.reading.conversions import is_known, term
from nohassle.mapreduce.reading.nodes import Node
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import NULL, Choice, Known, Slice, Symbol, Tuple, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from nohassle.mapreduce.reading.instructions import Instruction
    from nohassle.mapreduce.reading.paths import Path

    Failures = Iterator[tuple[Node, type]]

_IS_LAZY = 0x3A0  # The flags of generators and of what is async.
_DIVISIONS = ("/", "//", "%", "/=", "//=", "%=")


class Caught(Symbol):
    """An exception of which only the class is known."""

    what = "an exception"

    def __init__(self, kind: type) -> None:
        self.kind = kind


def _test(path: Path, name: str, *operands: Value) -> Node:
    return path.evaluate(f"fails.{name}", *(term(path, operand) for operand in operands))


def _of_call(path: Path) -> Failures:
    callee, argument = (path.resolve(value) for value in path.stack[-3:] if value is not NULL)
    if isinstance(callee, Known) and (callee.value is int or callee.value is float):
        yield conversions.is_none(path, argument), TypeError
        yield _test(path, callee.value.__name__, argument), ValueError


def _of_subscript(path: Path) -> Failures:
    container, index = map(path.resolve, path.stack[-2:])
    if isinstance(container, Node | Choice):
        yield conversions.is_none(path, container), TypeError
    if isinstance(container, Node) and not isinstance(index, Slice):
        yield _test(path, "getitem", container, index), IndexError
    elif is_known(container, dict) and isinstance(index, Node):
        yield path.graph.negate(path.evaluate("in", index, conversions.table(path, container))), KeyError


def _failures(path: Path, at: Instruction) -> Failures:
    """Each condition may take it that those before it are false."""
    top = path.resolve(path.stack[-1]) if path.stack else NULL
    if at.name == "CALL" and at.number == 1 and any(value is NULL for value in path.stack[-3:-1]):
        yield from _of_call(path)
    elif at.name == "BINARY_SUBSCR":
        yield from _of_subscript(path)
    elif not isinstance(top, Node | Choice):
        return
    elif at.name == "UNPACK_SEQUENCE":
        yield conversions.is_none(path, top), TypeError
        yield _test(path, "unpack", top, Known(at.number)), ValueError
    elif at.name == "BINARY_OP" and at.value in _DIVISIONS and not is_known(path.resolve(path.stack[-2]), str):
        yield _test(path, "divide", *path.stack[-2:]), ZeroDivisionError
    elif at.name in ("LOAD_ATTR", "LOAD_METHOD") and objects.class_attribute(type(None), at.value) is objects.MISSING:
        yield conversions.is_none(path, top), AttributeError


def escape(path: Path, at: Instruction, depth: int, escaped: list[Path]) -> bool:
    """Adds the paths on which the instruction raises, ready for a handler that keeps `depth` values of the stack.

    Gives whether `path` goes on, as the one on which it does not.
    """
    for condition, kind in _failures(path, at):
        decided = path.decide(condition)
        if decided is False:
            continue
        side = path.copy() if decided else path.fork(condition, True)
        side.stack[depth:] = [Caught(kind)]
        escaped.append(side)
        if decided:
            return False
        path.guards = path.fork(condition, False).guards
    return True


def calls_plain_function(path: Path, at: Instruction) -> bool:
    """Whether the next frame that is read is that of the callee, and has no handlers of its own."""
    if at.name != "CALL":
        return False
    callee = path.resolve(next(value for value in path.stack[-at.number - 2 :] if value is not NULL))
    if not isinstance(callee, Known) or not is_known(callee, FunctionType) or callee.value.__globals__ is vars(re):
        return False
    code = callee.value.__code__
    return not code.co_exceptiontable and not code.co_flags & _IS_LAZY


def sides(path: Path, result: Value) -> tuple[Node, Value | None, Value | None]:
    """Of the result of such a call: whether it raised, the exception if it can, and the value if it need not."""
    if not isinstance(result, Choice):
        return (path.graph.true, result, None) if isinstance(result, Caught) else (path.graph.false, None, result)
    path.reader.tick()
    yes, no = sides(path, result.yes), sides(path, result.no)
    if not yes[1] and not no[1]:
        return path.graph.false, None, result
    exception, value = (
        Choice(result.condition, a, b) if a and b else a or b for a, b in ((yes[1], no[1]), (yes[2], no[2]))
    )
    return path.graph.choose_test(result.condition, yes[0], no[0]), exception, value


def _classes(named: Value) -> list[object]:
    members = named.items if isinstance(named, Tuple) else [named]
    found = [member.value for member in members if isinstance(member, Known)]
    classes = list(found[0]) if is_known(named, tuple) else found
    if len(found) < len(members) or not all(type(kind) is type and issubclass(kind, BaseException) for kind in classes):
        raise NotCompiled("it catches something other than constant classes of exception")
    return classes


def matches(path: Path, exception: Value, named: Value) -> Node:
    """Whether `except named:` takes it."""
    exception = path.resolve(exception)
    if isinstance(exception, Choice):
        yes, no = matches(path, exception.yes, named), matches(path, exception.no, named)
        return path.graph.choose_test(exception.condition, yes, no)
    assert isinstance(exception, Caught)
    return path.graph.literal(any(kind in exception.kind.__mro__ for kind in _classes(path.resolve(named))))
