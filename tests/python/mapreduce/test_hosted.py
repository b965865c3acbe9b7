"""The operators on Python objects, against plain Python, in memory and spilled."""

import collections
import dataclasses
import datetime
import enum
import functools
import gc
import itertools
import operator
import os
import random
import signal
import subprocess
import sys
import threading
import traceback
import tracemalloc
import weakref
from decimal import Decimal
from fractions import Fraction

import pytest

from nohassle.mapreduce import hosted
from nohassle.sql import Row

PLENTY = 1 << 30
NAN = float("nan")
Point = collections.namedtuple("Point", "x y")
memories = pytest.mark.parametrize("memory", [1, 20_000, PLENTY])


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass(frozen=True)
class Unordered:
    number: int


class OnlyLessThan:
    def __init__(self, number, label):
        self.number, self.label = number, label

    def __lt__(self, other):
        return self.number < other.number


class Plain:
    pass


def same(actual, expected):
    """Tells 1 from 1.0 and True, and a tuple from a list."""
    assert repr(list(actual)) == repr(list(expected))


def groups(pairs):
    table = {}
    for key, value in pairs:
        table.setdefault(key, []).append(value)
    return table


def random_pairs(seed, count=400):
    """Keys that Python can order, some equal though of different classes and some that share a hash."""
    rng = random.Random(seed)
    keys = [
        lambda: rng.choice([int, float, Decimal, Fraction])(rng.randrange(-3, 40)),
        lambda: "".join(rng.choices("aé😀", k=rng.randrange(4))),
        lambda: (rng.randrange(-2, 3), rng.choice("xyz")),
        lambda: datetime.date(2020, 1, rng.randrange(1, 30)),
    ]
    return [(keys[seed % len(keys)](), number) for number in range(count)]


def random_maker(rng, depth=0):
    """Makes values of one random type."""
    kind = rng.randrange(7 if depth < 3 else 5)
    parts = [random_maker(rng, depth + 1) for _ in range(rng.randint(1, 3) if kind >= 5 else 0)]
    make = [
        lambda: rng.random() < 0.5,
        lambda: rng.choice([0, -1, 2**63 - 1, -(2**63)]),
        lambda: rng.choice([-0.0, 1.5, float("inf"), NAN]),
        lambda: "a\0é😀" * rng.randrange(4),
        lambda: rng.randbytes(rng.randrange(20)),
        lambda: tuple(part() for part in parts),
        lambda: [parts[0]() for _ in range(rng.randrange(3))],
    ][kind]
    return lambda: None if rng.random() < 0.1 else make()


def test_loaded_items_come_back_exactly():
    rng = random.Random(1)
    for count in [0, 1, 20_000] + [30] * 200:
        make = random_maker(rng)
        items = [make() for _ in range(count)]
        same(hosted.unload([hosted.load(items, keep_identity=False)]), items)


def looped():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ([1, True], "mix bool"),
        ([(1,), (1.0,)], "mix float"),
        ([2**63], "64 bits"),
        (["\ud800"], "surrogate"),
        ([Point(1, 2)], "Point"),
        ([Colour.RED], "Colour"),
        ([(1, [2])], "list"),
        ([(1,), (1, 2)], "length"),
        ([NAN], "NaN"),
        (["x" * 2**20] * 2**11, "1 GiB"),
        ([functools.reduce(lambda pair, _: (pair, pair), range(60), 0)], "too wide or too deep"),
    ],
)
def test_what_would_change_is_not_loaded(items, reason):
    assert reason in hosted.load(items)


def test_a_list_that_holds_itself_is_not_loaded():
    assert "too deep" in hosted.load(looped(), keep_identity=False)


def test_layouts(spark):
    frame = spark.sql("select named_struct('0', 1, '1', named_struct('a', 2)) t, named_struct('*', array(3, 4)) v")
    rows = [frame._engine.collect(frame._relation)]
    same(hosted.unload(rows), [(1, Row(a=2))])
    same(hosted.unload(rows, "tuple"), [((1, Row(a=2)), (3, 4))])
    same(hosted.unload(rows, "row"), [Row(t=(1, Row(a=2)), v=(3, 4))])


def test_items_never_share_a_list(spark):
    frame = spark.sql("select array(array(1)) from range(3)")
    first, second, _ = hosted.unload([frame._engine.collect(frame._relation)])
    first[0].append(2)
    assert second == [[1]]


@pytest.mark.parametrize("seed", range(30))
def test_chains_call_functions_in_the_order_that_builtins_do(seed):
    def run(steps):
        rng, calls, stream = random.Random(seed), [], range(12)
        bodies = [lambda x: x * 3 + 1, lambda x: x % 3, lambda x: (x + i for i in range(x % 4))]
        for number in range(rng.randint(1, 6)):
            kind = rng.randrange(3)
            stream = steps[kind](stream, lambda x, n=number, body=bodies[kind]: calls.append((n, x)) or body(x), "s")
        for item in stream:
            calls.append(item)
        return calls

    builtins = [
        lambda items, function, _: map(function, items),
        lambda items, function, _: filter(function, items),
        lambda items, function, _: itertools.chain.from_iterable(map(function, items)),
    ]
    assert run([hosted.map_items, hosted.filter_items, hosted.flat_map_items]) == run(builtins)


def test_a_long_chain_needs_no_stack():
    stream = range(3)
    for _ in range(20_000):
        stream = hosted.flat_map_items(hosted.map_items(stream, abs, "map"), lambda x: [x + 1], "flat_map")
    assert list(stream) == [20_000, 20_001, 20_002]


CALLERS = {
    "map": lambda items, f: hosted.map_items(items, f, "the step"),
    "filter": lambda items, f: hosted.filter_items(items, f, "the step"),
    "flat_map": lambda items, f: hosted.flat_map_items(items, lambda x: [f(x)], "the step"),
    "generator": lambda items, f: hosted.flat_map_items(items, lambda x: (f(x) for _ in "1"), "the step"),
    "sort": lambda items, f: hosted.sort(items, f, True, "the step", PLENTY),
    "reduce": lambda items, f: hosted.reduce(items, lambda _, x: f(x), "the step"),
    "by key": lambda items, f: hosted.reduce_by_key(((0, x) for x in items), lambda _, x: f(x), "the step", PLENTY),
    "spilled": lambda items, f: hosted.reduce_by_key(((0, x) for x in items), lambda _, x: f(x), "the step", 1),
}


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.parametrize(("thrown", "caught"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
def test_an_exception_names_its_step_and_record(caller, thrown, caught):
    def choosy(item):
        if item.startswith("bad"):
            raise thrown
        return item

    with pytest.raises(caught) as raised:
        list(hosted.map_items(CALLERS[caller](["a", "b", "bad" * 9999, "c"], choosy), str, "later"))
    (note,) = raised.value.__notes__
    assert note.startswith("the step failed on the record ") and "badbad" in note and len(note) < 400
    assert "in choosy" in "".join(traceback.format_exception(raised.value))


def test_a_record_without_a_repr_does_not_hide_the_exception():
    with pytest.raises(ZeroDivisionError):
        list(hosted.map_items([10**5000], lambda x: x // 0, "map"))


@pytest.mark.parametrize(
    "endless",
    [
        lambda: hosted.filter_items(itertools.repeat(0), bool, "filter"),
        lambda: hosted.reduce_by_key(itertools.repeat((0, 0)), max, "reduce_by_key", PLENTY),
    ],
)
def test_a_signal_stops_a_loop_of_builtins(endless):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            list(endless())
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_cycle_through_a_chain_is_collected():
    owner = Plain()
    owner.stream = hosted.map_items(hosted.flat_map_items([owner], lambda x: [x, x], "flat_map"), id, "map")
    next(owner.stream)
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None


@memories
@pytest.mark.parametrize("seed", range(4))
def test_by_key_operators(seed, memory):
    pairs = random_pairs(seed)
    expected = sorted(groups(pairs).items())
    same(hosted.group_by_key(pairs, "s", memory), expected)
    folds = [(key, functools.reduce(operator.sub, values)) for key, values in expected]
    same(hosted.reduce_by_key(map(list, pairs), operator.sub, "s", memory), folds)
    same(hosted.distinct((key for key, _ in pairs), "s", memory), groups(pairs))


@memories
@pytest.mark.parametrize(("seed", "how"), list(enumerate(["inner", "left", "right", "full"])))
def test_joins(seed, how, memory):
    for left_count, right_count in (15, 150), (150, 15), (0, 3), (3, 0):
        left, right = random_pairs(seed, left_count), random_pairs(seed + 4, right_count)
        lefts, rights = groups(left), groups(right)
        expected = [
            (key, pair)
            for key in sorted(lefts | rights)
            if (key in lefts or how in ("right", "full")) and (key in rights or how in ("left", "full"))
            for pair in itertools.product(lefts.get(key, [None]), rights.get(key, [None]))
        ]
        same(hosted.join(left, right, how, "s", memory), expected)


@pytest.mark.parametrize("memory", [1, 2000, 100_000, PLENTY])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorts_are_stable(ascending, memory):
    pairs, asked = random_pairs(0, 200 if memory <= 2000 else 3000), []
    expected = sorted(pairs, key=operator.itemgetter(0), reverse=not ascending)
    same(hosted.sort(pairs, lambda pair: asked.append(pair) or pair[0], ascending, "s", memory), expected)
    assert asked == pairs
    objects = hosted.sort(itertools.starmap(OnlyLessThan, pairs), None, ascending, "s", memory)
    same(((each.number, each.label) for each in objects), expected)


@memories
def test_keys_that_python_cannot_order(memory):
    day, noon = datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 12)
    ties = [Colour.BLUE, Colour.RED], [Plain(), Plain()], [Unordered(2), Unordered(1)]
    keys = [None, -1, Decimal("0.5"), 2**70, NAN, "", "a", b"a", (), (None, 1), (1, None), (1, "a"), ("a",)]
    keys += [
        frozenset("b"),
        frozenset("ab"),
        *ties[0],
        *ties[1],
        *ties[2],
        day,
        noon,
        noon.replace(tzinfo=datetime.UTC),
    ]
    shuffled = random.Random(2).sample(keys * 9, len(keys) * 9)
    pairs = [(key, 1) for key in [*itertools.chain(*ties), *shuffled]]
    assert list(hosted.reduce_by_key(pairs, operator.add, "s", memory)) == [(k, len(groups(pairs)[k])) for k in keys]
    with pytest.raises(TypeError, match="'<' not supported"):
        list(hosted.sort(["a", None], None, True, "s", memory))


@memories
def test_bad_pairs_and_keys_raise_what_python_does(memory):
    good = [(1, 1), (2, 2)]
    with pytest.raises(ValueError, match="too many values"):
        list(hosted.group_by_key([*good, (1, 2, 3)], "s", memory))
    with pytest.raises(TypeError, match="cannot unpack"):
        list(hosted.join(good, [*good, 3], "inner", "s", memory))
    with pytest.raises(TypeError, match="unhashable") as raised:
        list(hosted.distinct([*good, [3]], "s", memory))
    assert "[3]" in raised.value.__notes__[0]


@memories
def test_empty_input(memory):
    assert not list(hosted.reduce([], max, "s"))
    assert not list(hosted.reduce_by_key([], max, "s", memory))
    assert not list(hosted.sort([], None, True, "s", memory))
    assert not list(hosted.distinct([], "s", memory))
    assert not list(hosted.Spool([], memory))


def test_distinct_reads_no_further_than_it_must():
    assert list(itertools.islice(hosted.distinct(itertools.count(), "s", PLENTY), 3)) == [0, 1, 2]


class CannotBeUnpickled(Exception):
    def __init__(self, first, second):
        super().__init__(first)


@pytest.mark.parametrize("value", [threading.Lock(), lambda: 0, object(), CannotBeUnpickled(1, 2)])
def test_what_cannot_be_copied_stays_in_memory(value):
    pairs = [(number % 7, value) for number in range(50)]
    assert list(hosted.sort(pairs, lambda pair: pair[0], True, "s", 500)) == sorted(pairs)
    assert list(hosted.Spool(pairs, 500)) == pairs


class Slotted:
    __slots__ = ("label",)


class WeaklySlotted(Slotted):
    __slots__ = ("__weakref__",)


@pytest.mark.parametrize("kind", [Plain, Slotted, WeaklySlotted])
@pytest.mark.parametrize("are_held", [False, True])
def test_a_spilled_object_is_still_itself(kind, are_held):
    held = []

    def pairs():
        owners = [kind() for _ in range(3)]
        for number, owner in enumerate(owners):
            owner.label = number, owner
        held.extend(owners if are_held else ())
        yield from ((owners[number % 3], number) for number in range(60))

    ordered = hosted.sort(hosted.Spool(pairs(), 200), operator.itemgetter(1), False, "s", 200)
    groups = {owner.label: values for owner, values in hosted.group_by_key(ordered, "s", 200)}
    assert sorted((number, values) for (number, _), values in groups.items()) == [
        (number, list(range(57 + number, -1, -3))) for number in range(3)
    ]
    assert all(owner.label[1] is owner for _, owner in groups) and set(held) <= {owner for _, owner in groups}


def test_objects_that_nothing_else_holds_leave_memory():
    alive = weakref.WeakSet()

    def make(number):
        item = OnlyLessThan(-number, "x" * 100)
        alive.add(item)
        return item

    ordered = hosted.sort(map(make, range(2000)), None, True, "s", 20_000)
    assert next(ordered).number == -1999 and len(alive) < 200
    assert [item.number for item in ordered] == list(range(-1998, 1))


def test_instances_of_a_local_class_spill():
    local = collections.namedtuple("Local", "number")
    first = local(0)
    copy, *_ = hosted.sort([local(2), first, local(1)], None, True, "s", 1)
    assert type(copy) is local and copy == first and copy is not first


@memories
def test_readers_of_a_spool_take_turns(memory):
    rng, source = random.Random(3), itertools.count()
    spool = hosted.Spool(map(str, source), memory)
    readers = [(iter(spool), []) for _ in range(3)]
    for _ in range(60):
        reader, seen = rng.choice(readers)
        seen += itertools.islice(reader, rng.randrange(50))
    assert all(seen == list(map(str, range(len(seen)))) for _, seen in readers)
    assert next(source) == max(len(seen) for _, seen in readers)


def test_every_reader_of_a_spool_meets_its_error():
    spool = hosted.Spool((1 // x for x in (1, 0)), PLENTY)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            list(spool)


@pytest.mark.parametrize(
    "operate",
    [
        lambda pairs, memory: hosted.sort(pairs, None, True, "s", memory),
        lambda pairs, memory: hosted.group_by_key(pairs, "s", memory),
        lambda pairs, memory: hosted.reduce_by_key(((k % 99, v) for k, v in pairs), operator.add, "s", memory),
        lambda pairs, memory: hosted.distinct(pairs, "s", memory),
        lambda pairs, memory: hosted.join([(0, 0)], ((0, v) for _, v in pairs), "inner", "s", memory),
        hosted.Spool,
    ],
)
def test_memory_is_bounded(operate):
    memory = 2 << 20
    tracemalloc.start()
    try:
        collections.deque(operate(((n * 7919 % 1000, f"{n:12000}") for n in range(1000)), memory), 0)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * memory
    finally:
        tracemalloc.stop()


def test_no_reference_leaks(tmp_path):
    item, name = ("key" * 9, 10**12), "a step"

    def passes(*values):
        return values[0]

    def fails(*values):
        raise ValueError

    def run(number):
        for function in passes, fails:
            streams = [caller([item] * 3, function) for caller in CALLERS.values()]
            streams += [hosted.group_by_key([item] * 3, name, PLENTY), hosted.filter_items([item], callable, name)]
            streams += [hosted.unload([hosted.load([item])]), hosted.Spool([item] * 3, 1)]
            next(hosted.flat_map_items([item], passes, name))
            for stream in streams:
                try:
                    list(stream)
                except ValueError:
                    continue
        hosted.persist(item, tmp_path / str(number), name)

    def counts():
        gc.collect()
        return [sys.getrefcount(each) for each in (item, *item, name, passes, fails)], len(os.listdir("/proc/self/fd"))

    run(0)
    before = counts()
    run(1)
    assert counts() == before


EQUAL_KEYS = """[
    [1, 1.0, True, Decimal(1), Fraction(1), 1 + 0j], [0.5, Decimal("0.50")], [2**70, 2.0**70],
    [None], ["a\\ud800"], [b"a"],
    [(1, "a", None), (1.0, "a", None), namedtuple("P", "a b c")(1, "a", None)], [frozenset("abc"), frozenset("cba")],
    [date(2020, 1, 2)], [datetime(2020, 1, 2)], [timedelta(3)], ["x", StrEnum("E", "x").x],
    [datetime(2020, 1, 3, 1, tzinfo=UTC), datetime(2020, 1, 3, 2, tzinfo=timezone(timedelta(hours=1)))],
]"""


def test_equal_keys_hash_alike_in_every_process():
    program = f"""
from collections import namedtuple
from datetime import *
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from nohassle.mapreduce.hosted import stable_hash
for keys in {EQUAL_KEYS}:
    (only,) = set(map(stable_hash, keys))
    print(only)
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "PYTHONHASHSEED": seed}).split()
        for seed in "12"
    )
    assert first == second and len(set(first)) == 13


def test_persist_appears_whole_or_not_at_all(tmp_path, fails):
    hosted.persist([1, "é", (None, 2.0)], tmp_path / "a/out", "persist")
    assert (tmp_path / "a/out/part_00000").read_text() == "1\né\n(None, 2.0)\n"
    with fails("PATH_ALREADY_EXISTS"):
        hosted.persist(map(pytest.fail, "x"), tmp_path / "a/out", "persist")
    with pytest.raises(ZeroDivisionError):
        hosted.persist((1 // x for x in (1, 0)), tmp_path / "b/out", "persist")
    with pytest.raises(UnicodeEncodeError):
        hosted.persist(["\ud800"], tmp_path / "c", "persist")
    assert os.listdir(tmp_path) == ["a"] and os.listdir(tmp_path / "a") == ["out"]
