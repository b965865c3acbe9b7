"""The terms of one reading. Equal terms are one object, so that they can be compared and counted cheaply."""

from __future__ import annotations

from itertools import count

from nohassle.mapreduce import hosted
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.sql import terms
from nohassle.sql.terms import Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

# The size counts a shared part at each of its uses, as any walk over the term does.
MAX_SIZE = 20_000
MAX_DEPTH = 200
MAX_CONSTANTS = 200_000  # In one container, at any depth.
MAX_PLAIN_CONSTANTS = 1_000_000  # In one that holds only strs or only ints.
TOO_LARGE = "it is too large"

SCALARS = (type(None), bool, int, float, str, bytes)
_TESTS = {"eq", "ne", "lt", "le", "gt", "ge", "in", "is_none", "truth", "not", "isinstance"}
_TESTS |= {f"fails.{name}" for name in ("int", "float", "getitem", "unpack", "divide")}
_serials = count()


def check_constants(number: int) -> None:
    if number > MAX_CONSTANTS:
        raise NotCompiled(f"it uses a container of more than {MAX_CONSTANTS:,} values")


class Node(Term):
    """`operands` are the arguments that the reading made. What it was given is opaque, and has none."""

    __slots__ = ("depth", "is_test", "operands", "size")

    def __init__(self, term: Term, operands: Sequence[Node] = ()) -> None:
        super().__init__(term.kind, term.args, term.names, term.detail)
        self.operands = tuple(operands)
        self.size: int = 1 + sum(operand.size for operand in operands)
        self.depth: int = 1 + max((operand.depth for operand in operands), default=0)
        self.is_test = False  # Whether it is a bool, whatever the types of its arguments.
        if self.size > MAX_SIZE or self.depth > MAX_DEPTH:
            raise NotCompiled(TOO_LARGE)

    def calls(self, name: str) -> bool:
        return bool(self.operands) and self.kind == "call" and self.names[0] == name


class Graph:
    def __init__(self) -> None:
        self._made: dict[object, Node] = {}
        self._weights: dict[Node, int] = {}
        self.true, self.false = self.literal(True), self.literal(False)
        self.true.is_test = self.false.is_test = True

    def literal(self, scalar: object) -> Node:
        if type(scalar) is int and not -(2**63) <= scalar < 2**63:
            raise NotCompiled("it uses an integer of more than 64 bits")
        key = (type(scalar), scalar.hex() if type(scalar) is float else scalar)
        if key not in self._made:
            try:
                self._made[key] = Node(terms.value(scalar.encode().decode() if type(scalar) is str else scalar))
            except UnicodeEncodeError:
                raise NotCompiled("it uses a string with a surrogate") from None
        return self._made[key]

    def call(self, name: str, *operands: Node) -> Node:
        key = (name, operands)
        if key not in self._made:
            self._made[key] = Node(terms.call(f"py.{name}", *operands), operands)
            self._made[key].is_test = name in _TESTS or (name == "if" and operands[1].is_test and operands[2].is_test)
        return self._made[key]

    def table(self, name: str, constants: Sequence[Node]) -> Node:
        """A container of constants, which counts as one operation however long it is."""
        key = ("table", name, tuple(constants))
        if key not in self._made:
            self._made[key] = made = Node(terms.call(f"py.{name}", *constants))
            self._weights[made] = sum(self._weights.get(constant, 1) for constant in constants) or 1
            check_constants(self._weights[made])
        return self._made[key]

    def column(self, scalars: list[object]) -> Node:
        """Many constants of one class, as a single literal."""
        rows = hosted.load([scalars], keep_identity=False)
        if isinstance(rows, str):
            raise NotCompiled(f"it uses a container that no column holds: {rows}")
        return Node(Term("literal", detail=(rows,)))

    def variable(self) -> Node:
        return Node(terms.exact(f"loop variable {next(_serials)}"))

    def function(self, variable: Node, body: Node) -> Node:
        return Node(Term("lambda", [body], variable.names), [body])

    def choose(self, condition: Node, yes: Node, no: Node) -> Node:
        if yes is no or condition is self.true:
            return yes
        if condition is self.false:
            return no
        return self.call("if", condition, yes, no)

    def choose_test(self, condition: Node, yes: Node, no: Node) -> Node:
        """`choose`, for branches that are both bools."""
        yes, no = self.true if yes is condition else yes, self.false if no is condition else no
        if (yes, no) == (self.true, self.false):
            return condition
        if (yes, no) == (self.false, self.true):
            return self.negate(condition)
        return self.choose(condition, yes, no)

    def negate(self, condition: Node) -> Node:
        if condition in (self.true, self.false):
            return self.false if condition is self.true else self.true
        return condition.operands[0] if condition.calls("py.not") else self.call("not", condition)

    def decide(self, condition: Node, facts: Mapping[Node, bool]) -> bool | None:
        """What the condition is, if that follows from the facts."""
        if condition in facts:
            return facts[condition]
        if condition in (self.true, self.false):
            return condition is self.true
        if condition.calls("py.not"):
            opposite = self.decide(condition.operands[0], facts)
            return None if opposite is None else not opposite
        if condition.calls("py.if"):
            test, yes, no = condition.operands
            taken = self.decide(test, facts)
            return None if taken is None else self.decide(yes if taken else no, facts)
        return None
