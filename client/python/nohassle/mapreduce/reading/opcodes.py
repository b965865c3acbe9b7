"""What each instruction that does not jump does to a path."""

from __future__ import annotations

from nohassle.mapreduce.reading import catching, conversions, formats, objects, operators
from nohassle.mapreduce.reading.conversions import known
from nohassle.mapreduce.reading.nodes import SCALARS, Node
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import NONE, NULL, Cell, Function, Known, Slice, Table, Tuple, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from nohassle.mapreduce.reading.frames import Frame
    from nohassle.mapreduce.reading.instructions import Instruction
    from nohassle.mapreduce.reading.paths import Path

    # What it gives, unless that is None, is pushed.
    Handler = Callable[[Frame, Path, Instruction], Value | None]

_REASONS = {
    ("STORE_GLOBAL", "DELETE_GLOBAL"): "it changes the global {}",
    ("STORE_ATTR", "DELETE_ATTR"): "it changes the attribute {}",
    ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"): "it changes an item of a container",
    ("MAP_ADD", "DICT_UPDATE", "DICT_MERGE"): "it builds a dict",
    ("SET_ADD",): "it builds a set",
    ("MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"): "it matches a pattern that is not a constant",
    ("BEFORE_WITH",): "it has a with statement",
    ("LOAD_BUILD_CLASS",): "it defines a class",
    ("LOAD_SUPER_ATTR",): "it calls super",
}
_CONVERSIONS = ("", "s", "r", "a")
_DEFAULTS, _KEYWORD_DEFAULTS, _ANNOTATIONS, _CLOSURE = 1, 2, 4, 8


def _cell(frame: Frame, path: Path, at: Instruction) -> Value:
    return path.store[frame.variables[at.number]][0]


def _load_cell(frame: Frame, path: Path, at: Instruction) -> Value:
    cell = _cell(frame, path, at)
    return path.read(cell) if isinstance(cell, Cell) else objects.cell_contents(path, known(path, cell), at.value)


def _store_cell(frame: Frame, path: Path, at: Instruction) -> None:
    cell = _cell(frame, path, at)
    if not isinstance(cell, Cell):
        raise NotCompiled(f"it changes the captured variable {at.value}")
    path.write(cell, path.stack.pop())


def _make_cell(frame: Frame, path: Path, at: Instruction) -> None:
    cell = Cell(at.value)
    path.write(cell, _cell(frame, path, at))
    path.write(frame.variables[at.number], cell)


def _load_and_clear(frame: Frame, path: Path, at: Instruction) -> Value:
    saved = path.peek(frame.variables[at.number])
    frame.unbind(path, frame.variables[at.number])
    return saved


def _delete(frame: Frame, path: Path, at: Instruction) -> None:
    path.read(frame.variables[at.number])
    frame.unbind(path, frame.variables[at.number])


def _discard(frame: Frame, path: Path, at: Instruction) -> None:
    path.stack.pop()


def _swap(frame: Frame, path: Path, at: Instruction) -> None:
    path.stack[-1], path.stack[-at.number] = path.stack[-at.number], path.stack[-1]


def _unpack_starred(frame: Frame, path: Path, at: Instruction) -> None:
    """`first, *rest, last = value`. Looking up the others shows that there are enough."""
    before, after = at.number & 0xFF, at.number >> 8
    whole = conversions.items(path, path.stack.pop())
    if before + after:
        operators.subscript(path, whole, Known(before + after - 1))
    places: list[Value] = [Known(index) for index in (*range(before), *range(-after, 0))]
    places.insert(before, Slice(Known(before), Known(-after or None), NONE))
    path.stack += [operators.subscript(path, whole, place) for place in reversed(places)]


def _append(frame: Frame, path: Path, at: Instruction) -> None:
    item = path.stack.pop()
    conversions.extend(path, path.stack[-at.number], (item,))


def _extend(frame: Frame, path: Path, at: Instruction) -> None:
    more = conversions.parts(path, path.stack.pop())
    conversions.extend(path, path.stack[-at.number], more)


def _yield(frame: Frame, path: Path, at: Instruction) -> Value:
    conversions.extend(path, frame.output, (path.stack.pop(),))
    return NONE


def _fill_set(frame: Frame, path: Path, at: Instruction) -> Value:
    """How CPython builds a set of constants."""
    target, constants = path.pop(2)
    if not isinstance(target, Table) or target.items or not conversions.is_known(constants, frozenset):
        raise NotCompiled("it builds a set")
    return _table(path, "set", [Known(member) for member in known(path, constants)])


def _table(path: Path, kind: str, members: Sequence[Value]) -> Table:
    made = Table(kind, members)
    keys = members[:: 2 if kind == "dict" else 1]
    constants = [known(path, key) for key in keys if conversions.is_known(key, *SCALARS)]
    if kind == "dict" and len(set(constants)) < len(keys):
        raise NotCompiled("it builds a dict")
    if len(constants) < len(keys):
        conversions.table(path, made)  # Even if it is never used, a key may prove unhashable.
    return made


def _dict_with_constant_keys(frame: Frame, path: Path, at: Instruction) -> Value:
    keys = known(path, path.stack.pop())
    pairs = zip(map(Known, keys), path.pop(at.number), strict=True)
    return _table(path, "dict", [part for pair in pairs for part in pair])


def _format(frame: Frame, path: Path, at: Instruction) -> Value:
    spec = path.stack.pop() if at.name == "FORMAT_WITH_SPEC" or at.number & 4 else Known("")
    return formats.field(path, path.stack.pop(), _CONVERSIONS[at.number & 3], spec)


def _slice(frame: Frame, path: Path, at: Instruction) -> Value:
    start, stop, step = [*path.pop(at.number or 2), NONE][:3]
    made = Slice(start, stop, step)
    return operators.subscript(path, path.stack.pop(), made) if at.name == "BINARY_SLICE" else made


def _compare(frame: Frame, path: Path, at: Instruction) -> Value:
    left, right = path.pop(2)
    result = (operators.identical if at.name == "IS_OP" else operators.contained)(path, left, right)
    return path.graph.negate(result) if at.number else result


def _name_keywords(frame: Frame, path: Path, at: Instruction) -> None:
    frame.keywords = frame.function.code.co_consts[at.number]


def _call(frame: Frame, path: Path, at: Instruction) -> Value:
    names, frame.keywords = known(path, path.stack.pop()) if at.name == "CALL_KW" else frame.keywords, ()
    keywords = dict(zip(names, path.pop(len(names)), strict=True))
    callee, *arguments = [value for value in path.pop(at.number - len(names) + 2) if value is not NULL]
    return path.reader.call(path, callee, arguments, keywords)


def _call_starred(frame: Frame, path: Path, at: Instruction) -> Value:
    if at.number & 1:
        raise NotCompiled("it calls a function with ** arguments")
    callee, packed = [value for value in path.pop(3) if value is not NULL]
    arity = objects.fixed_arity(callee)
    if isinstance(packed, Node) and arity is not None:
        return path.call(callee, *conversions.unpack(path, packed, arity))
    arguments = conversions.written_out(conversions.parts(path, packed))
    if arguments is None:
        raise NotCompiled("it calls a function with * arguments of unknown number")
    return path.call(callee, *arguments)


def _set_function_attribute(path: Path, function: Value, flag: int) -> Value:
    assert isinstance(function, Function)
    setting = path.stack.pop()
    if flag == _KEYWORD_DEFAULTS and isinstance(setting, Table):
        pairs = zip(setting.items[::2], setting.items[1::2], strict=True)
        function.keyword_defaults = {known(path, name): value for name, value in pairs}
    elif flag == _DEFAULTS:
        function.defaults = setting.items if isinstance(setting, Tuple) else [Known(d) for d in known(path, setting)]
    elif flag == _CLOSURE and isinstance(setting, Tuple):
        function.cells = setting.items
    return function


def _make_function(frame: Frame, path: Path, at: Instruction) -> Value:
    function = Function(known(path, path.stack.pop()), frame.function.scopes)
    for flag in (_CLOSURE, _ANNOTATIONS, _KEYWORD_DEFAULTS, _DEFAULTS):
        if at.number & flag:
            _set_function_attribute(path, function, flag)
    return function


def _load_method(frame: Frame, path: Path, at: Instruction) -> None:
    path.stack += [NULL, objects.attribute(path, path.stack.pop(), at.value, is_called=True)]


def _raise(frame: Frame, path: Path, at: Instruction) -> None:
    raise path.fail()


def _unary(name: str) -> Handler:
    return lambda frame, path, at: operators.apply(path, name, path.stack.pop())


_HANDLERS: dict[str, Handler] = {
    "POP_TOP": _discard,
    "PUSH_NULL": lambda frame, path, at: NULL,
    "COPY": lambda frame, path, at: path.stack[-at.number],
    "SWAP": _swap,
    "LOAD_CONST": lambda frame, path, at: Known(at.value),
    "LOAD_GLOBAL": lambda frame, path, at: objects.global_variable(path, frame.function, at.value),
    "LOAD_FAST": lambda frame, path, at: path.read(frame.variables[at.number]),
    "STORE_FAST": lambda frame, path, at: path.write(frame.variables[at.number], path.stack.pop()),
    "LOAD_FAST_AND_CLEAR": _load_and_clear,
    "DELETE_FAST": _delete,
    "MAKE_CELL": _make_cell,
    "LOAD_DEREF": _load_cell,
    "STORE_DEREF": _store_cell,
    "LOAD_ATTR": lambda frame, path, at: objects.attribute(path, path.stack.pop(), at.value),
    "LOAD_METHOD": _load_method,
    "IMPORT_NAME": lambda frame, path, at: objects.imported(at.value, *(known(path, part) for part in path.pop(2))),
    "IMPORT_FROM": lambda frame, path, at: objects.attribute(path, path.stack[-1], at.value),
    "UNARY_POSITIVE": _unary("pos"),
    "UNARY_NEGATIVE": _unary("neg"),
    "UNARY_INVERT": _unary("invert"),
    "UNARY_NOT": lambda frame, path, at: path.graph.negate(conversions.truth(path, path.stack.pop())),
    "TO_BOOL": lambda frame, path, at: conversions.truth(path, path.stack.pop()),
    "BINARY_OP": lambda frame, path, at: operators.binary(path, at.value, *path.pop(2)),
    "COMPARE_OP": lambda frame, path, at: operators.binary(path, at.value, *path.pop(2)),
    "IS_OP": _compare,
    "CONTAINS_OP": _compare,
    "BINARY_SUBSCR": lambda frame, path, at: operators.subscript(path, *path.pop(2)),
    "BINARY_SLICE": _slice,
    "BUILD_SLICE": _slice,
    "BUILD_TUPLE": lambda frame, path, at: Tuple(path.pop(at.number)),
    "BUILD_LIST": lambda frame, path, at: conversions.new_list(path, tuple(path.pop(at.number))),
    "BUILD_SET": lambda frame, path, at: _table(path, "set", path.pop(at.number)),
    "BUILD_MAP": lambda frame, path, at: _table(path, "dict", path.pop(2 * at.number)),
    "BUILD_CONST_KEY_MAP": _dict_with_constant_keys,
    "SET_UPDATE": _fill_set,
    "LIST_APPEND": _append,
    "LIST_EXTEND": _extend,
    "LIST_TO_TUPLE": lambda frame, path, at: operators.tuple_of(path, path.stack.pop()),
    "UNPACK_SEQUENCE": lambda frame, path, at: path.stack.extend(
        reversed(conversions.unpack(path, path.stack.pop(), at.number))
    ),
    "UNPACK_EX": _unpack_starred,
    "GET_ITER": lambda frame, path, at: conversions.iterator(path, path.stack.pop()),
    "RETURN_GENERATOR": lambda frame, path, at: NONE,
    "YIELD_VALUE": _yield,
    "FORMAT_VALUE": _format,
    "FORMAT_SIMPLE": _format,
    "FORMAT_WITH_SPEC": _format,
    "CONVERT_VALUE": _format,
    "BUILD_STRING": lambda frame, path, at: formats.concatenate(path, path.pop(at.number)),
    "KW_NAMES": _name_keywords,
    "CALL": _call,
    "CALL_KW": _call,
    "CALL_FUNCTION_EX": _call_starred,
    "MAKE_FUNCTION": _make_function,
    "SET_FUNCTION_ATTRIBUTE": lambda frame, path, at: _set_function_attribute(path, path.stack.pop(), at.number),
    "LOAD_ASSERTION_ERROR": _raise,
    "RAISE_VARARGS": _raise,
    "RERAISE": _raise,
    "PUSH_EXC_INFO": lambda frame, path, at: path.stack.insert(-1, NONE),
    "POP_EXCEPT": _discard,
    "CHECK_EXC_MATCH": lambda frame, path, at: catching.matches(path, path.stack[-2], path.stack.pop()),
}


def execute(frame: Frame, path: Path, at: Instruction) -> None:
    if at.name not in _HANDLERS:
        reasons = (reason.format(at.value) for names, reason in _REASONS.items() if at.name in names)
        raise NotCompiled(next(reasons, f"it uses the instruction {at.name}"))
    if (result := _HANDLERS[at.name](frame, path, at)) is not None:
        path.stack.append(result)
