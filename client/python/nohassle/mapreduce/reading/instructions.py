"""A code object's instructions, with the differences of spelling between CPython 3.11, 3.12 and 3.13 removed."""

from __future__ import annotations

import dis
import sys
from functools import lru_cache

from nohassle.mapreduce.reading.refusal import NotCompiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# A later version may give a known name another meaning.
_NEWEST = (3, 13)
_IGNORED = {"NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "END_FOR", "END_SEND", "GET_YIELD_FROM_ITER"}
_SYNONYMS = {
    "LOAD_FAST_CHECK": "LOAD_FAST",
    "LOAD_CLOSURE": "LOAD_FAST",
    "JUMP_FORWARD": "JUMP",
    "JUMP_BACKWARD": "JUMP",
    "JUMP_BACKWARD_NO_INTERRUPT": "JUMP",
    "INTRINSIC_UNARY_POSITIVE": "UNARY_POSITIVE",
    "INTRINSIC_LIST_TO_TUPLE": "LIST_TO_TUPLE",
}
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}


class Instruction:
    """`value` is the constant, name or operator that `number` stands for. For a jump, `number` is an index."""

    def __init__(self, name: str, number: int = 0, value: Any = None) -> None:
        self.name, self.number, self.value = name, number, value
        self.handler: tuple[int, int] | None = None  # In a `try`: its handler's index, and the depth of stack there.


def _translate(raw: dis.Instruction) -> list[Instruction]:
    name, number = raw.opname, raw.arg or 0
    if name in _IGNORED:
        return []
    if name in _PAIRS:
        return [Instruction(_PAIRS[name][0], number >> 4), Instruction(_PAIRS[name][1], number & 15)]
    if name == "RETURN_CONST":
        return [Instruction("LOAD_CONST", number, raw.argval), Instruction("RETURN_VALUE")]
    if name == "LOAD_GLOBAL" and number & 1:
        return [Instruction("PUSH_NULL"), Instruction(name, number, raw.argval)]
    if name == "LOAD_ATTR" and number & 1 and sys.version_info >= (3, 12):
        name = "LOAD_METHOD"
    elif name == "CALL_INTRINSIC_1":
        name = raw.argrepr
    elif name.startswith("POP_JUMP_"):
        name = name.replace("FORWARD_", "").replace("BACKWARD_", "")
    return [Instruction(_SYNONYMS.get(name, name), number, raw.argrepr if name == "BINARY_OP" else raw.argval)]


def _note_handlers(code: CodeType, decoded: list[Instruction], indexes: dict[int, int]) -> None:
    """Only those that an `except` or `finally` of the source stands for, and not CPython's own for cleaning up."""
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined,unused-ignore]
        if not entry.lasti and decoded[indexes[entry.target]].name == "PUSH_EXC_INFO":
            for instruction in decoded[indexes[entry.start] : indexes.get(entry.end)]:
                instruction.handler = indexes[entry.target], entry.depth


@lru_cache(maxsize=256)
def _decode(code: CodeType, identity: int) -> list[Instruction]:
    decoded: list[Instruction] = []
    indexes, jumps, previous = {}, set(), ""
    for raw in dis.get_instructions(code):
        indexes[raw.offset] = len(decoded)
        # From 3.13 on, the iterator of a finished loop is dropped by an instruction that never runs.
        if previous != "END_FOR" or sys.version_info < (3, 13):
            decoded += _translate(raw)
        if raw.opcode in dis.hasjrel:
            jumps.add(decoded[-1])
        previous = raw.opname
    for jump in jumps:
        jump.number = indexes[jump.value]
    _note_handlers(code, decoded, indexes)
    # What leads straight to a raise, such as the making of its message, need not compile: CPython will do it.
    for index in reversed(range(len(decoded) - 1)):
        goes_on = decoded[index] not in jumps and decoded[index].name not in (
            "RETURN_VALUE",
            "RERAISE",
            "PUSH_EXC_INFO",
        )
        if goes_on and decoded[index + 1].name == "RAISE_VARARGS":
            decoded[index] = decoded[index + 1]
    return decoded


def decode(code: CodeType) -> list[Instruction]:
    if sys.implementation.name != "cpython" or sys.version_info[:2] > _NEWEST:
        raise NotCompiled(f"functions are compiled only on CPython 3.11 to {_NEWEST[0]}.{_NEWEST[1]}")
    # Equal code objects may still hold different constants, such as two frozensets in different orders.
    return _decode(code, id(code))


def first_moved(decoded: list[Instruction]) -> int:
    """From 3.12 on, handlers are moved to the end, from where they jump back. The index at which they start."""
    moved = (index for index, instruction in enumerate(decoded) if instruction.name == "PUSH_EXC_INFO")
    return next(moved, len(decoded)) if sys.version_info >= (3, 12) else len(decoded)


def variable_names(code: CodeType) -> list[str]:
    """In the order in which instructions number them."""
    return [*code.co_varnames, *(name for name in code.co_cellvars if name not in code.co_varnames), *code.co_freevars]
