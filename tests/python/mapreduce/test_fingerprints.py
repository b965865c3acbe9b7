"""A fingerprint follows all that a value's behaviour depends on, and nothing else."""

import os
import subprocess
import sys
import threading
import types

import pytest

from nohassle.mapreduce.reading import NoFingerprint, fingerprint

# Each has one "1" that bears on what `f` does, and may have a "7" that does not.
SOURCES = [
    "f = lambda x: x + 1",
    "f = lambda x, y=1: x + y",
    "f = lambda x, *, y=1: x + y",
    "f = (lambda y: lambda x: x + y)(1)",
    "N, M = 1, 7\nf = lambda x: [y + N for y in x]",
    "N = 1\ndef g(x): return f(x) + N\ndef f(x): return g(x)",
    "def f(x): return f.n\nf.n = 1",
    "WORDS = {'a', 'b', 'c', ('d', frozenset('xyz1'))}\nf = lambda x: x in WORDS or x in {'p', 'q', 'r'}",
    "TABLE = {'a': [lambda: 1]}\nTABLE['self'] = TABLE\nf = TABLE.get",
    "import functools, operator\nf = functools.partial(operator.add, 1)",
    "import operator\nf = operator.itemgetter(1)",
    "import functools\n@functools.lru_cache\ndef f(x): return 1\nf(7)",
    "import contextlib\n@contextlib.contextmanager\ndef f(): yield 1",
    "import re\nf = re.compile('a1').match",
    "class A:\n def g(self): return 1\nclass B(A):\n def h(self): return super().g()\nf = B().h",
    "class A:\n @property\n def p(self): return 1\n @staticmethod\n def s(): pass\nf = A()",
    "import functools\nclass A:\n @functools.cached_property\n def p(self): return 1\nf = A",
    "class A:\n __slots__ = ('n',)\nf = A()\nf.n = 1",
    "class A:\n def __getstate__(self): return {}\nf = A()\nf.n = 1",
    "import abc\nclass A(abc.ABC):\n n = 1\nf = A",
    "import dataclasses\n@dataclasses.dataclass\nclass A:\n n: int | None = 1\nf = A",
    "import enum\nclass A(enum.Enum):\n X = 1\nf = lambda x: A.X.value",
    "import collections\nf = collections.namedtuple('A', 'x y', defaults=[1])",
    "import collections\nf = collections.defaultdict(lambda: 1)",
    "import datetime, decimal, pathlib\nf = [datetime.date(2000, 1, 2), decimal.Decimal(2), pathlib.Path('a')]",
    "import types\nm = types.ModuleType('mine')\nm.used, m.other = 1, 7\nf = lambda x: m.used",
    "import types\nm = types.ModuleType('mine')\nm.used = 1\nf = lambda x: getattr(m, x)",
    "N = 1\nf = lambda x: globals()[x]",
    "import logging, sys\nlog = logging.getLogger('7')\nf = lambda x: log.info(x) or print(1, file=sys.stderr)",
    "f = [(str(n), [n / 2, None], {'k': n}) for n in range(9000)] + [1]",
]


def of_source(source, file="job.py"):
    scope = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), scope)
    return fingerprint(scope["f"])


@pytest.mark.parametrize("source", SOURCES)
def test_changes_with_behaviour_alone(source):
    assert of_source(source) != of_source(source.replace("1", "2"))
    assert of_source(source) == of_source("\n\n" + source.replace("7", "8"), "moved.py")


def test_is_the_same_in_every_process():
    script = "from test_fingerprints import *\nfor source in SOURCES: print(of_source(source).hex())"
    folders = os.pathsep.join([os.environ["PYTHONPATH"], os.path.dirname(__file__)])
    environment = {**os.environ, "PYTHONPATH": folders, "PYTHONHASHSEED": "5"}
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True)
    assert dict(zip(SOURCES, printed.split(), strict=True)) == {source: of_source(source).hex() for source in SOURCES}


def test_equal_values_of_other_types_differ():
    values = [
        1,
        1.0,
        True,
        "1",
        b"1",
        bytearray(b"1"),
        0.0,
        -0.0,
        (1,),
        [1],
        {1},
        frozenset([1]),
        {1: None},
        [[1]],
        None,
    ]
    assert len({fingerprint([value]) for value in values}) == len(values)
    assert fingerprint({"a": 1, "b": 2}) != fingerprint({"b": 2, "a": 1})
    assert fingerprint(["ab" * 9] * 2) == fingerprint(["ab" * 9, "".join(["ab"] * 9)])


def test_follows_an_import_inside_a_function(monkeypatch):
    def function(x):
        from mine import limit

        return limit

    monkeypatch.setitem(sys.modules, "mine", mine := types.ModuleType("mine"))
    mine.limit = 1
    before = fingerprint(function)
    mine.limit = 2
    assert fingerprint(function) != before


def test_an_installed_library_counts_by_its_version(tmp_path):
    def of_version(version):
        folder = tmp_path / version / "site-packages"
        (folder / f"some_library-{version}.dist-info").mkdir(parents=True)
        module = types.ModuleType("some_library")
        module.__file__, module.lock = str(folder / "some_library.py"), threading.Lock()
        return fingerprint(module)

    assert of_version("1.0") != of_version("1.1")


def test_shared_parts_are_visited_once():
    shared = [1]
    for _ in range(60):
        shared = [shared, shared]
    assert fingerprint(shared) != fingerprint(shared[0])


def test_state_that_cannot_be_seen():
    lock = threading.Lock()
    with open(__file__) as file:
        for value in (lambda x: lock.locked(), {"file": file}, (n for n in range(3))):
            with pytest.raises(NoFingerprint, match="cannot be seen"):
                fingerprint(value)
