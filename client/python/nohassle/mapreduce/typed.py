"""Streams that are relations of the engine, and the operators on them. Each raises NotCompiled if it cannot be exact.

An item is a term over the relation's columns, so the parts of a tuple are columns of their own and constants are none.

The optimiser skips work that nothing needs, and with it errors that CPython would raise. So a stream knows which of its
columns are unchecked, and a step that does not read them on every row first puts in a filter that does, and that no
rewrite moves. A step that does read them needs none, and so can go to a warehouse together with the one before it.
"""

from __future__ import annotations

from nohassle.mapreduce.reading import NotCompiled
from nohassle.sql import terms
from nohassle.sql.terms import Term, call, position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Literal

    from _nohassle import Description

    from nohassle.mapreduce.relations import Loans, Node

    Function = Callable[[Term], Term]

TUPLE, ROW = "py.tuple", "named_struct"
_PLAIN_KEYS = ("boolean", "tinyint", "smallint", "int", "bigint", "string", "binary", "void")


def is_call(term: Term, name: str) -> bool:
    return term.kind == "call" and term.names == (name,)


def _has_parts(item: Term) -> bool:
    return is_call(item, TUPLE) or is_call(item, ROW)


def is_tuple(field_names: Sequence[str]) -> bool:
    return all(name == str(i) for i, name in enumerate(field_names))


def row(names: Iterable[str], parts: Iterable[Term]) -> Term:
    return call(ROW, *(term for name, part in zip(names, parts, strict=True) for term in (terms.value(name), part)))


def _is_constant(term: Term) -> bool:
    return term.kind == "literal" or (term.kind == "cast" and _is_constant(term.args[0]))


def _leaves(item: Term) -> Iterator[Term]:
    """The values in nested tuples and Rows."""
    if _has_parts(item):
        for part in parts_of(item):
            yield from _leaves(part)
    else:
        yield item


def parts_of(item: Term) -> Sequence[Term]:
    """Of a tuple or a Row."""
    return item.args[1::2] if is_call(item, ROW) else item.args


def _replace_leaves(item: Term, replace: Function) -> Term:
    if _has_parts(item):
        step = 2 if is_call(item, ROW) else 1
        args = list(item.args)
        args[step - 1 :: step] = [_replace_leaves(part, replace) for part in parts_of(item)]
        return Term("call", args, item.names, item.detail)
    return replace(item)


def _text(literal: Term) -> str:
    return str(literal.detail[0].records()[0][0])


def _holds_match(kind: object) -> bool:
    return kind in ("*match", "*record", "*named", "*is_int") or (
        isinstance(kind, tuple | list) and any(map(_holds_match, kind))
    )


def _named(columns: Iterable[Term], prefix: str = "_") -> list[Term]:
    """Names of our own are short, and never clash."""
    return [terms.alias(column, f"{prefix}{i}") for i, column in enumerate(columns)]


def _applied(function: Term, argument: Term) -> Term:
    """The body of a lambda of one parameter, for this argument. It must use no column."""
    done: dict[Term, Term] = {}

    def substitute(term: Term) -> Term:
        if term.kind == "position" or (term.kind == "lambda" and term.names == function.names):
            raise NotCompiled("the comprehension uses more than its own variable")
        if term not in done:
            is_parameter = term.kind == "column" and term.names == function.names
            args = map(substitute, term.args)
            done[term] = argument if is_parameter else Term(term.kind, args, term.names, term.detail)
        return done[term]

    return substitute(function.args[0])


def _after(earlier: Sequence[Term], condition: Term) -> Term:
    """The condition, in a form that no optimiser splits, or computes without the earlier values."""
    either = call("isnull", earlier[0])
    for value in earlier[1:]:
        either = call("!=", either, call("isnull", value))
    return call("case", either, condition, condition)


class _Columns:
    """A select list that is being put together."""

    def __init__(self) -> None:
        self.terms: list[Term] = []

    def add(self, value: Term) -> Term:
        self.terms.append(value)
        return position(len(self.terms) - 1)

    def spread(self, item: Term) -> Term:
        """The same item, over new columns."""
        return _replace_leaves(item, lambda leaf: leaf if _is_constant(leaf) else self.add(leaf))


class Typed:
    """Immutable."""

    def __init__(self, node: Node, item: Term, *, is_repeatable: bool = True) -> None:
        self.node = node
        self.item = item
        self.is_repeatable = is_repeatable  # Whether another run gives the same items in the same order.
        self.may_fail = False  # Whether any compiled code so far may.
        self.order: tuple[Term, ...] = ()  # A sort that is put off, since the next step may replace or extend it.
        self.unchecked: frozenset[int] = frozenset()  # The columns that may fail, and that nothing has read yet.
        self.has_matched = False  # Whether a step so far gave matches of `re`.
        self.is_fragile = False  # Whether a later filter could overtake one that may fail.
        self.witness: Term | None = None  # If known, a value that fails wherever that one does.

    def _but(self, **changes: Any) -> Typed:
        changed = object.__new__(Typed)
        vars(changed).update(vars(self), **changes)
        return changed

    @property
    def can_be_resumed(self) -> bool:
        """Whether items may be handed on before the last is computed, since a rerun could go on after them."""
        return self.is_repeatable or not self.may_fail

    def checked(self) -> Typed:
        """With all that may fail so far computed, whatever follows."""
        if not self.unchecked and not self.is_fragile:
            return self
        condition = call("py_keep", terms.value(True), *map(position, sorted(self.unchecked)))
        node = self.node.then("filter", [condition])
        return self._but(node=node, unchecked=frozenset(), is_fragile=False, witness=None)

    def _sorted(self) -> Typed:
        return self._but(node=self.node.then("sort", self.order), order=()) if self.order else self

    def _in_order(self) -> Typed:
        return self.checked()._sorted() if self.order else self

    def _compute(
        self, kind: str, item: Term, items: Sequence[Term], keys: Sequence[Term] = (), unread: Sequence[Term] = ()
    ) -> Typed:
        """A select or group, whose columns `item` is over. The last columns, `unread`, need never be computed."""
        node = self.node.then(kind, _named([*items, *unread]), _named(keys, "key"))
        trace = node.trace[: len(node.trace) - len(unread)]
        if not self.unchecked <= {read for _, _, reads in trace for read in reads}:
            return self.checked()._compute(kind, item, items, keys, unread)
        fails = {i for i, (_, may_fail, _) in enumerate(trace) if may_fail}
        carried = {i for i, (_, _, reads) in enumerate(trace) if not self.unchecked.isdisjoint(reads)}
        may_fail = self.may_fail or bool(fails)
        return self._but(node=node, item=item, unchecked=frozenset(fails | carried), witness=None, may_fail=may_fail)

    def _select(self, item: Term) -> Typed:
        columns = _Columns()
        return self._compute("select", columns.spread(item), columns.terms)

    def map(self, function: Function) -> Typed:
        stream, columns = self._in_order(), _Columns()
        item = columns.spread(function(self.item))
        if not stream.witness:
            return stream._compute("select", item, columns.terms)
        witness = columns.add(stream.witness)
        mapped = stream._compute("select", item, columns.terms[:-1], unread=[stream.witness])
        return mapped._but(witness=witness)

    def map_to_matches(self, function: Function) -> Typed:
        """As `map`, but the items may hold matches, dicts or the like, which only compiled functions can read."""
        item = function(self.item)
        try:
            return self.map(lambda _: item)
        except NotCompiled:
            return self.map(lambda _: _replace_leaves(item, lambda leaf: call("py.carry", leaf)))._but(has_matched=True)

    @property
    def holds_matches(self) -> bool:
        return self.has_matched and any(_holds_match(kind) for kind in self._final_kinds())

    def filter(self, function: Function) -> Typed:
        """Over a DataFrame, what must be computed first becomes part of the condition, which can be pushed down."""
        stream = self._in_order()
        condition = function(self.item)
        _, may_fail, _ = stream.node.then("select", _named([condition])).trace[0]
        if stream.is_repeatable or (stream.is_fragile and not stream.witness):
            stream = stream.checked()
        elif earlier := [*map(position, sorted(stream.unchecked)), *([stream.witness] if stream.witness else [])]:
            condition, may_fail = _after(earlier, condition), True
        return stream._but(
            node=stream.node.then("filter", [condition]),
            unchecked=frozenset(),
            is_fragile=may_fail,
            witness=condition if may_fail and not stream.is_repeatable else None,
            may_fail=stream.may_fail or may_fail,
        )

    def flat_map(self, function: Function) -> Typed:
        items = function(self.item)
        try:
            return self._unroll(items)
        except NotCompiled:
            return self._explode(call("py.carry", items))._but(has_matched=True)

    def _explode(self, items: Term) -> Typed:
        stream = self._in_order()._compute("select", position(0), [call("explode", items)])
        return stream._but(unchecked=frozenset(), is_fragile=False)

    def _unroll(self, items: Term) -> Typed:
        """A comprehension as steps after its iterable, so that its tuples are columns. They must not fail, since a
        list that raises gives none of its items."""
        if not is_call(items, "py.each") and not is_call(items, "py.where"):
            return self._explode(items)
        elements = self._unroll(items.args[0])
        body, apart = _applied(items.args[1], elements.item), elements._but(may_fail=False)
        is_map = is_call(items, "py.each")
        stream = apart.map(lambda _: body) if is_map else apart.filter(lambda _: call("py.truth", body))
        if stream.may_fail:
            raise NotCompiled("the comprehension may raise")
        return stream._but(may_fail=elements.may_fail)

    def limit(self, count: int) -> Typed:
        stream = self._in_order()
        return stream._but(node=stream.node.then("limit", detail=(0, count)))

    def count(self) -> Typed:
        stream = self.checked() if self.unchecked else self
        counted = stream._compute("select", position(0), [call("count", terms.value(1))])
        return counted._but(order=(), unchecked=frozenset(), is_fragile=False)

    def try_out(self) -> None:
        """Computes what may fail, and keeps nothing."""
        self.node.engine.collect(self.count().output()[0].relation)

    def sort(self, function: Function, ascending: bool) -> Typed:
        """An order that was put off breaks the ties."""
        columns = _Columns()
        item = columns.spread(self.item)
        keys = [columns.add(call("py.sort_key", leaf)) for leaf in _leaves(function(self.item))]
        order = [terms.ordered(key, not ascending, ascending) for key in keys]
        order += [terms.ordered(columns.add(key.args[0]), *key.detail) for key in self.order]
        return self._compute("select", item, columns.terms)._but(order=tuple(order))

    def _opened(self, value: Term) -> Term:
        """A tuple or a Row in one column as its parts, which fails on None; anything else as it is."""
        kind = "" if _has_parts(value) else self._kind_of(value)
        names = [name for name, _, _ in kind[1]] if not isinstance(kind, str) and kind[0] == "struct" else []
        if not names or names[0].startswith("*"):
            return value
        parts = [call("py.part", value, terms.value(i)) for i in range(len(names))]
        return call(TUPLE, *parts) if is_tuple(names) else row(names, parts)

    def spread(self) -> Typed:
        """If the items are tuples or Rows in one column, with a column for each part."""
        item = self._opened(self.item)
        return self if item is self.item else self.map(lambda _: item)

    def _as_pairs(self) -> tuple[Typed, Term, Term]:
        """The stream, and the key and value of its items."""
        stream = self._in_order().spread()
        if not _has_parts(stream.item) or len(parts_of(stream.item)) != 2:
            raise NotCompiled("the items are not pairs")
        key, value = parts_of(stream.item)
        return stream, key, value

    def _kind_of(self, value: Term) -> Description:
        return self.node.then("select", _named([value])).trace[0][0]

    def _as_key(self, value: Term) -> Term:
        """A null is a key as None is, and comes first too, so the plain types need no guard."""
        return call("py.value" if self._kind_of(value) in _PLAIN_KEYS else "py.key", value)

    def _keys(self, key: Term) -> tuple[Term, list[Term]]:
        """The key over the first columns of a group, and those columns."""
        columns = _Columns()
        # The engine groups by several columns much faster than by a struct.
        key = _replace_leaves(_replace_leaves(key, self._opened), lambda leaf: columns.add(self._as_key(leaf)))
        if not columns.terms:
            raise NotCompiled("the keys are empty")
        return key, columns.terms

    def _group(self, key: Term, aggregate: Term) -> Typed:
        """(key, the aggregate's value), by ascending key."""
        key, keys = self._keys(key)
        # Of 0.0 and -0.0, the key is the one that came first.
        reals = [i for i, column in enumerate(keys) if is_call(column, "py.key") and self._kind_of(column) == "double"]
        keys = [call("py.sort_key", *column.args) if i in reals else column for i, column in enumerate(keys)]
        shown = {i: position(len(keys) + 1 + n) for n, i in enumerate(reals)}
        key = _replace_leaves(key, lambda leaf: shown.get(leaf.detail[0], leaf))
        aggregates = [aggregate, *(call("first", keys[i]) for i in reals)]
        grouped = self._compute("group", call(TUPLE, key, position(len(keys))), aggregates, keys)
        order = tuple(terms.ordered(position(i), False, True) for i in range(len(keys)))
        return grouped._but(order=order, is_fragile=grouped.may_fail)

    def reduce_by_key(self, reducer: Function) -> Typed:
        """`reducer` gives the aggregate for a value."""
        stream, key, value = self._as_pairs()
        return stream._group(key, reducer(value))

    def group_by_key(self) -> Typed:
        stream, key, value = self._as_pairs()
        # collect_list leaves out nulls, but not structs that hold one.
        boxes = call("collect_list", call(ROW, terms.value("value"), call("py.value", value)))
        return stream._group(key, Term("extract", [boxes, terms.value("value")]))

    def reduce(self, reducer: Function) -> Typed:
        aggregates = [reducer(self.item), call("count", terms.value(1))]
        stream = self._in_order()._compute("select", position(0), aggregates)
        return stream._but(node=stream.node.then("filter", [call(">", position(1), terms.value(0))]))

    def _numbered(self, item: Term) -> Typed:
        """(the item, a number that rises with its place)."""
        return self._select(call(TUPLE, item, call("monotonically_increasing_id")))

    def distinct(self) -> Typed:
        stream = self._in_order()._numbered(self.item)
        item, place = stream.item.args
        firsts = stream._group(item, call("min", place))
        item, place = firsts.item.args
        return firsts._but(item=item, order=(terms.ordered(place, False, True),))

    def _with(self, other: Typed, node: Node, item: Term) -> Typed:
        both = Typed(node, item, is_repeatable=self.is_repeatable and other.is_repeatable)
        return both._but(may_fail=self.may_fail or other.may_fail)

    def _final_kinds(self) -> list[Description]:
        schema = self.node.engine.find_schema(self.node.relation)
        assert not isinstance(schema, str)
        return [kind for _, kind, _ in schema[1]]

    @property
    def holds_decimals(self) -> bool:
        return "decimal" in str(self._final_kinds())

    def _in_columns(self) -> Typed:
        """With a column for every value, even a constant one, in the type that stands for its class."""
        columns = _Columns()
        item = _replace_leaves(self.item, lambda leaf: columns.add(call("py.value", leaf)))
        return self._in_order()._compute("select", item, columns.terms).checked()

    def _in_one_column(self) -> Typed:
        return self._in_order()._compute("select", position(0), [call("py.value", self.item)]).checked()

    def union(self, other: Typed) -> Typed:
        for reshape in (Typed._in_columns, Typed._in_one_column):
            first, second = reshape(self), reshape(other)
            if str(first.item) == str(second.item) and first._final_kinds() == second._final_kinds():
                return first._with(second, first.node.then("union", detail=(True,), other=second.node), first.item)
        raise NotCompiled("the items of its two inputs differ in type")

    def _as_side(self, prefix: str) -> tuple[Typed, list[Description]]:
        """The columns of the key, then the value and its place; and the types of the former. The item is the key."""
        stream, key, value = self._as_pairs()
        key, keys = stream._keys(key)
        columns = [*keys, call("py.value", value), call("monotonically_increasing_id")]
        side = stream._compute("select", key, columns).checked()
        side = side._but(node=side.node.then("select", _named(map(position, range(len(columns))), prefix)))
        return side, side._final_kinds()[: len(keys)]

    def join(self, other: Typed, how: str) -> Typed:
        (left, kinds), (right, other_kinds) = self._as_side("left"), other._as_side("right")
        if str(left.item) != str(right.item) or kinds != other_kinds:
            raise NotCompiled("the keys of its two inputs differ in type")
        count = len(kinds)
        lefts, rights = ([terms.exact(f"{side}{i}") for i in range(count + 2)] for side in ("left", "right"))
        pairs = list(zip(lefts[:count], rights[:count], strict=True))
        condition = call("and", terms.value(True), *(call("<=>", *pair) for pair in pairs))
        node = left.node.then("join", [condition], detail=(how,), other=right.node)
        columns = [*(call("coalesce", *pair) for pair in pairs), lefts[-1], rights[-1], lefts[-2], rights[-2]]
        item = call(TUPLE, left.item, call(TUPLE, position(count + 2), position(count + 3)))
        joined = left._with(right, node.then("select", _named(columns)), item)
        return joined._but(order=tuple(terms.ordered(position(i), False, True) for i in range(count + 2)))

    def kept(self, loans: Loans) -> Typed:
        """For a stream that several jobs read."""
        stream = self._in_order().checked()
        return stream._but(node=loans.kept(stream.node))

    @property
    def gives_records(self) -> bool:
        return _has_parts(self.item)

    def columns(self) -> list[Term]:
        """What a DataFrame makes of the item: its parts, if it is a tuple or a Row, and else itself."""
        if is_call(self.item, ROW):
            return [
                terms.alias(part, _text(name))
                for name, part in zip(self.item.args[::2], parts_of(self.item), strict=True)
            ]
        if is_call(self.item, TUPLE):
            return [terms.alias(call("py.value", part), f"_{i}") for i, part in enumerate(self.item.args, 1)]
        return [terms.alias(call("py.value", self.item), "value")]

    def select(self, columns: Sequence[Term]) -> Node:
        """The rows as the last step gives them. The columns must use every part of the item."""
        used = {leaf.detail[0] for leaf in _leaves(self.item) if leaf.kind == "position"}
        used.update(key.args[0].detail[0] for key in self.order)
        stream = self if self.unchecked <= used else self.checked()
        return stream._sorted().node.then("select", columns)

    def output(self) -> tuple[Node, Literal["value", "tuple", "row"]]:
        """The rows of its items, and their layout."""
        if is_call(self.item, TUPLE) and self.item.args:
            return self.select(_named(self.item.args)), "tuple"
        return self.select(_named([self.item])), "value"
