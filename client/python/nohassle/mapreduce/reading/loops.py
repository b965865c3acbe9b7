"""A loop is read once, for an item that stands for all. It compiles if it only adds to lists or totals, or searches."""

from __future__ import annotations

from nohassle.mapreduce.reading import conversions, effects
from nohassle.mapreduce.reading.nodes import Node
from nohassle.mapreduce.reading.paths import AlwaysRaises
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import Cell, Choice, Either, Known, List, Many, Parts, Symbol, Unusable, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from nohassle.mapreduce.reading.effects import Effect
    from nohassle.mapreduce.reading.paths import Path

    Maybe = tuple[Node, Node | None]  # The condition under which there is an item, and the item if there can be.
    Store = dict[Symbol, tuple[Value, int]]
    Body = Callable[[Path, Value], Path]


LEFT_EARLY = "it has a loop that it leaves early"
_FOLDS = {"py.add": "sum", "py.iadd": "sum", "py.min": "min", "py.max": "max"}
FEW = 4  # A loop over so few items is read for each of them.


def _must_unroll(items: list[Value]) -> bool:
    """Whether the items may have no common type, or be what no term can hold, such as patterns or functions."""
    classes = {type(item.value) if isinstance(item, Known) else None for item in items}
    return len(items) <= FEW or not (len(classes) == 1 and classes <= {int, float, str, bytes})


def _carried(place: Symbol) -> str:
    if isinstance(place, Cell):
        return f"it has a loop that changes {place.name}"
    return f"it has a loop that both reads and changes {place.what}"


def run(path: Path, iterable: Value, body: Body) -> None:
    """Leaves `path` as it is after the loop. `body` takes a path and an item, and gives the path after one round."""
    reader = path.reader
    first_read = len(reader.reads)
    found = conversions.parts(path, iterable)
    before, started = dict(path.store), reader.tick()
    singles, lazy_reads = conversions.written_out(found), reader.reads[first_read:]

    def unroll(items: list[Value]) -> None:
        for item in items:
            path.store = body(path.copy(), item).store
        # A generator has been run to its end, and so has not seen what the loop did in between.
        for place, _ in lazy_reads:
            if place is not iterable and place in before and path.store[place][0] is not before[place][0]:
                raise NotCompiled(_carried(place))

    if singles is not None and _must_unroll(singles):
        unroll(singles)
        return
    source, variable = conversions.joined(path, found), path.graph.variable()
    after, inside = _one_round(path, variable, body)

    def changes(after: Path) -> tuple[list[Symbol], list[Symbol]]:
        """The places that a round changes, and the variables among them whose earlier value it reads."""
        changed = [place for place, (value, _) in before.items() if after.store[place][0] is not value]
        inherited = {place for place, written in reader.reads[first_read:] if written < started}
        return changed, [place for place in changed if place in inherited and not isinstance(place, List)]

    changed, carried = changes(after)
    if carried:
        if singles is not None and len(singles) <= conversions.LONGEST_WRITTEN_OUT:
            unroll(singles)
            return
        if lazily_read := [place for place, _ in lazy_reads if place in carried]:
            raise NotCompiled(_carried(lazily_read[0]))
        # What the first reading took for constant may vary, so the round may change more than it did then.
        changed, all_carried = changes(_add_up(path, source, variable, body, carried))
        for place in (place for place in changed if place not in carried):
            if place in all_carried or isinstance(place, List):
                raise NotCompiled(_carried(carried[0]))
            path.write(place, Unusable(_carried(place)))
        return
    grown = {}
    for place in changed:
        if isinstance(place, List):
            added = conversions.parts_so_far(after, place)[len(conversions.parts_so_far(path, place)) :]
            grown[place] = _collect(path, source, variable, after, added, inside)
        else:
            path.write(place, Unusable(_carried(place)))
    for target, more in grown.items():
        conversions.extend(path, target, (Many(more),))
    if not grown:
        checks = effects.keep(path.graph, inside, path.graph.true)
        path.evaluate("each", source, path.graph.function(variable, checks))


def _one_round(path: Path, variable: Node, body: Body) -> tuple[Path, list[Effect]]:
    reader, start = path.reader, path.copy()
    outside, reader.effects, start.guards = reader.effects, [], ()
    try:
        return body(start, variable), reader.effects
    except AlwaysRaises:
        raise NotCompiled("it has a loop that always raises") from None
    finally:
        reader.effects = outside


def _reachable(nodes: list[Node]) -> set[Node]:
    seen, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.operands
    return seen


def _addends(value: Value, total: Node, additions: set[Node]) -> Parts | None:
    """What a round folds into the total to get this value, if that is all it does. Notes the nodes that fold."""
    if value is total:
        return ()
    if isinstance(value, Choice):
        yes, no = _addends(value.yes, total, additions), _addends(value.no, total, additions)
        return None if yes is None or no is None else (Either(value.condition, yes, no),)
    if isinstance(value, Node) and any(map(value.calls, _FOLDS)) and value.operands[:-1] == (total,):
        additions.add(value)
        return (value.operands[1],)
    return None


def _fold(path: Path, name: str, first: Value, items: Node) -> Node:
    start = conversions.term(path, first)
    if name != "sum":
        return path.evaluate(name, path.graph.call("add", path.graph.call("list", start), items))
    if conversions.is_known(first, str):
        return path.evaluate("add", start, path.evaluate("method.join", path.graph.literal(""), items))
    return path.evaluate("sum", items, start)


def _add_up(path: Path, source: Node, variable: Node, body: Body, places: list[Symbol]) -> Path:
    """Reads the round again, for unknown totals in these places, and leaves in them the sums that it makes."""
    start, totals = path.copy(), {place: path.graph.variable() for place in places}
    for place, total in totals.items():
        if not isinstance(first := path.peek(place), Node) and not conversions.is_known(first, int, float, str):
            raise NotCompiled(_carried(place))
        start.write(place, total)
    after, inside = _one_round(start, variable, body)
    additions: dict[Symbol, set[Node]] = {place: set() for place in places}
    added = {place: _addends(after.store[place][0], total, additions[place]) for place, total in totals.items()}
    inside = [effect for effect in inside if not any(effect[1] in nodes for nodes in additions.values())]
    used = []
    for place, addends in added.items():
        names = {_FOLDS[node.names[0]] for node in additions[place]}
        if not addends or len(names) != 1:
            raise NotCompiled(_carried(place))
        used.append(numbers := _collect(path, source, variable, after, addends, inside))
        path.write(place, _fold(path, names.pop(), path.read(place), numbers))
    for place, total in totals.items():
        if total in _reachable(used):
            raise NotCompiled(_carried(place))
    return after


def _of_either(path: Path, condition: Node, yes: Maybe, no: Maybe) -> Maybe:
    item = path.graph.choose(condition, yes[1], no[1]) if yes[1] and no[1] else yes[1] or no[1]
    return path.graph.choose_test(condition, yes[0], no[0]), item


def _at_most_one(path: Path, added: Parts) -> Maybe | None:
    """The condition under which an item is added, and the item. None if there can be several."""
    graph = path.graph
    if not added:
        return graph.false, None
    only = added[0]
    if len(added) > 1 or isinstance(only, Many):
        return None
    if not isinstance(only, Either):
        return graph.true, conversions.term(path, only)
    yes, no = _at_most_one(path, only.yes), _at_most_one(path, only.no)
    if yes is None or no is None:
        return None
    return _of_either(path, only.condition, yes, no)


def _collect(path: Path, source: Node, variable: Node, after: Path, added: Parts, inside: list[Effect]) -> Node:
    """The list of all that the rounds add."""
    graph = path.graph
    condition, item = _at_most_one(after, added) or (graph.true, None)
    if item is None:
        lists = effects.keep(graph, inside, conversions.joined(after, added))
        return path.evaluate("flatten", path.evaluate("each", source, graph.function(variable, lists)))
    if condition is graph.true:
        item = effects.keep(graph, inside, item)
    else:
        condition = effects.keep(graph, inside, condition, used=graph.call("if", condition, item, graph.false))
        source = path.evaluate("where", source, graph.function(variable, condition))
    return source if item is variable else path.evaluate("each", source, graph.function(variable, item))


class Exits:
    """The values that rounds return, at once or after a `break`. All are computed, and the first value counts."""

    def __init__(self, path: Path, variables: list[Cell]) -> None:
        self._returned = conversions.new_list(path)
        self._own = {*variables, self._returned}
        self._before: Store = {place: held for place, held in path.store.items() if isinstance(place, List | Cell)}
        self.round = path  # As the one that is being read began.

    def _check_unseen(self, path: Path, before: Store) -> None:
        """What is dropped, and the rounds after the first that returns, must leave no trace."""
        for place, (value, _) in before.items():
            if place not in self._own and path.store[place][0] is not value:
                raise NotCompiled(LEFT_EARLY)

    def take(self, path: Path) -> None:
        """Makes a path that returns into one that ends its round."""
        self._check_unseen(path, self.round.store)
        value = conversions.term(path, path.stack[-1])
        path.stack, path.store = list(self.round.stack), dict(self.round.store)
        conversions.extend(path, self._returned, (value,))

    def first(self, path: Path) -> Maybe:
        """After the loop: whether a round returned, and what."""
        found, value = _first_of(path, conversions.parts_so_far(path, self._returned))
        if value is not None:
            self._check_unseen(path, self._before)
            # A range may be far longer than the part of it that CPython gets to.
            if any(node.calls("py.range") for node in _reachable([found])):
                raise NotCompiled(LEFT_EARLY)
        del path.store[self._returned]
        return found, value


def _first_of(path: Path, added: Parts) -> Maybe:
    """Whether there is an item, and the first."""
    graph, found, first = path.graph, path.graph.false, None
    for part in reversed(added):
        item: Node | None
        if isinstance(part, Many):
            has, item = graph.call("truth", part.items), graph.call("getitem", part.items, graph.literal(0))
        elif isinstance(part, Either):
            has, item = _of_either(path, part.condition, _first_of(path, part.yes), _first_of(path, part.no))
        else:
            has, item = graph.true, conversions.term(path, part)
        found, first = _of_either(path, has, (graph.true, item), (found, first))
    return found, first


def comprehension(path: Path, iterable: Value, add: Callable[[Path, Value], Parts]) -> Parts:
    """All that `add` gives for the items."""
    result = conversions.new_list(path)

    def body(inside: Path, item: Value) -> Path:
        conversions.extend(inside, result, add(inside, item))
        return inside

    run(path, iterable, body)
    return conversions.parts(path, result)


def lazily(path: Path, what: str, produce: Callable[[Path], Parts]) -> Value:
    """An iterator that runs the user's code. It may stop early or take turns with a loop, so must change nothing."""

    def checked(later: Path) -> Parts:
        before = dict(later.store)
        found = produce(later)
        for place, (value, _) in before.items():
            if isinstance(place, List | Cell) and later.store[place][0] is not value:
                reason = f"it has {what} that changes {place.name if isinstance(place, Cell) else place.what}"
                if isinstance(place, List):
                    raise NotCompiled(reason)
                later.write(place, Unusable(reason))
        return found

    return conversions.new_iterator(path, what, checked)
