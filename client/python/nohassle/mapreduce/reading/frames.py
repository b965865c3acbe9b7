"""Runs one call of a Python function on symbols: its variables, its jumps and its loops."""

from __future__ import annotations

from contextlib import suppress

from nohassle.mapreduce.reading import catching, conversions, instructions, loops, objects, opcodes
from nohassle.mapreduce.reading.paths import AlwaysRaises, merge
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import NONE, Cell, Function, Known, Parts, Table, Tuple, Unusable, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from nohassle.mapreduce.reading.instructions import Instruction
    from nohassle.mapreduce.reading.nodes import Node
    from nohassle.mapreduce.reading.paths import Path

    # Where a path goes on, as the index of an instruction.
    Onward = list[tuple[int, Path]]

_MAX_CALL_DEPTH = 24
_HAS_VARARGS, _HAS_VARKEYWORDS, _IS_GENERATOR, _IS_ASYNC = 0x04, 0x08, 0x20, 0x380
_FINISHED = 2**62


def _unbound(name: str) -> Unusable:
    return Unusable(f"it may read {name} before giving it a value")


class Frame:
    def __init__(self, path: Path, function: Function, arguments: Mapping[str, Value]) -> None:
        self.function: Function = function
        self.instructions = instructions.decode(function.code)
        self._is_awaited, path.reader.is_awaited = path.reader.is_awaited, False
        self._first_moved = instructions.first_moved(self.instructions)
        self.variables: list[Cell] = [Cell(name) for name in instructions.variable_names(function.code)]
        self.output = conversions.new_list(path)  # What it yields.
        self.keywords: tuple[str, ...] = ()  # Of the call that comes next.
        own = len(self.variables) - len(function.cells)
        values = [*(arguments.get(cell.name) or _unbound(cell.name) for cell in self.variables[:own]), *function.cells]
        for variable, value in zip(self.variables, values, strict=True):
            path.write(variable, value)

    def run(self, path: Path, start: int = 0, loop: int | None = None, exits: loops.Exits | None = None) -> Path:
        """The path that returns or, within the loop that starts at `loop`, that ends the round."""
        waiting: dict[int, list[Path]] = {start: [path]}
        # All other jumps go forward, so by the time that the first waiting place is read all its paths are there.
        while waiting:
            index = min(waiting)
            arrived = waiting.pop(index)
            path = merge(arrived, [other for others in waiting.values() for other in others] if arrived[1:] else [])
            if index == _FINISHED:
                return path
            onward: Onward = []
            with suppress(AlwaysRaises):
                if handler := self._handler(index, loop):
                    self._try(path, index, handler, onward)
                else:
                    onward += self._step(path, index)
            for target, successor in onward:
                if loop is not None and target < loop:
                    raise NotCompiled(loops.LEFT_EARLY)
                if exits and target == _FINISHED:
                    exits.take(successor)
                if target <= index and target != loop and not target < self._first_moved <= index:
                    raise NotCompiled("it has a while loop")
                waiting.setdefault(_FINISHED if target == loop else target, []).append(successor)
        raise AlwaysRaises

    def _handler(self, index: int, loop: int | None) -> tuple[int, int] | None:
        """Where an exception goes, unless that would leave the loop, and the depth of the stack there."""
        handler = self.instructions[index].handler
        if loop is not None:
            return None if handler == self.instructions[loop].handler else handler
        return (_FINISHED, 0) if self._is_awaited else handler

    def _try(self, path: Path, index: int, handler: tuple[int, int], onward: Onward) -> None:
        """Adds all the paths from an instruction, including those that go to the handler."""
        instruction, (target, depth) = self.instructions[index], handler
        escaped: list[Path] = []
        goes_on = bool(self.keywords) or catching.escape(path, instruction, depth, escaped)
        onward += [(target, side) for side in escaped]
        if not goes_on:
            return
        if not catching.calls_plain_function(path, instruction):
            onward += self._step(path, index)
            return
        path.reader.is_awaited = True
        self._step(path, index)
        has_raised, exception, value = catching.sides(path, path.stack.pop())
        for holds, result, place in ((True, exception, target), (False, value, index + 1)):
            if result:
                side = path.fork(has_raised, holds) if exception and value else path
                side.stack[depth if holds else len(side.stack) :] = [result]
                onward.append((place, side))

    def _step(self, path: Path, index: int) -> Onward:
        instruction = self.instructions[index]
        name, target = instruction.name, instruction.number
        path.reader.tick()
        if name == "RETURN_VALUE":
            del path.stack[:-1]
            return [(_FINISHED, path)]
        if name == "JUMP":
            return [(target, path)]
        if name.startswith(("POP_JUMP_IF_", "JUMP_IF_")):
            return self._jump_if(path, instruction, index)
        if name == "FOR_ITER":
            return self._loop(path, index, target)
        if name == "SEND":
            iterable, _ = path.pop(2)
            conversions.extend(path, self.output, conversions.parts(path, iterable))
            path.stack.append(NONE)
            return [(target, path)]
        opcodes.execute(self, path, instruction)
        return [(index + 1, path)]

    def _jump_if(self, path: Path, instruction: Instruction, index: int) -> Onward:
        name, tested = instruction.name, path.stack.pop()
        condition: Node = (conversions.is_none if name.endswith("NONE") else conversions.truth)(path, tested)
        jumps_if = "FALSE" not in name and "NOT" not in name
        decided = path.decide(condition)
        sides = [(holds, path.fork(condition, holds)) for holds in (True, False)] if decided is None else []
        onward = []
        for holds, side in sides or [(bool(decided), path)]:
            if holds == jumps_if and name.endswith("OR_POP"):
                side.stack.append(tested)
            onward.append((instruction.number if holds == jumps_if else index + 1, side))
        return onward

    def _loop(self, path: Path, index: int, end: int) -> Onward:
        exits = loops.Exits(path, self.variables)

        def body(inside: Path, item: Value) -> Path:
            exits.round = inside.copy()
            inside.stack.append(item)
            return self.run(inside, index + 1, index, exits)

        loops.run(path, path.stack[-1], body)
        path.stack.pop()
        has_returned, value = exits.first(path)
        if value is None:
            return [(end, path)]
        decided = path.decide(has_returned)
        returning = path.fork(has_returned, True) if decided is None else path.copy()
        returning.stack = [value]
        if decided is None:
            return [(_FINISHED, returning), (end, path.fork(has_returned, False))]
        return [(_FINISHED, returning) if decided else (end, path)]

    def unbind(self, path: Path, variable: Cell) -> None:
        path.write(variable, _unbound(variable.name))


def bind(function: Function, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> dict[str, Value]:
    code = function.code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    positional, rest = names[: code.co_argcount], iter(code.co_varnames[len(names) :])
    given = dict(zip(positional, arguments, strict=False))
    defaults = dict(zip(reversed(positional), reversed(function.defaults), strict=False))
    defaults |= {name: value for name, value in function.keyword_defaults.items() if name not in positional}
    bound = {**defaults, **given, **keywords}
    if (
        any(name in given or name not in names[code.co_posonlyargcount :] for name in keywords)
        or any(name not in bound for name in names)
        or (len(arguments) > len(positional) and not code.co_flags & _HAS_VARARGS)
    ):
        raise NotCompiled(f"the arguments do not match the parameters of {code.co_name}")
    bound = {name: bound[name] for name in names}
    if code.co_flags & _HAS_VARARGS:
        bound[next(rest)] = Tuple(arguments[len(positional) :])
    if code.co_flags & _HAS_VARKEYWORDS:
        bound[next(rest)] = Table("dict", ())
    return bound


def _run(path: Path, function: Function, arguments: Mapping[str, Value]) -> tuple[Frame, Value]:
    running, inside = path.reader.running, path.copy()
    if any(code is function.code for code in running):
        raise NotCompiled(f"{function.code.co_name} is recursive")
    if len(running) == _MAX_CALL_DEPTH:
        raise NotCompiled(f"its calls are more than {_MAX_CALL_DEPTH} deep")
    inside.stack = []
    frame = Frame(inside, function, arguments)
    running.append(function.code)
    try:
        inside = frame.run(inside)
    finally:
        running.pop()
    for variable in frame.variables:
        del inside.store[variable]
    path.store = inside.store
    return frame, inside.stack[0]


def call(path: Path, callee: Function | Known, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    function = callee if isinstance(callee, Function) else objects.function(path, callee.value)
    if function.code.co_flags & _IS_ASYNC:
        raise NotCompiled(f"{function.code.co_name} is async")
    bound = bind(function, arguments, keywords)
    if not function.code.co_flags & _IS_GENERATOR:
        return _run(path, function, bound)[1]

    def produce(later: Path) -> Parts:
        try:
            frame, result = _run(later, function, bound)
        except AlwaysRaises:
            raise NotCompiled("it has a generator that always raises") from None
        if conversions.is_none(later, result) is not later.graph.true:
            raise NotCompiled("it has a generator that returns a value")
        return conversions.parts(later, frame.output)

    return loops.lazily(path, "a generator", produce)
