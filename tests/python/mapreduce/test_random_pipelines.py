"""Random DAGs of compiled and other functions on odd data, against a model in plain Python."""

import functools
import itertools
import operator
import random

import pytest
from seeding import seeds

from nohassle import DataSource, TextSource, persist_all
from nohassle.mapreduce import planning
from nohassle.sql import Session

SEEDS = seeds(80)
ODD = {
    "int": [0, -1, 2**62, -(2**63), 2**63 - 1, None, 2**70, True, 1.0],
    "str": ["", " ", "É ß", "a\u2003b", "-7", " 12 ", "\U0001f600", None],
}
# From a kind of item, to a step and the kind that it gives.
STEPS = {
    "int": [
        ("map", lambda x: x * 3 - 1, "int"),
        ("map", lambda x: 100 // x, "int"),
        ("map", lambda x: x if x % 3 else None, "int"),
        ("map", lambda x: 7, "int"),
        ("map", str, "str"),
        ("map", lambda x: (x % 4, x), "pair"),
        ("map", lambda x: (x, 12 % x), "pair"),
        ("map", lambda x: (x, 1), "pair"),
        ("filter", lambda x: x is not None, "int"),
        ("filter", lambda x: x != 0, "int"),
        ("filter", lambda x: 50 % x > 1, "int"),
        ("flat_map", lambda x: [x, -x], "int"),
        ("flat_map", lambda x: [(x % 2, x), (2, 1)], "pair"),
        ("sort", None, "int"),
        ("sort", lambda x: x % 3, "int"),
        ("sort", lambda x: (x % 2, 9 // x), "int"),
        ("reduce", operator.add, "int"),
        ("reduce", min, "int"),
        ("reduce", operator.sub, "int"),
    ],
    "str": [
        ("map", str.strip, "str"),
        ("map", lambda s: s.upper() + "!", "str"),
        ("map", len, "int"),
        ("map", int, "int"),
        ("map", lambda s: (len(s), ord(s[0])), "pair"),
        ("filter", bool, "str"),
        ("flat_map", lambda s: s.split(), "str"),
        ("flat_map", lambda s: [(len(word), 1) for word in s.split() if word != "3"], "pair"),
        ("flat_map", lambda s: [int(word) for word in s.split()], "int"),
        ("sort", len, "str"),
        ("sort", None, "str"),
        ("reduce", max, "str"),
    ],
    "pair": [
        ("map", lambda p: p[0], "int"),
        ("map", lambda p: p[0] and p[1], "int"),
        ("map", lambda p: (p[1], p[0]), "pair"),
        ("map", lambda p: f"{p[0]} {p[1]}", "str"),
        ("filter", lambda p: p[0] != 0, "pair"),
        ("filter", lambda p: p[1] > 0 and p[0] != 1, "pair"),
        ("sort", lambda p: p[1], "pair"),
        ("sort", None, "pair"),
        ("reduce", lambda a, b: (a[0] + b[0], max(a[1], b[1])), "pair"),
        ("reduce_by_key", operator.add, "pair"),
        ("reduce_by_key", max, "pair"),
        ("reduce_by_key", lambda a, b: a - b, "pair"),
        ("group_by_key", None, "group"),
    ],
    "group": [("map", lambda g: (g[0], g[1][-1]), "pair"), ("flat_map", lambda g: g[1], "int")],
    "joined": [("map", lambda j: j[1], "pair"), ("map", lambda j: (j[0], j[1][1]), "pair")],
}


def by_key(table):
    return sorted(table.items(), key=lambda entry: (entry[0] is not None, entry[0]))


def grouped(pairs):
    table = {}
    for key, value in pairs:
        table.setdefault(key, []).append(value)
    return table


def model(verb, function, option, items, others=None):
    if verb in ("map", "filter"):
        yield from {"map": map, "filter": filter}[verb](function, items)
    elif verb == "flat_map":
        yield from (part for item in items for part in function(item))
    elif verb == "sort":
        keyed = [(function(item) if function else item, item) for item in items]
        yield from (item for _, item in sorted(keyed, key=lambda pair: pair[0], reverse=not option))
    elif verb == "reduce":
        yield from (functools.reduce(function, items, first) for first in items)
    elif verb == "reduce_by_key":
        table = {}
        for key, value in items:
            table[key] = function(table[key], value) if key in table else value
        yield from by_key(table)
    elif verb == "group_by_key":
        yield from by_key(grouped(items))
    elif verb == "distinct":
        seen = set()
        yield from (item for item in items if item not in seen and not seen.add(item))
    elif verb == "union":
        yield from itertools.chain(items, others)
    else:
        lefts, rights = grouped(items), grouped(others)
        for key, _ in by_key(lefts | rights):
            left = lefts.get(key, [None] * (option in ("right", "full")))
            right = rights.get(key, [None] * (option in ("left", "full")))
            yield from ((key, pair) for pair in itertools.product(left, right))


class Case:
    """Each node is a pipeline, the kind of its items, and a function that makes its model from the others'."""

    def __init__(self, seed, session, folder):
        self.random = random.Random(seed)
        self.calls = []
        self.nodes = [self.source(session, folder / f"in{i}") for i in range(self.random.randint(1, 2))]
        self.joins = 0
        for _ in range(self.random.randint(1, 7)):
            self.nodes.append(self.step())

    def source(self, session, path):
        pick = self.random
        form, size = pick.choice(["list", "list", "range", "text", "frame"]), pick.choice([0, 1, 5, 30, 30])
        kind = "str" if form == "text" or (form == "list" and pick.random() < 0.3) else "int"
        usual = [str(i) for i in range(9)] if kind == "str" else range(1, 20)
        odd = pick.sample(ODD[kind], pick.choice([0, 0, 1, 2]))
        items = [pick.choice(odd if odd and pick.random() < 0.1 else usual) for _ in range(size)]
        if form in ("range", "frame"):
            items = range(start := pick.randint(-3, 3), start + size)
        if form == "text":
            items = [item for item in items if item is not None]
            path.write_text("".join(item + "\n" for item in items))
            pipeline = TextSource(path, session=session)
        elif form == "frame":
            pipeline = DataSource(session.range(items.start, items.stop)).map(lambda row: row.id)
        else:
            pipeline = DataSource(items, session=session)
        return pipeline, kind, lambda open_node: iter(items)

    def step(self):
        pick = self.random
        first = len(self.nodes) - 1 if pick.random() < 0.75 else pick.randrange(len(self.nodes))
        pipeline, kind, _ = self.nodes[first]
        second = pick.choice([i for i, node in enumerate(self.nodes) if node[1] == kind])
        other, chance = self.nodes[second][0], pick.random()
        if chance < 0.15:
            return pipeline.union(other), kind, lambda at: model("union", None, None, at(first), at(second))
        if chance < 0.35 and kind == "pair" and self.joins < 1:
            self.joins += 1
            how = pick.choice(["inner", "left", "right", "full"])
            return pipeline.join(other, how), "joined", lambda at: model("join", None, how, at(first), at(second))
        if chance > 0.93:
            return pipeline.distinct(), kind, lambda at: model("distinct", None, None, at(first))
        verb, function, kind = pick.choice(STEPS[kind])
        if verb in ("map", "filter") and pick.random() < 0.15:
            function = functools.partial(noted, self.calls, len(self.nodes), function)
        ascending = pick.random() < 0.5
        arguments = {"sort": (function, ascending), "group_by_key": ()}.get(verb, (function,))
        return getattr(pipeline, verb)(*arguments), kind, lambda at: model(verb, function, ascending, at(first))

    def models(self, outputs):
        @functools.cache
        def shared(number):
            return itertools.tee(self.nodes[number][2](open_node), 1)[0]

        def open_node(number):
            return shared(number).__copy__()

        return [open_node(number) for number in outputs]

    def outcome(self, action):
        """What it gives or that it raises, and the calls of each function that does not compile."""
        self.calls.clear()
        try:
            result = repr(action())
        except (ArithmeticError, TypeError, ValueError, LookupError, AttributeError) as error:
            assert type(error).__module__ == "builtins", error
            return "an exception", None
        return result, repr(sorted(self.calls, key=lambda call: call[0]))


def noted(calls, number, function, item):
    calls.append((number, item))
    return function(item)


def until_error(items):
    given = []
    try:
        for item in items:
            given.append(item)
    except (ArithmeticError, TypeError, ValueError, LookupError, AttributeError):
        given.append("an exception")
    return given


def persisted(case, numbers, folder):
    persist_all({folder / f"out{number}": case.nodes[number][0] for number in numbers})
    return [TextSource(folder / f"out{number}").tolist() for number in numbers]


def check(case, folder, is_embedded):
    last = len(case.nodes) - 1
    pipeline, count = case.nodes[last][0], case.random.randint(0, 6)
    some = case.random.sample(range(last + 1), case.random.randint(1, min(3, last + 1)))
    actions = {
        "tolist": (pipeline.tolist, lambda: list(*case.models([last]))),
        "count": (pipeline.count, lambda: len(list(*case.models([last])))),
        "take": (lambda: pipeline.take(count), lambda: list(itertools.islice(*case.models([last]), count))),
        "loop": (lambda: until_error(pipeline), lambda: until_error(*case.models([last]))),
        "persist": (lambda: persisted(case, some, folder), lambda: [list(map(str, m)) for m in case.models(some)]),
    }
    for name, (action, modelled) in actions.items():
        (result, calls), (expected, expected_calls) = case.outcome(action), case.outcome(modelled)
        assert result == expected, name
        assert calls == expected_calls or not is_embedded or "an exception" in result, name


@pytest.mark.parametrize(
    ("settings", "share"),
    [({}, 1), ({"batch_rows": 3, "split_bytes": 40, "memory": "8M"}, 1), ({"workers": 2, "split_bytes": 100}, 0.07)],
    ids=["usual", "tiny", "workers"],
)
def test_random_pipelines(settings, share, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", False)
    compiled = reruns = 0
    with Session(**settings) as session:
        for seed in SEEDS[: int(len(SEEDS) * share)]:
            folder = tmp_path / str(seed)
            folder.mkdir()
            case = Case(f"{settings}{seed}", session, folder)
            try:
                check(case, folder, "workers" not in settings)
            except BaseException as failure:
                failure.add_note(f"seed {seed}")
                case.nodes[-1][0].explain()
                raise
            compiled += sum(case.nodes[-1][0].last_run.compiled)
            reruns += len(case.nodes[-1][0].last_run.reruns)
    assert compiled > len(SEEDS) * share / 2 and (reruns > 0 or share < 1)
