"""The builtins and the modules `math` and `operator`."""

from __future__ import annotations

from nohassle.mapreduce.reading import conversions, formats, loops, operators, signatures
from nohassle.mapreduce.reading.conversions import is_known, items, known, term
from nohassle.mapreduce.reading.nodes import Node
from nohassle.mapreduce.reading.refusal import NotCompiled
from nohassle.mapreduce.reading.values import NONE, Either, Iterable, Known, Many, Parts, Table, Tuple, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from nohassle.mapreduce.reading.paths import Path
    from nohassle.mapreduce.reading.signatures import Signature

# These are left to the binder as they are.
_PLAIN = {"abs", "bin", "chr", "divmod", "float", "hex", "int", "oct", "ord", "pow", "round", "str"}
_SIGNATURES: dict[str, Signature] = {"int": {"/x": ..., "base": 10}, "round": {"number": ..., "ndigits": None}}
# What the binder calls the types whose values are instances of each class.
_CLASS_NAMES: dict[type, str] = {kind: kind.__name__ for kind in (bool, float, str, bytes, list, dict)}
_CLASS_NAMES |= {int: "int bool", tuple: "tuple Row"}
_SYMBOLS = {name: symbol for symbol, name in operators.NAMES.items()}
_SYMBOLS |= {f"i{name.rstrip('_')}": f"{symbol}=" for name, symbol in _SYMBOLS.items() if len(name) > 2}


def _sequence(path: Path, iterable: Value) -> Node:
    """Its items as a list, or else the iterable itself: the items of a tuple need not have one type."""
    return term(path, iterable) if isinstance(iterable, Node | Tuple) else items(path, iterable)


def _len(path: Path, sized: Value) -> Value:
    if isinstance(sized, Tuple):
        return Known(len(sized.items))
    if is_known(sized, str, bytes, tuple, list, set, frozenset, dict):
        return Known(len(known(path, sized)))
    is_range = isinstance(sized, Iterable) and not sized.is_iterator
    return path.evaluate("len", items(path, sized) if is_range else term(path, sized))


def _range(path: Path, bounds: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    numbers = path.evaluate(
        "range", *(term(path, bound) for bound in signatures.positional("range", {}, bounds, keywords))
    )
    constants = [known(path, bound) for bound in bounds if is_known(bound, int)]
    if len(constants) == len(bounds) in (1, 2) and 0 < len(few := range(*constants)[: loops.FEW + 1]) <= loops.FEW:
        return Iterable("a range", lambda _: tuple(map(Known, few)), is_iterator=False)
    return Iterable("a range", lambda later: (Many(later.graph.call("items", numbers)),), is_iterator=False)


def _iterator(path: Path, name: str, iterables: Sequence[Value], *settings: Node) -> Iterable:
    sources = [conversions.iterator(path, iterable) for iterable in iterables]

    def produce(later: Path) -> Parts:
        made = later.evaluate(name, *(items(later, source) for source in sources), *settings)
        return (Many(later.evaluate("items", made)),)

    return conversions.new_iterator(path, f"an iterator from {name}", produce)


def _zip(path: Path, iterables: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if keywords.keys() - {"strict"} or conversions.truth(path, keywords.get("strict", NONE)) is not path.graph.false:
        raise signatures.mismatch("zip")
    made = _iterator(path, "zip", iterables)
    made.zipped = iterables
    return made


def _dict(path: Path, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Of keywords, or of `zip(names, fields)`, where too few fields are left to CPython."""
    if not arguments:
        return Table("dict", [part for name, value in keywords.items() for part in (Known(name), value)])
    pairs = arguments[0]
    if keywords or arguments[1:] or not isinstance(pairs, Iterable) or len(pairs.zipped) != 2:
        raise NotCompiled("it builds a dict")
    header, fields = pairs.zipped
    names = known(path, header) if is_known(header, tuple, list) else None
    if not isinstance(fields, Node) or not names or {*map(type, names)} != {str} or len({*names}) < len(names):
        raise NotCompiled("it builds a dict")
    conversions.use_up(path, pairs)
    values = [operators.subscript(path, items(path, fields), Known(index)) for index in range(len(names))]
    return Table("dict", [part for name, value in zip(names, values, strict=True) for part in (Known(name), value)])


def _enumerate(path: Path, iterable: Value, start: Value) -> Value:
    return _iterator(path, "enumerate", [iterable], path.evaluate("only_int", term(path, start)))


def _reversed(path: Path, sequence: Value) -> Value:
    is_range = is_known(sequence, range) or (isinstance(sequence, Iterable) and not sequence.is_iterator)
    made = path.evaluate("reversed", items(path, sequence) if is_range else term(path, sequence))
    return conversions.new_iterator(path, "an iterator", lambda later: (Many(later.evaluate("items", made)),))


def _mapped(path: Path, function: Value, iterable: Value) -> Parts:
    return loops.comprehension(path, iterable, lambda inside, item: (inside.call(function, item),))


def _map(path: Path, function: Value, iterable: Value) -> Value:
    source = conversions.iterator(path, iterable)
    return loops.lazily(path, "an iterator from map", lambda later: _mapped(later, function, source))


def _filter(path: Path, function: Value, iterable: Value) -> Value:
    source = conversions.iterator(path, iterable)

    def add(inside: Path, item: Value) -> Parts:
        verdict = item if is_known(function, type(None)) else inside.call(function, item)
        return (Either(conversions.truth(inside, verdict), (item,), ()),)

    return loops.lazily(path, "an iterator from filter", lambda later: loops.comprehension(later, source, add))


def _or_default(path: Path, candidates: Node, default: Value | None, pick: Callable[[Path], Value]) -> Value:
    if default is None:
        return pick(path)
    return path.branch(conversions.truth(path, candidates), pick, lambda _: default)


def _next(path: Path, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if (
        keywords
        or len(arguments) not in (1, 2)
        or not (isinstance(arguments[0], Iterable) and arguments[0].is_iterator)
    ):
        raise signatures.mismatch("next")
    found, default = items(path, arguments[0]), arguments[1] if arguments[1:] else None
    return _or_default(path, found, default, lambda some: operators.subscript(some, found, Known(0)))


def _extreme(path: Path, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if not arguments or keywords.keys() - ({"key"} if arguments[1:] else {"key", "default"}):
        raise signatures.mismatch(name)
    key = keywords.get("key", NONE)
    if is_known(key, type(None)) and arguments[1:]:
        return path.evaluate(name, *(term(path, argument) for argument in arguments))
    if len(arguments) == 2:
        first, second = arguments
        earlier, later = path.call(key, first), path.call(key, second)
        is_better = operators.apply(path, "lt" if name == "min" else "gt", later, earlier)
        return path.branch(conversions.truth(path, is_better), lambda _: second, lambda _: first)
    candidates = _sequence(path, Tuple(arguments) if arguments[1:] else arguments[0])

    def pick(some: Path) -> Value:
        if is_known(key, type(None)):
            return some.evaluate(name, candidates)
        keys = conversions.joined(some, _mapped(some, key, candidates))
        position = some.evaluate("method.index", keys, some.evaluate(name, keys))
        return some.evaluate("getitem", items(some, candidates), position)

    if "default" in keywords:
        candidates = items(path, candidates)
    return _or_default(path, candidates, keywords.get("default"), pick)


def _sorted(path: Path, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    key, reverse = keywords.get("key", NONE), keywords.get("reverse", Known(False))
    if len(arguments) != 1 or keywords.keys() - {"key", "reverse"} or not is_known(reverse, bool, int):
        raise signatures.mismatch("sorted")
    iterable = arguments[0]
    if isinstance(iterable, Node) and iterable.calls("py.set_of") and is_known(key, type(None)):
        iterable = path.evaluate("members", iterable)
    graph, unsorted, descends = path.graph, items(path, iterable), bool(known(path, reverse))
    if is_known(key, type(None)):
        return path.evaluate("sorted", unsorted, graph.literal(descends))

    def decorate(inside: Path, numbered: Value) -> Parts:
        number, item = conversions.unpack(inside, numbered, 2)
        # Tuples that hold None are in order if the two are equal, while two keys of None are not.
        order = inside.evaluate("present", term(inside, inside.call(key, item)))
        return (Tuple([order, operators.apply(inside, "neg", number) if descends else number, item]),)

    decorated = loops.comprehension(path, _enumerate(path, unsorted, Known(0)), decorate)
    ordered = path.evaluate("sorted", conversions.joined(path, decorated), graph.literal(descends))
    return conversions.new_list(
        path, loops.comprehension(path, ordered, lambda inside, entry: (operators.subscript(inside, entry, Known(2)),))
    )


def _sum(path: Path, iterable: Value, start: Value) -> Value:
    is_zero = is_known(start, int) and known(path, start) == 0
    return path.evaluate("sum", _sequence(path, iterable), *([] if is_zero else [term(path, start)]))


def _of_truths(path: Path, name: str, iterable: Value) -> Value:
    truths = loops.comprehension(path, iterable, lambda inside, item: (conversions.truth(inside, item),))
    return path.evaluate(name, conversions.joined(path, truths))


def _is_instance(path: Path, value: Value, classes: Value) -> Value:
    members = conversions.parts(path, classes) if isinstance(classes, Tuple) or is_known(classes, tuple) else [classes]
    names = [
        _CLASS_NAMES.get(kind.value) if isinstance(kind, Known) and is_known(kind, type) else None for kind in members
    ]
    if None in names:
        raise signatures.mismatch("isinstance")
    return path.evaluate("isinstance", term(path, value), path.graph.literal(" ".join(map(str, names))))


_ONE: Signature = {"/a": ...}
_TWO: Signature = {"/a": ..., "/b": ...}
# These are given a value for each parameter.
_FIXED: dict[str, tuple[Signature, Callable[..., Value]]] = {
    "len": (_ONE, _len),
    "bool": ({"/a": False}, conversions.truth),
    "list": ({"/a": ()}, lambda path, iterable: conversions.new_list(path, conversions.parts(path, iterable))),
    "tuple": ({"/a": ()}, operators.tuple_of),
    "set": (_ONE, lambda path, iterable: path.evaluate("set_of", items(path, iterable))),
    "isinstance": (_TWO, _is_instance),
    "iter": (_ONE, conversions.iterator),
    "reversed": (_ONE, _reversed),
    "enumerate": ({"iterable": ..., "start": 0}, _enumerate),
    "map": (_TWO, _map),
    "filter": (_TWO, _filter),
    "sum": ({"/a": ..., "start": 0}, _sum),
    "any": (_ONE, lambda path, iterable: _of_truths(path, "any", iterable)),
    "all": (_ONE, lambda path, iterable: _of_truths(path, "all", iterable)),
    "repr": (_ONE, lambda path, value: formats.field(path, value, "r", Known(""))),
    "format": ({"/a": ..., "/b": ""}, lambda path, value, spec: formats.field(path, value, "", spec)),
    "math.fsum": (_ONE, lambda path, iterable: path.evaluate("math.fsum", _sequence(path, iterable))),
    "math.prod": (_ONE, lambda path, iterable: path.evaluate("math.prod", _sequence(path, iterable))),
    "operator.neg": (_ONE, lambda path, value: operators.apply(path, "neg", value)),
    "operator.pos": (_ONE, lambda path, value: operators.apply(path, "pos", value)),
    "operator.invert": (_ONE, lambda path, value: operators.apply(path, "invert", value)),
    "operator.abs": (_ONE, lambda path, value: path.evaluate("abs", term(path, value))),
    "operator.truth": (_ONE, conversions.truth),
    "operator.not_": (_ONE, lambda path, value: path.graph.negate(conversions.truth(path, value))),
    "operator.getitem": (_TWO, operators.subscript),
    "operator.contains": (_TWO, lambda path, container, item: operators.contained(path, item, container)),
    "operator.is_": (_TWO, operators.identical),
    "operator.is_not": (_TWO, lambda path, left, right: path.graph.negate(operators.identical(path, left, right))),
}
_VARIADIC = {"range": _range, "zip": _zip, "dict": _dict, "next": _next, "sorted": _sorted}


def call(path: Path, module: str, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    full_name = name if module == "builtins" else f"{module.lstrip('_')}.{name}"
    if full_name in _FIXED:
        signature, function = _FIXED[full_name]
        return function(path, *signatures.complete(full_name, signature, arguments, keywords))
    if full_name in _VARIADIC:
        return _VARIADIC[full_name](path, arguments, keywords)
    if full_name in ("min", "max"):
        return _extreme(path, name, arguments, keywords)
    if module == "_operator" and name in _SYMBOLS:
        return operators.binary(path, _SYMBOLS[name], *signatures.complete(full_name, _TWO, arguments, keywords))
    if module != "math" and full_name not in _PLAIN:
        raise NotCompiled(f"it calls {full_name}")
    arguments = signatures.positional(full_name, _SIGNATURES.get(full_name, {}), arguments, keywords)
    return path.evaluate(full_name, *(term(path, argument) for argument in arguments))
