"""The ways in which dirty data is usually handled: `try`, records, totals, sets and numbers of either class."""

import collections
import functools
import itertools
import operator
import re
import typing

import pytest
from against_cpython import _compile_small_lists, check, outcome, run_compiled  # noqa: F401

from nohassle import DataSource

LINES = ["1,2", "", "a,b", "7", " 8 ,0", "1,2,3", "é,٣", "1.5,-0.0", "😀,1_0", "4,", "k=12", "3,nan", "1,1,b"]
NUMERALS = ["".join(parts) for parts in itertools.product(["", *"1_- .e٣x\x1c\0", "inf"], repeat=3)]
Point = collections.namedtuple("Point", "x y", defaults=["none"])
NAMES = {
    "re": re,
    "Point": Point,
    "CODES": {"1": "one", "a": "A"},
    "PAIR": re.compile(r"(?P<key>\w)=(?P<n>\d+)(?P<z>z)?"),
}


def number(text):
    return int(text.strip()) if text else -1


def second(fields):
    return number(fields[1])


def define(body):
    scope = {**NAMES, "number": number, "second": second}
    exec("def f(x):\n p = x.split(',')\n " + body.replace("\n", "\n "), scope)
    return scope["f"]


def fold(reducer, pairs):
    groups = collections.defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return sorted((key, functools.reduce(reducer, values)) for key, values in groups.items())


@pytest.mark.parametrize("kind", ["int", "float"])
def test_what_is_no_number_is_caught(kind):
    check(define(f"try: return {kind}(x)\nexcept ValueError: return None"), NUMERALS)


@pytest.mark.parametrize(
    "body",
    [
        "try: return int(p[1])\nexcept IndexError: return -1\nexcept ValueError: return -2",
        "try: return p[-2]\nexcept LookupError: return x",
        "try: a, b = p; return int(a) / int(b)\nexcept (ValueError, ZeroDivisionError) as e: return None",
        "try: return PAIR.match(x).group('n')\nexcept AttributeError: return ''",
        "try: return PAIR.match(x)[1]\nexcept TypeError: return ''",
        "try: return CODES[p[0]]\nexcept KeyError: return '?'",
        "n = 1\ntry: n = 2; n = int(p[0]); n += int(p[1])\nexcept: n = -n\nelse: n *= 10\nfinally: n += 1\nreturn n",
        "try: a = int(p[0])\nexcept ValueError: a = 0\ntry: b = x[2]\nexcept IndexError: b = ''\nreturn a, b",
        "try: return str(int(x))\nexcept ValueError:\n try: return p[2]\n except IndexError: return 'neither'",
        "a = []\nfor s in p:\n try: n = int(s)\n except ValueError: continue\n a.append(n)\nreturn a",
        "t = 0\nfor s in p:\n try: t += int(s)\n except ValueError: pass\nreturn t",
        "try: return int(p[0]) if x and x[0] != '4' else int(p[1])\nexcept ValueError: return None",
        "try: return int(p[1])\nexcept ValueError: return None",
        "try: return x + str(second(p)), 1\nexcept IndexError: return x, 2\nexcept ValueError: return x, 3",
        "a = []\nfor s in p:\n try: a.append(number(s))\n except ValueError: a.append(0)\nreturn a",
        "most, text = 1, '>'\nfor s in p:\n most = max(most, len(s))\n if s: text += s\nreturn most, text",
        "return '1' in set(p), dict(a=1, b=x)['b']",
        "m = PAIR.match(x)\nreturn m and m.group(1)",
        "for s in p:\n if s.isdigit(): return s\nreturn None",
        "found = 'none'\nfor s in p:\n if len(s) > 1: found = s; break\nreturn found",
        "for name, marks in (('one', '1'), ('letter', 'abk')):\n for c in marks:\n  if c in x: return name\nreturn ''",
        "for s in p:\n try: return int(s)\n except ValueError: pass\nreturn -1",
        "n, t = 0, 0.5\nfor s in p:\n t = t + len(s)\n if s: n += 1\n elif x: n += 5\nreturn n, t",
        "for c in ',.=_ ': x = x.replace(c, '-')\nreturn x",
        "return list(zip(*[p[i:] for i in range(2)]))",
        "return len(set(p)), sorted(set(x), reverse=True)",
        "return isinstance(x, str), isinstance(p, (int, tuple)), isinstance(x == '', int), isinstance(x or None, str)",
        "return max(p[0], p[-1], key=len), min(p[0], p[-1], key=len), (x,) * 2",
        "n = max(len(x) - 2.5, 0)\nreturn f'{n} {n * 2} {-n} {n + 0.5} {n // 2} {n>1} {round(n)}', isinstance(n, int)",
        "k, n = (x, len(p) / len(x)) if x else ('', 0)\nreturn k + str(n)",
    ],
)
def test_idioms_compile(body):
    check(define(body), LINES)


@pytest.mark.parametrize(
    "body",
    [
        "try: return [int(s) for s in p]\nexcept ValueError: return []",
        "t = 0\ntry:\n for s in p: t += int(s)\nexcept ValueError: t = -t\nreturn t",
        "try: return next(s for s in p if s == 'b')\nexcept IndexError: return 'i'\nexcept StopIteration: return ''",
        "try: return int(x + '9' * 30)\nexcept ValueError: return None",
        "try: return str(int(x))\nexcept ValueError as e: return str(e)",
        "try:\n try: return int(p[1])\n except ValueError: return 1\nexcept IndexError: return 2",
        "t = 0\nfor s in p:\n if s == '2': break\n t += 1\nreturn t",
        "a = []\nfor s in p:\n if s == '2': return a\n a.append(s)\nreturn a",
        "def g():\n for s in p:\n  if s == '2': return\n  yield s\nreturn list(g())",
        "for s in p:\n if s == '1' or int(s + x[0] if x == '1,1,b' else 0): return s",
        "def g(rest):\n for s in p:\n  if s: return next(rest)\nrest = iter(x)\nreturn g(rest), list(rest)",
        "try: return list(map(number, p)), sorted(p, key=number)\nexcept ValueError: return None",
        "t = 1\nfor s in p:\n if s: t += 1\n else: t = max(t, 5)\nreturn t",
        "return list(dict(zip(('a', 'b'), p)).values())",
        "t = 1\nfor s in p: t += t\nreturn t",
        "t = 0\nfor s in p:\n if t < 2: t += len(s)\nreturn t",
        "t = k = 0\nfor s in p:\n t += k + 1\n k = 5\nreturn t",
        "t, a = 0, []\nfor s in p:\n t += 1\n a.append(t)\nreturn a",
        "t = 0\nfor s in p[1:]: t += len(s) / 2\nreturn t",
        "return sorted(set(p), key=len)",
        "return max(len(x) - 2.5, 0), {'a': x}, Point(x)",
        "return str(len(x) + 2**53 if x else 0.5)",
    ],
)
def test_near_misses_give_the_same_answers(body):
    function = define(body)
    assert outcome(DataSource(LINES).map(function).tolist) == repr([function(line) for line in LINES])


@pytest.mark.parametrize(
    "make, use",
    [
        ("return {'a': p[0], 'A': len(p)}", lambda d: (d["a"], d.get("A"), d.get("b", 1), "a" in d, "*record" in d)),
        ("return {'a': {'b': x}} if x else None", lambda d: d and d["a"]["b"]),
        ("m = PAIR.match(x)\nreturn m and m.groupdict()", lambda d: (d["key"], d["z"]) if d else None),
        ("return dict(zip(('a', 'b'), p + ['', '']))", lambda d: d["b"] + d["a"]),
        ("return Point(x, len(p))", lambda point: (point[-1], [first for first, _ in [point]])),
        ("return Point(y=len(p), x=x)", lambda point: (point.x, point.y)),
        ("return Point(x) if x else None", lambda point: point and point.y),
    ],
)
def test_records_pass_between_steps(make, use):
    function = define(make)
    assert run_compiled(DataSource(LINES).map(function).map(use)) == [use(function(line)) for line in LINES]


def test_a_named_tuple_is_no_dict_and_keeps_its_own_methods():
    class Empty(typing.NamedTuple):
        text: str

        def __len__(self):
            return 0

    assert DataSource(LINES).map(lambda x: Empty(x)).filter(bool).count() == 0
    assert outcome(DataSource(LINES).map(lambda x: Point(x)).map(lambda point: point["x"]).tolist) is TypeError
    assert outcome(DataSource(LINES).map(lambda x: {"x": x}).map(lambda d: d.x).tolist) is AttributeError


def test_a_sum_of_ints_and_floats_is_an_int_only_if_all_are():
    def totals(pairs):
        return DataSource(pairs).map(lambda pair: (pair[0], max(pair[1], 0))).reduce_by_key(operator.add)

    assert repr(run_compiled(totals([(0, -1.5), (0, 2.0), (1, 0.0)]))) == "[(0, 2.0), (1, 0.0)]"
    assert repr(totals([(0, -1.5), (1, 2.0)]).tolist()) == "[(0, 0), (1, 2.0)]"


@pytest.mark.parametrize("reducer", [operator.add, min, max])
def test_minus_zero(reducer):
    pairs = [(0, -0.0), (0, -0.0), (1, -0.0), (1, 1.0), (2, -0.0), (2, -1.0), (3, 1.0), (3, -1.0), (3, -0.0), (4, 0.0)]
    assert repr(run_compiled(DataSource(pairs).reduce_by_key(reducer))) == repr(fold(reducer, pairs))
    for keys in ([-0.0, 1.0, 0.0], [0.0, -0.0]):
        pairs = [(key, 1) for key in keys]
        assert repr(run_compiled(DataSource(pairs).reduce_by_key(reducer))) == repr(fold(reducer, pairs))


@pytest.mark.parametrize(
    "body",
    [
        *(
            f"{yes} if {left}[0] {symbol} {right}[0] else {no}"
            for yes, no in ("ab", "ba")
            for left, right in ("ab", "ba")
            for symbol in ("<", "<=", ">", ">=")
        ),
        "max(a, b, key=lambda v: (v[0], len(v[1])))",
        "min(b, a, key=lambda v: v[0])",
        "a",
        "(a[0] + b[0], b[1])",
        "(a[0], a[1] + b[1])",
    ],
)
def test_reducers_that_depend_on_order(body):
    reducer, pairs = eval(f"lambda a, b: {body}"), [(n % 7, (n % 3, str(n))) for n in range(300)]
    assert run_compiled(DataSource(pairs).reduce_by_key(reducer)) == fold(reducer, pairs)


def test_order_holds_across_tasks():
    count = 600_000
    numbers = DataSource(range(count))
    assert run_compiled(numbers.reduce(lambda a, b: max(a, b, key=lambda n: n % 10))) == [9]
    assert run_compiled(numbers.reduce(lambda a, b: a if a % 10 > b % 10 else b)) == [count - 1]
    lists = numbers.filter(lambda n: n % 1000 == 0).map(lambda n: [n]).reduce(operator.add)
    assert run_compiled(lists) == [list(range(0, count, 1000))]


@pytest.mark.parametrize("make", [str, int])
def test_long_containers(make):
    keys = [make(n * 3) for n in range(5000)]
    members, rates, items = set(keys), {key: n / 2 for n, key in enumerate(keys)}, [*map(make, range(-3, 40)), None]
    check(lambda x: (x in members, x in keys, x not in rates, rates.get(x), rates.get(x, -1.0)), items)
    check(lambda x: (rates[x], keys[int(x)]), items)
    keys.append(2**70 if make is int else "\ud800")
    assert DataSource(items).filter(lambda x: x in keys).tolist() == [x for x in items if x in keys]
    assert DataSource([3.0, 4.0]).filter(lambda x: x in members).tolist() == ([3.0] if make is int else [])


def test_sums_past_64_bits():
    pairs = [(0, 2**63 - 1), (0, 2**63 - 1), (1, -(2**63)), (1, -5), (1, -(2**63)), (2, -1)]
    assert run_compiled(DataSource(pairs).reduce_by_key(lambda a, b: b + a)) == fold(operator.add, pairs)
    assert run_compiled(DataSource([2**62] * 5).reduce(operator.add)) == [5 * 2**62]
    assert DataSource([2**62] * 5).reduce(operator.add).map(lambda n: n + 1).tolist() == [5 * 2**62 + 1]
    assert DataSource([2**62] * 5).map(lambda n: n * 4).reduce(operator.add).tolist() == [20 * 2**62]


def test_records_may_be_yielded_and_sorted():
    words = DataSource(LINES).flat_map(lambda x: [{"word": word, "line": x} for word in x.split(",")])
    expected = [x for _, x in sorted(((word, x) for x in LINES for word in x.split(",")), key=lambda pair: pair[0])]
    assert run_compiled(words.sort(lambda d: d["word"]).map(lambda d: d["line"])) == expected
    assert words.take(1) == [{"word": "1", "line": "1,2"}]


def test_positions_that_move_along_a_text():
    texts = ["plain text of some length", "é and 😀 make this one wider ✓" * 3, "é😀", ""] * 2
    check(lambda x: [(x[i : i + 3], x[i:], x[i : i - 2], x[-i:i]) for i in range(len(x) + 3)], texts)
    check(lambda x: [x[i] + x[(i * 7) % len(x)] + x[i - 1] for i in range(len(x))], texts)
