"""Python's operators. On constants they are computed now, since a pattern, a format or a branch may depend on them."""

from __future__ import annotations

import operator
from re import RegexFlag

from nohassle.mapreduce.reading import conversions, formats
from nohassle.mapreduce.reading.conversions import is_known, known, term
from nohassle.mapreduce.reading.nodes import SCALARS, Node
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Iterable, Known, List, Slice, Tuple, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nohassle.mapreduce.reading.paths import Path

# Each symbol's name in the module `operator`, which but for those in _RENAMED is also its name in a term.
NAMES = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow"},
    **{"&": "and_", "|": "or_", "^": "xor", "<<": "lshift", ">>": "rshift"},
    **{"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"},
}
_RENAMED = {"and_": "bitand", "or_": "bitor", "xor": "bitxor"}
_LONGEST_FOLDED = 4096
_SCALAR_IDS = set(map(id, SCALARS))


def _is_cheap(name: str, constants: list[Any]) -> bool:
    """Whether the result is sure to be small."""
    sizes = [len(c) if type(c) in (str, bytes) else c.bit_length() if type(c) is int else 1 for c in constants]
    if name in ("pow", "lshift") or (name in ("mul", "mod") and {str, bytes} & set(map(type, constants))):
        counts = [abs(c) for c in constants if type(c) is int]
        return name != "mod" and max(counts, default=0) <= 100 and max(sizes) <= 64
    return max(sizes) <= _LONGEST_FOLDED


def apply(path: Path, name: str, *operands: Value) -> Value:
    if all(is_known(operand, *SCALARS, RegexFlag) for operand in operands):
        constants = [known(path, operand) for operand in operands]
        if _is_cheap(name, constants):
            try:
                return Known(getattr(operator, name)(*constants))
            except (ArithmeticError, TypeError, ValueError):
                raise path.fail() from None
    if name == "mod" and is_known(operands[0], str):
        return formats.percent(path, known(path, operands[0]), operands[1])
    if name == "add" and isinstance(operands[0], Tuple) and isinstance(operands[1], Tuple):
        return Tuple(operands[0].items + operands[1].items)
    if name == "mul" and isinstance(operands[0], Tuple) and is_known(operands[1], int):
        times = known(path, operands[1])
        if 0 <= times * len(operands[0].items) <= _LONGEST_FOLDED:
            return Tuple(operands[0].items * times)
    return path.evaluate(_RENAMED.get(name, name), *(term(path, operand) for operand in operands))


def binary(path: Path, symbol: str, *operands: Value) -> Value:
    left, right = map(path.resolve, operands)
    if symbol in NAMES:
        return apply(path, NAMES[symbol], left, right)
    if symbol[:-1] not in NAMES:
        raise NotCompiled(f"it uses the operator {symbol}")
    if symbol == "+=" and isinstance(left, List):
        conversions.extend(path, left, conversions.parts(path, right))
        return left
    # These two change a list in place, for all who hold it, so the binder has to know them apart.
    may_be_list = not (isinstance(left, Tuple) or is_known(left, *SCALARS, tuple))
    if may_be_list and (symbol == "*=" or (symbol == "+=" and not is_known(right, *SCALARS))):
        return path.evaluate(f"i{NAMES[symbol[:-1]]}", term(path, left), term(path, right))
    return apply(path, NAMES[symbol[:-1]], left, right)


def identical(path: Path, left: Value, right: Value) -> Node:
    if isinstance(left, Known) and isinstance(right, Known) and not is_known(left, int, float, str, bytes, tuple):
        return path.graph.literal(left.value is right.value)
    for one, other in ((left, right), (right, left)):
        if is_known(other, type(None)):
            return conversions.is_none(path, one)
    raise NotCompiled("it uses `is` with something other than None")


def contained(path: Path, item: Value, container: Value) -> Node:
    is_lazy = isinstance(container, Iterable) or is_known(container, range)
    return path.evaluate("in", term(path, item), (conversions.items if is_lazy else conversions.table)(path, container))


def has_plain_keys(path: Path, container: Value) -> bool:
    """Whether it is a captured dict in which a look-up runs none of the user's code."""
    return is_known(container, dict) and all(map(_SCALAR_IDS.__contains__, map(id, map(type, known(path, container)))))


def _constant_index(path: Path, index: Value) -> Any:
    if isinstance(index, Slice) and all(is_known(bound, int, type(None)) for bound in index.bounds):
        return slice(*(known(path, bound) for bound in index.bounds))
    return known(path, index) if is_known(index, int, str) else None


def subscript(path: Path, *operands: Value) -> Value:
    container, index = map(path.resolve, operands)
    if (position := _constant_index(path, index)) is not None:
        try:
            if isinstance(container, Tuple):
                found = container.items[position]
                return Tuple(found) if type(position) is slice else found  # type: ignore[arg-type,unused-ignore]
            if is_known(container, tuple, list, str, bytes) or has_plain_keys(path, container):
                return Known(known(path, container)[position])
        except (LookupError, TypeError, ValueError):
            raise path.fail() from None
    if isinstance(index, Slice):
        return path.evaluate("slice", term(path, container), *(term(path, bound) for bound in index.bounds))
    if type(position) is str and conversions.is_record(container):
        container = term(path, container)
    return path.evaluate("getitem", conversions.table(path, container), term(path, index))


def tuple_of(path: Path, iterable: Value) -> Value:
    if isinstance(iterable, Node):
        return path.evaluate("tuple_of", iterable)
    found = conversions.parts(path, iterable)
    singles = conversions.written_out(found)
    return path.evaluate("tuple_of", conversions.joined(path, found)) if singles is None else Tuple(singles)
