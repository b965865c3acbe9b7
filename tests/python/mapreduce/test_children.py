"""Python code that the engine runs: embedded, in children of local workers, and on a standing cluster."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import _nohassle
import pytest

from nohassle import shipping
from nohassle.errors import PythonException
from nohassle.sql import Column, DataFrame, Session
from nohassle.sql import functions as F

BUILD = Path(_nohassle.__file__).parents[1]
NUMBERS = ("struct", (("id", "bigint", True),))


def row_function(function, *columns, result="bigint"):
    schema = ("struct", (("value", result, True),))

    def body(rows):
        return _nohassle.load_rows([(function(*row),) for row in rows.records()], schema, False)

    return Column(shipping.call("f", body, [F.col(name)._term for name in columns], result))


def per_partition(frame, function):
    """`function` takes the partition's number and its numbers, and yields lists of numbers."""

    def body(partition, batches):
        for numbers in function(partition, (row[0] for rows in batches for row in rows.records())):
            yield _nohassle.load_rows([(number,) for number in numbers], NUMBERS, False)

    return DataFrame(frame._session, shipping.transform(frame._engine, frame._relation, "g", body, NUMBERS))


def values(frame):
    return [row[0] for row in frame.collect()]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture(params=[None, 2], ids=["embedded", "workers"])
def anywhere(request):
    with Session(workers=request.param, threads=1 if request.param else 2, batch_rows=100) as session:
        yield session


@pytest.fixture
def workers():
    with Session(workers=1, threads=2) as session:
        yield session


@pytest.fixture
def start_cluster():
    """Starts a coordinator and a worker in the root folder, and gives the URL and the worker."""
    daemons = []
    with tempfile.TemporaryDirectory(prefix="nh") as folder:

        def start(**variables):
            url = f"ipc://{folder}/socket"
            daemons.append(subprocess.Popen([BUILD / "bin/nh-coordinator", "--listen", url], cwd="/"))
            wait_until(Path(folder, "socket").exists)
            environment = {**os.environ, "PYTHONPATH": "", **variables}
            command = [BUILD / "bin/nh-worker", "--coordinator", url, "--threads", "1"]
            daemons.append(subprocess.Popen(command, cwd="/", env=environment))
            return url, daemons[-1]

        yield start
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_calls_and_transforms_stack(anywhere):
    def twice(partition, numbers):
        yield []
        for number in numbers:
            yield [number, number]

    frame = anywhere.range(0, 600, 1, 3).select(row_function(lambda x: x + 1, "id").alias("id"))
    frame = per_partition(per_partition(frame, twice).filter(row_function(lambda x: x % 2, "id") == 0), twice)
    expected = [str(number) for number in range(2, 601, 2) for _ in range(4)]
    assert values(frame.select(row_function(str, "id", result="string"))) == expected


def test_each_partition_is_transformed_even_if_empty(anywhere):
    frame = per_partition(anywhere.range(0, 2, 1, 4), lambda partition, numbers: [[partition * 10 + len([*numbers])]])
    assert values(frame) == [0, 11, 20, 31]


def test_a_limit_stops_an_endless_transform(anywhere):
    def endless(partition, numbers):
        while True:
            yield [partition] * 7

    assert values(per_partition(anywhere.range(0, 9, 1, 3), endless).limit(20)) == [0] * 20
    assert values(per_partition(anywhere.range(0, 2**60, 1, 2), lambda _, numbers: [[next(numbers)]])) == [0, 2**59]


def test_a_branch_keeps_rows_from_a_call(anywhere):
    guarded = F.when(F.col("id") != 0, row_function(lambda x: 6 // x, "id"))
    assert values(anywhere.range(4).select(guarded)) == [None, 6, 3, 2]
    assert values(anywhere.range(2).select(row_function(lambda: 5))) == [5, 5]


def test_a_call_is_a_key_to_group_and_join_by(spark):
    seen = []
    parity = row_function(lambda x: seen.append(x) or x % 2, "id")
    assert values(spark.range(6).groupBy(parity).agg(parity + 1).orderBy(F.desc("f(id)"))) == [1, 0]
    assert spark.range(6).join(spark.range(50).toDF("k"), parity == F.col("k")).count() == 6
    assert seen == [*range(6)] * 2


def test_embedded_functions_see_each_row_once_in_order_on_this_thread(tmp_path):
    seen = []

    def note(text, number):
        seen.append((threading.get_ident(), number))
        return len(text)

    # Tasks would start inside the quotes, and the last number widens the type.
    numbers = [*range(60000), 0.5]
    (tmp_path / "a.csv").write_text("s,n\n" + "".join(f'"\n1,2\n3,4\n5,6\n",{n}\n' for n in numbers))
    with Session(threads=2, split_bytes=100001) as spark:
        frame = spark.read.csv(str(tmp_path / "a.csv"), header=True, inferSchema=True)
        lengths = frame.select(row_function(note, "s", "n").alias("x")).filter("x > 0").select(F.sum("x"), F.max("x"))
        assert tuple(lengths.collect()[0]) == (13 * len(numbers), 13)
        assert seen == [(threading.get_ident(), number) for number in numbers]
        assert len(values(per_partition(frame, lambda _, texts: [[len(next(texts))]]))) > 5


class Awkward(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")
        self.lock = threading.Lock() if second == "lock" else None


@pytest.mark.parametrize("second", ["b" * 100000, "lock"], ids=["long", "unpicklable"])
def test_an_exception_keeps_its_type_traceback_and_record(anywhere, second):
    def explode(partition, numbers):
        error = Awkward("a", second)
        shipping.blame(error, "explode", [*numbers])
        raise error

    with pytest.raises(Awkward) as caught:
        per_partition(anywhere.range(2), explode).collect()
    assert str(caught.value) == f"a and {second}"
    text = "".join(traceback.format_exception(caught.value))
    assert "in explode\n    raise error" in text and "on the record [0, 1]" in text


def test_a_call_fails_as_itself_and_as_python_exception(anywhere):
    with pytest.raises(FileNotFoundError, match="in <lambda>") as caught:
        anywhere.range(1).select(row_function(lambda x: open("/no/such/file"), "id")).collect()  # noqa: SIM115
    assert isinstance(caught.value, PythonException) and caught.value.filename == "/no/such/file"
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(anywhere.range(1).select(row_function(lambda x: next(iter(())), "id")).toLocalIterator())
    assert values(anywhere.range(1).select(row_function(abs, "id"))) == [0]


def test_a_failure_beneath_a_hungry_transform(anywhere):
    frame = anywhere.range(500).select(row_function(lambda x: 1 // (x - 300), "id"))
    with pytest.raises(ZeroDivisionError):
        per_partition(frame, lambda _, numbers: [list(numbers)]).collect()


def test_a_function_cannot_use_its_session(spark, fails):
    with pytest.raises(PythonException, match="SESSION_BUSY"):
        spark.range(1).select(row_function(lambda x: spark.range(1).count(), "id")).collect()
    with Session(workers=1) as session, fails("CANNOT_SHIP_FUNCTION"):
        session.range(1).select(row_function(lambda x: session.range(1).count(), "id")).collect()


def test_an_open_cursor_and_other_threads_share_one_slot():
    with Session(threads=1) as spark:
        frame = spark.range(0, 3000, 1, 30).select(row_function(abs, "id"))
        cursor = frame.toLocalIterator()
        assert next(cursor)[0] == 0
        results = []
        threads = [threading.Thread(target=lambda: results.append(values(frame))) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert results == [list(range(3000))] * 3
        assert [row[0] for row in cursor] == list(range(1, 3000))
        assert next(frame.toLocalIterator())[0] == 0


def test_ctrl_c_stops_a_function_and_its_process(anywhere, tmp_path):
    job = os.getpid()

    def stuck(number):
        (tmp_path / "pid").write_text(str(os.getpid()))
        os.kill(job, signal.SIGINT)
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt):
        anywhere.range(1).select(row_function(stuck, "id")).collect()
    pid = int((tmp_path / "pid").read_text())
    wait_until(lambda: pid == job or not is_running(pid))
    assert values(anywhere.range(1).select(row_function(abs, "id"))) == [0]


def test_children_are_reused_and_end_with_the_job(workers):
    pids = set(values(per_partition(workers.range(0, 12, 1, 12), lambda *_: [[os.getpid()]])))
    assert 1 <= len(pids) <= 2 and os.getpid() not in pids
    wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize(
    ("crash", "reason"),
    [(lambda x: os.kill(os.getpid(), 9), "killed by signal 9"), (lambda x: sys.exit(7), "exited with status 7")],
)
def test_a_crash_fails_the_job_and_not_the_worker(workers, fails, crash, reason):
    parent = workers.range(1).select(row_function(lambda x: os.getppid(), "id"))
    before = values(parent)
    with fails("PYTHON_PROCESS_LOST", match=reason):
        workers.range(1).select(row_function(lambda x: crash(x), "id")).collect()
    assert values(parent) == before


def test_a_task_that_crashes_once_is_run_again(workers, tmp_path):
    def crash_once(number):
        if not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os.abort()
        return number

    assert values(workers.range(1).select(row_function(crash_once, "id"))) == [0]
    assert (tmp_path / "crashed").exists()


PRELUDE = """
import os, sys, threading, time, _nohassle
from nohassle import shipping
from nohassle.sql import Column, Session
def run(function):
    schema = ("struct", (("value", "string", True),))
    body = lambda rows: _nohassle.load_rows([(function(),)], schema, False)
    return Session.builder.getOrCreate().range(1).select(Column(shipping.call("f", body, [], "string"))).first()[0]
"""


def start_script(folder, text, **variables):
    (folder / "job.py").write_text(PRELUDE + text)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, folder / "job.py"], env={**os.environ, **variables}, **pipes)


def test_exit_does_not_wait_for_a_function_on_a_daemon_thread(tmp_path):
    text = """
started = threading.Event()
threading.Thread(target=run, args=[lambda: (started.set(), time.sleep(600))], daemon=True).start()
started.wait()
"""
    job = start_script(tmp_path, text)
    assert job.communicate(timeout=120) == ("", "") and job.returncode == 0


def test_prints_arrive_and_passwords_do_not(tmp_path):
    text = "print(run(lambda: print('said', end=' ') or os.environ.get('PGPASSWORD', 'nothing')))"
    assert start_script(tmp_path, text, NH_WORKERS="1", PGPASSWORD="secret").communicate() == ("said nothing\n", "")


def test_own_modules_and_classes_travel(tmp_path, start_cluster):
    files = {
        "early.py": "def word(): return 'early'",
        "late/__init__.py": "",
        "late/inner/deep.py": "def word():\n    import later\n    return later.WORD",
        "later.py": "WORD = 'later'",
        "elsewhere/added.py": "WORD = 'added'",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    text = """
import early
class Mine(Exception): pass
def work():
    from late.inner import deep
    raise Mine(early.word(), deep.word(), __import__("add" + "ed".lower()).WORD)
shipping.add_file(os.path.dirname(__file__) + "/elsewhere/added.py")
try:
    run(work)
except Mine as error:
    print(*error.args)
"""
    job = start_script(tmp_path, text, NH_COORDINATOR=start_cluster()[0])
    assert job.communicate() == ("early later added\n", "")


def test_another_python_version_is_refused(tmp_path, start_cluster, fails):
    other = tmp_path / "python"
    other.write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = 3, 99\ncode = sys.argv[2]\ndel sys.argv[:2]\nexec(code)"
    )
    other.chmod(0o755)
    with Session(coordinator=start_cluster(NH_PYTHON=str(other))[0]) as spark:
        with fails("PYTHON_VERSION_MISMATCH", match="is Python 3.99"):
            spark.range(1).select(row_function(abs, "id")).collect()
        assert spark.range(3).count() == 3


def test_a_stuck_child_dies_with_its_worker(tmp_path, start_cluster):
    url, worker = start_cluster()
    mark = tmp_path / "pid"
    text = f"run(lambda: os.symlink(str(os.getpid()), {str(mark)!r}) or sum(range(10**15)))"
    job = start_script(tmp_path, text, NH_COORDINATOR=url)
    wait_until(mark.is_symlink)
    worker.kill()
    wait_until(lambda: not is_running(os.readlink(mark)))
    job.kill()
    job.communicate()
