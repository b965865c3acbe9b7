"""What is read from a function's bytecode, and what is refused."""

import builtins
import collections
import functools
import math
import operator
import re

import pytest

from nohassle import DataSource
from nohassle.mapreduce import planning
from nohassle.mapreduce.reading import NotCompiled, read
from nohassle.sql import terms

LINES = ["a b c", "", "k=12 x", " é\u2003ß "]
PAIR = re.compile(r"(\w+)=(\d+)")


@pytest.fixture(autouse=True)
def compile_short_lists(monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", False)


def define(source):
    scope = {}
    exec(source, scope)
    return scope["f"]


def reading(function):
    return read(function, [terms.exact("x")])


def compiled(pipeline):
    items = pipeline.tolist()
    assert pipeline.last_run.compiled == [True] and not pipeline.last_run.reruns, pipeline.last_run
    return items


def bigrams(line):
    words = line.split()
    return [tuple(words[i : i + 2]) for i in range(len(words) - 1)]


def neighbours(line):
    words = line.split()
    return zip(words, words[1:], strict=False)


def trigrams(line, n=3):
    words = line.split()
    return (" ".join(words[i : i + n]) for i in range(len(words) - n + 1))


def counted(line):
    for word in line.split():
        if word != "b":
            yield word, 1
    yield from [("end", 0)]


def appended(line):
    found = []
    for number, word in enumerate(line.split(), 1):
        if word == "a":
            continue
        found.append((word.upper(), number))
    return found


def settings(line):
    if not (found := PAIR.search(line)):
        return []
    name, value = found.groups()
    return [(name, int(value))]


@pytest.mark.parametrize(
    "function", [bigrams, neighbours, trigrams, counted, appended, settings, str.split, PAIR.findall]
)
def test_ways_to_give_several_items(function):
    assert compiled(DataSource(LINES).flat_map(function)) == [item for line in LINES for item in function(line)]


class Scale:
    __slots__ = ("factor",)
    Range = collections.namedtuple("Range", "low high")
    limits = Range(1, 9)

    def __init__(self, factor):
        self.factor = factor

    @property
    def double(self):
        return 2 * self.factor

    def __call__(self, x):
        return min(x * self.double, self.limits.high)


@pytest.mark.parametrize("function", [Scale(2), Scale(3).__call__, functools.partial(operator.sub, 5), math.sqrt, str])
def test_callables_that_are_not_functions(function):
    assert compiled(DataSource([1, 4]).map(function)) == [function(1), function(4)]


def test_percent_takes_a_tuple_that_is_computed():
    pipeline = DataSource(["a=b"]).map(define("f = lambda x: '%s %s %s' % x.partition('=')"))
    assert compiled(pipeline) == ["a = b"]


def test_captured_values_are_read_at_each_action():
    allowed = {1}
    pipeline = DataSource([1, 2]).filter(lambda x: x in allowed)
    assert compiled(pipeline) == [1]
    allowed.add(2)
    assert compiled(pipeline) == [1, 2]
    assert reading(lambda x: x in allowed).captures
    assert not reading(lambda x: math.floor(x * math.pi) + len(x)).captures


def test_a_builtin_is_known_by_what_it_is(monkeypatch):
    assert compiled(DataSource([-2]).map(define("len = abs\nf = lambda x: len(x)"))) == [2]
    monkeypatch.setattr(builtins, "chr", lambda x: x + 1)
    monkeypatch.setattr(math, "sqrt", math.fabs)
    assert compiled(DataSource([-5]).map(lambda x: math.sqrt(chr(x)))) == [4.0]


def test_the_source_file_is_never_read(tmp_path):
    (file := tmp_path / "job.py").write_text("f = lambda x: x - 1")
    assert compiled(DataSource([1]).map(define(compile("f = lambda x: x + 1", file, "exec")))) == [2]


@pytest.mark.parametrize(
    "body",
    [
        "unused = 1 // x; return 0",
        "return (1 // x, 2)[1]",
        "y = 1 // x; return y if x else 0",
        "[1 // y for y in [x]]; return 0",
        "return len([0 for y in range(2) if (z := 1 // x) or True])",
        "return 0 if x else 1 / 0",
    ],
)
def test_what_raises_is_kept_though_unused(body):
    function = define(f"def f(x): {body}")
    assert compiled(DataSource([1]).map(function)) == [function(1)]
    with pytest.raises(ZeroDivisionError):
        DataSource([1, 0]).map(function).tolist()


def test_a_list_changed_in_place_is_left_to_cpython():
    def extended(x):
        same = x
        same += [0]
        return x

    assert DataSource([[1]]).map(extended).tolist() == [[1, 0]]
    assert DataSource([(1,)]).map(lambda x: "%s" % x).tolist() == ["1"]  # noqa: UP031


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("f = lambda x: print(x)", "it calls print"),
        ("import random\nf = lambda x: random.random()", "it calls random"),
        ("f = lambda x: x and f(x - 1)", "is recursive"),
        ("f = lambda x: missing", "missing, which is not defined"),
        ("f = lambda x, y: x", "do not match the parameters"),
        ("f = lambda x: x + 2**64", "more than 64 bits"),
        ("f = lambda x: x + '\\ud800'", "surrogate"),
        ("class Text(str): pass\nT = Text()\nf = lambda x: x + T", "an object of type Text"),
        ("f = lambda x: (y for y in x)", "a generator as a value"),
        ("f = lambda x: {y: 1 for y in x}", "it builds a dict"),
        ("seen = []\nf = lambda x: seen.append(x)", "it changes a container with append"),
        ("def f(x):\n global n\n n = x", "it changes the global n"),
        ("def f(x):\n while x: x -= 1", "it has a while loop"),
        ("def f(x):\n n = 0\n for y in x: n += n * y\n return n", "it has a loop that changes n"),
        ("def f(x):\n y = 0\n for y in x: pass\n return y", "it has a loop that changes y"),
        ("def f(x):\n for y in range(x):\n  if y: return y", "it has a loop that it leaves early"),
        (
            "def f(x):\n a = []\n for y in x:\n  if y not in a: a.append(y)\n return a",
            "a list that it has already used",
        ),
        ("def f(x):\n a, b = [], []\n for y in x: a.append(b); b.append(y)\n return a", "already used"),
        ("def f(x):\n g = iter(x)\n return list(g), list(g)", "more than once"),
        ("def f(x):\n k, a = 0, []\n for y in (z + k for z in x): k = y; a.append(y)\n return a", "changes k"),
        ("def f(x):\n if x: y = 1\n return y", "it may read y before"),
        ("def f(x):\n with x: return 0", "it has a with statement"),
        ("def f(x):\n" + " x = x + x\n" * 100 + " return x", "it is too large"),
        ("def f(x):\n" + " if x > 1: x -= 1\n" * 100 + " return x", "it is too large"),
    ],
)
def test_reasons(source, reason):
    with pytest.raises(NotCompiled, match=reason):
        reading(define(source))


def test_explain_gives_the_reason(capsys):
    DataSource([1, 2]).map(lambda x: print(x)).explain()
    assert "runs in CPython: it calls print" in capsys.readouterr().out


def test_branches_do_not_multiply():
    function = define("f = lambda x: " + " and ".join(f"(x > {i} or x < {-i})" for i in range(25)))
    assert compiled(DataSource([3, 30, -30]).filter(function)) == [30, -30]


def test_reading_runs_none_of_the_users_code():
    calls = []

    class Watched:
        def __getattr__(self, name):
            calls.append(name)

        def __bool__(self):
            return bool(calls.append("bool"))

        @property
        def size(self):
            return calls.append("size")

    watched = Watched()
    for function in (lambda x: watched.other, lambda x: watched.size, lambda x: 1 if watched else 2, watched):
        with pytest.raises(NotCompiled):
            reading(function)
    assert not calls
