"""allow_parallel: order, laziness, failures, and that no process is left behind."""

import collections
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from nohassle import DataSource
from nohassle.mapreduce import parallel


def mapped(items, function, n_workers=3):
    return parallel.map_items(items, function, "the step", n_workers, 4000)


def children_of(parent):
    """Zombies too."""
    found = set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(path.read_text().rpartition(")")[2].split()[1]) == parent:
                found.add(path)
        except OSError:
            continue
    return found


def is_running(stat_path):
    try:
        return stat_path.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture(autouse=True)
def nothing_is_left():
    before = children_of(os.getpid())
    yield
    assert children_of(os.getpid()) <= before


@pytest.mark.parametrize(("count", "n_workers", "chunk_size"), [(0, 2, 9), (1, 1, 9), (300, 3, 1), (20_000, 4, 4000)])
def test_results_are_in_input_order(count, n_workers, chunk_size):
    rng, lock = random.Random(count), threading.Lock()
    items = [rng.randrange(5) for _ in range(count)]

    def function(item):
        with lock:
            return [str(item)] * item

    assert list(parallel.map_items(items, function, "s", n_workers, chunk_size)) == list(map(function, items))
    flat = [result for item in items for result in function(item)]
    assert list(parallel.flat_map_items(items, function, "s", n_workers, chunk_size)) == flat


def test_items_and_results_may_be_of_local_classes():
    local = collections.namedtuple("Local", "number")
    (result,) = mapped([local(1)], lambda item: local(item.number + 1))
    assert type(result) is local and result.number == 2


def test_large_items_and_results_do_not_block():
    assert list(mapped([bytes(5 << 20)] * 3, lambda item: item + b"x", 2)) == [bytes(5 << 20) + b"x"] * 3


def test_few_items_reach_all_processes():
    processes = set(mapped(range(4), lambda _: os.getpid(), 4))
    assert len(processes - {os.getpid()}) == 4


class PicklesOnce:
    def __reduce__(self):
        return threading.Event, ()


@pytest.mark.parametrize("n_workers", [1, 3])
def test_the_late_items_of_a_chunk_are_shared(monkeypatch, n_workers):
    monkeypatch.setattr(parallel, "_OVERRUN", 0)
    monkeypatch.setattr(parallel, "_FEWEST_CHUNK_SECONDS", 1000)
    monkeypatch.setattr(parallel, "_MOST_CHUNK_SECONDS", 1000)
    monkeypatch.setattr(parallel._Pool, "_resize", lambda pool, *_: setattr(pool, "_chunk_items", 99))
    results = list(mapped(range(100), lambda item: (item, os.getpid()), n_workers))
    assert [item for item, _ in results] == list(range(100))
    assert len({process for _, process in results[1:]}) == n_workers
    assert list(mapped([PicklesOnce() for _ in range(9)], threading.Event.is_set, n_workers)) == [False] * 9
    before = []
    with pytest.raises(ZeroDivisionError):
        before.extend(mapped(range(-70, 70), lambda item: item // item * item, n_workers))
    assert before == list(range(-70, 0))


def test_endless_sources_and_results():
    source = itertools.count()
    assert list(itertools.islice(mapped(source, str), 3)) == ["0", "1", "2"]
    assert next(source) < 100_000
    endless = parallel.flat_map_items("ab", lambda text: itertools.repeat(text * 999), "s", 2, 9)
    assert list(itertools.islice(endless, 9999)) == ["a" * 999] * 9999


class Wordy(Exception):
    def __init__(self, number):
        super().__init__(f"number {number}")
        self.number = number


def local_class():
    class Local(ValueError):
        pass

    return Local


@pytest.mark.parametrize(
    "error",
    [
        KeyError("k"),
        FileNotFoundError(2, "gone", "path"),
        json.JSONDecodeError("bad", "text", 1),
        Wordy(7),
        local_class()("why"),
    ],
)
def test_an_exception_comes_after_the_results_before_it(error):
    def choosy(item):
        if item == 500:
            raise error
        return item

    results = []
    with pytest.raises(type(error)) as raised:
        results.extend(mapped(itertools.count(), choosy))
    assert results == list(range(500))
    assert str(raised.value) == str(error)
    assert vars(raised.value) == {**vars(error), "__notes__": ["the step failed on the record 500"]}
    assert "in choosy" in str(raised.value.__cause__)


def test_stop_iteration_and_exit_are_not_the_end():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(mapped([iter(())], next))
    with pytest.raises(SystemExit, match="3"):
        list(mapped([3], sys.exit))


def test_the_source_fails_after_its_items():
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(mapped((6 // x for x in (1, 2, 3, 0)), str))
    assert results == ["6", "3", "2"]


def test_what_cannot_be_pickled_is_named():
    for stream in mapped([1, threading.Lock()], str), mapped([1], lambda _: threading.Lock()):
        with pytest.raises(TypeError, match="cannot pickle") as raised:
            list(stream)
        assert "the step" in raised.value.__notes__[0] and "_thread.lock" in raised.value.__notes__[0]


def test_the_error_of_a_later_step_ends_the_processes():
    before = children_of(os.getpid())
    pairs = DataSource(itertools.count()).map(lambda x: (0, os.getpid()), allow_parallel=True)
    with pytest.raises(ZeroDivisionError) as raised:
        pairs.reduce_by_key(lambda a, b: a // 0).tolist()
    assert raised.tb and children_of(os.getpid()) == before


def test_a_dying_child_is_an_error(fails):
    with fails("WORKER_LOST", match="the step exited with status 7"):
        list(mapped(range(99), lambda item: item == 50 and os._exit(7)))
    with fails("WORKER_LOST", match="Killed"):
        list(mapped(range(99), lambda item: os.kill(os.getpid(), signal.SIGKILL)))


def test_a_dead_child_is_noticed_while_its_socket_stays_open(fails):
    release, hold = os.pipe()

    def leave_an_heir(_):
        if os.fork() == 0:
            os.close(hold)
            os.read(release, 1)
        os._exit(1)

    try:
        with fails("WORKER_LOST"):
            list(mapped([1], leave_an_heir, 1))
    finally:
        os.close(hold)
        os.close(release)


def test_children_outlive_the_thread_that_started_them():
    stream = mapped(range(5000), abs)
    thread = threading.Thread(target=next, args=[stream])
    thread.start()
    thread.join()
    assert list(stream) == list(range(1, 5000))


PRELUDE = """
import time
from nohassle.mapreduce import parallel
from nohassle.sql import Session
Session().range(3).count()
"""


def test_output_is_written_once_and_without_warnings(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    program = PRELUDE + "print('before'); list(parallel.map_items('ab', print, 's', 2, 9)); print('after')"
    done = subprocess.run([sys.executable, "-Wall", "-c", program], capture_output=True, text=True, check=True)
    assert (sorted(done.stdout.split()), done.stderr) == (["a", "after", "b", "before"], "")


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_children_end_with_their_parent(send, number):
    program = PRELUDE + "list(parallel.map_items('ab', lambda x: print(x, flush=True) or time.sleep(600), 's', 2, 9))"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], start_new_session=True, **pipes) as parent:
        parent.stdout.read(4)
        children = children_of(parent.pid)
        send(parent.pid, number)
        errors = parent.communicate(timeout=60)[1]
    assert len(children) == 2 and errors.count("KeyboardInterrupt") == (number == signal.SIGINT)
    while any(map(is_running, children)):
        time.sleep(0.01)
