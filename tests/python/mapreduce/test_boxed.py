"""Pipelines give the same answers with worker processes as in one."""

import dataclasses
import decimal
import itertools
import os
import random
import time
import traceback
from fractions import Fraction

import pytest

from nohassle import DataSource, TextSource
from nohassle.mapreduce import boxed
from nohassle.sql import Session


@pytest.fixture(scope="module")
def sessions():
    with Session() as embedded, Session(workers=2, threads=1, split_bytes=12000) as workers:
        yield embedded, workers


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    draw = random.Random(5)
    path = tmp_path_factory.mktemp("boxed") / "lines"
    path.write_text("".join(f"{draw.randrange(300)} w{draw.randrange(40)}\n" for _ in range(4000)))
    return path


def opaque(function):
    """The same function, in a form that is never compiled."""
    return lambda *args: [os.getpid(), function(*args)][1]


def pairs(source):
    keys = [lambda n: n, str, float, lambda n: (n, None), lambda n: Fraction(n, 2), lambda n: None]
    return source.map(opaque(lambda line: (keys[int(line[-1]) % 6](int(line.split()[0])), line)))


CHAINS = {
    "narrow": lambda s: s.flat_map(opaque(str.split)).filter(opaque(str.isdigit)).map(opaque(Fraction)),
    "fold": lambda s: pairs(s).reduce_by_key(opaque(lambda a, b: a + b)).map(opaque(repr)),
    "group": lambda s: pairs(s).group_by_key(),
    "sort": lambda s: pairs(s).distinct().sort(opaque(lambda pair: pair[1][-1]), ascending=False),
    "join": lambda s: pairs(s).join(s.map(opaque(lambda line: (line.split()[0], 1))).distinct(), "left"),
    # The first function compiles, and overflows part of the way through.
    "rerun": lambda s: s.map(lambda line: len(line) ** 23).map(opaque(str)),
    "rerun_fold": lambda s: s.map(lambda line: (line[0], len(line) ** 23)).reduce_by_key(opaque(lambda a, b: b - a)),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_answers_agree(sessions, lines, chain):
    embedded, workers = (CHAINS[chain](TextSource(lines, session=session)).tolist() for session in sessions)
    assert embedded and list(map(repr, workers)) == list(map(repr, embedded))


@pytest.mark.parametrize("block_bytes", [boxed._BLOCK_BYTES, 20000])
def test_an_iterable_is_reduced_whatever_its_size(sessions, lines, block_bytes, monkeypatch):
    monkeypatch.setattr(boxed, "_BLOCK_BYTES", block_bytes)
    items = lines.read_text().splitlines()
    embedded, workers = (CHAINS["fold"](DataSource(iter(items), session=session)).tolist() for session in sessions)
    assert workers == embedded


def test_an_endless_source_streams_through_children(sessions):
    numbers = DataSource(itertools.count(), session=sessions[1]).map(lambda n: (n, os.getpid())).take(5000)
    assert [n for n, _ in numbers] == list(range(5000))
    assert os.getpid() not in {pid for _, pid in numbers}
    assert DataSource([1], session=sessions[1]).flat_map(opaque(itertools.count)).take(3) == [1, 2, 3]


def test_an_exception_comes_after_the_items_before_it(sessions):
    quotients = DataSource(range(-50, 50), session=sessions[1]).map(opaque(lambda n: 100 // n))
    assert len(quotients.take(50)) == 50
    with pytest.raises(ZeroDivisionError) as caught:
        quotients.count()
    assert "failed on the record 0" in "".join(traceback.format_exception(caught.value))


def test_a_step_by_key_raises_for_the_first_bad_item(sessions):
    def parse(number):
        time.sleep(0.3 if number == 1 else 0)
        return int(f"bad {number}") if number else (0, 0)

    def numbers():
        yield from range(40)
        raise OSError

    for source in iter(range(40)), numbers():
        with pytest.raises(ValueError, match="'bad 1'"):
            DataSource(source, session=sessions[1]).map(parse).group_by_key().tolist()


def test_keys_that_would_not_equal_their_copies_are_refused(sessions):
    class Owner:
        pass

    owner = Owner()
    owned = DataSource(range(3), session=sessions[1]).map(lambda n: ((owner, 0), n))
    for keyed in owned.reduce_by_key(max), owned.sort(len).distinct(), owned.join(owned):
        with pytest.raises(TypeError, match="Owner needs __eq__"):
            keyed.tolist()


def test_explain_says_which_steps_run_on_workers(sessions, capsys):
    short = DataSource([1, 2], session=sessions[1]).map(lambda n: (n, -n))
    assert short.tolist() == [(1, -1), (2, -2)] and short.last_run.compiled == [True]
    short.map(opaque(tuple)).group_by_key().sort().group_by_key().explain()
    lines = capsys.readouterr().out.splitlines()[2:7]
    assert ["on the workers" in line for line in lines] == [True, True, True, False, False]


def test_items_keep_their_classes_and_their_state_when_given(sessions):
    @dataclasses.dataclass
    class Point:
        x: int

    def points():
        point = Point(0)
        for point.x in range(3):
            yield point

    moved = DataSource(points(), session=sessions[1]).map(lambda point: dataclasses.replace(point, x=point.x + 1))
    assert moved.tolist() == [Point(1), Point(2), Point(3)]


def test_workers_use_the_jobs_decimal_context(sessions):
    with decimal.localcontext(prec=3, rounding=decimal.ROUND_UP):
        for session in sessions:
            thirds = DataSource([1, 2], session=session).map(opaque(lambda n: str(decimal.Decimal(n) / 3)))
            assert thirds.tolist() == ["0.334", "0.667"]
