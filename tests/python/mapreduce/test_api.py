"""The calls of a pipeline, in the engine and in CPython, and how an action chooses between the two."""

import datetime
import itertools
import operator
import os
import subprocess
import sys
import textwrap
from decimal import Decimal

import pytest

from nohassle import DataSource, TextSource
from nohassle.mapreduce import planning
from nohassle.sql import Session


@pytest.fixture(autouse=True)
def compiles_eagerly(spark, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", False)


@pytest.fixture(params=["typed", "hosted"])
def source(request):
    """Makes a source of items, which starts in the engine if it can or else never."""

    class Again:
        def __init__(self, items):
            self.items = items

        def __iter__(self):
            return iter(self.items)

    return lambda items: DataSource(tuple(items) if request.param == "typed" else Again(items))


@pytest.fixture
def text(tmp_path):
    def make(content, **options):
        path = tmp_path / f"in{len(os.listdir(tmp_path))}"
        path.write_bytes(content.encode())
        return TextSource(path, **options)

    return make


def written(folder):
    parts = sorted(path for path in folder.iterdir() if not path.name.startswith("_"))
    assert [path.name for path in parts] == [f"part_{i:05}" for i in range(len(parts))]
    return b"".join(path.read_bytes() for path in parts).decode()


def noting(log):
    """A function that does not compile."""
    return lambda item: log.append(item) or item


def count_words(lines):
    return (
        lines.map(lambda line: line.strip())
        .filter(lambda line: len(line) > 0)
        .flat_map(lambda line: line.split())
        .map(lambda word: (word, 1))
        .reduce_by_key(lambda a, b: a + b)
        .sort(lambda pair: pair[1], ascending=False)
    )


def test_the_word_count_is_one_job_that_counts_and_sorts_once(text, tmp_path, capsys):
    counts = count_words(text(" b a\u2003c\n\nc b  \nc d"))
    counts.persist(tmp_path / "out", lambda pair: f"{pair[0]}\t{pair[1]}")
    assert written(tmp_path / "out") == "c\t3\nb\t2\na\t1\nd\t1\n"
    assert counts.last_run.compiled == [True] * 7 and not counts.last_run.reruns
    counts.explain()
    stages = capsys.readouterr().out.partition("the engine's job")[2]
    assert "count(*)" in stages and stages.count("sort by") + stages.count("sorted runs by") == 1
    assert not any(waste in stages for waste in ("named_struct", "(length(", "py_keep"))


def test_a_comprehension_keeps_its_tuples_as_columns_unless_it_may_raise(text, capsys):
    pairs = text("a bb a").flat_map(lambda line: [(word, 1) for word in line.split() if word != "bb"])
    assert pairs.tolist() == [("a", 1), ("a", 1)]
    pairs.reduce_by_key(operator.add).explain()
    assert "named_struct" not in capsys.readouterr().out
    with pytest.raises(ValueError, match="'x'"):
        text("1 x").flat_map(lambda line: [int(word) for word in line.split()]).take(1)


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("", []),
        ("\n", [""]),
        ("a", ["a"]),
        ("a\r\nb\rc\n\nd", ["a", "b", "c", "", "d"]),
        ("a\fb\u2028\n", ["a\fb\u2028"]),
    ],
)
def test_lines(text, content, lines):
    assert text(content).tolist() == lines


def test_a_folder_is_listed_again_for_each_action(tmp_path):
    for name, content in {"b": "2", "a": "1\n", "_SUCCESS": "x", ".hidden": "x"}.items():
        (tmp_path / name).write_text(content)
    numbers = TextSource(tmp_path, deserialize_fn=int)
    assert numbers.tolist() == [1, 2]
    (tmp_path / "a").write_text("10\n")
    (tmp_path / "c").write_text("3\n")
    assert numbers.tolist() == TextSource(str(tmp_path / "[a-c]"), int).tolist() == [10, 2, 3]


def test_a_missing_path_is_an_error_and_causes_no_rerun(tmp_path, fails):
    pipeline = TextSource(tmp_path / "missing").map(len)
    with fails("PATH_NOT_FOUND", FileNotFoundError):
        pipeline.persist(tmp_path / "out")
    assert not os.listdir(tmp_path)
    (tmp_path / "missing").write_bytes(b"a\n\xff\n")
    with fails("MALFORMED_RECORD_IN_PARSING"):
        pipeline.tolist()
    assert pipeline.last_run.compiled == [True] and not pipeline.last_run.reruns


def test_empty_input(source, tmp_path):
    pairs = source([1]).filter(lambda x: x > 1).map(lambda x: (x, x))
    for empty in pairs, source([]):
        steps = [empty.sort(), empty.reduce(max), empty.reduce_by_key(min), empty.group_by_key(), empty.distinct()]
        assert [step.tolist() for step in [*steps, empty.join(empty), empty.union(empty)]] == [[]] * 7
        assert (empty.count(), empty.take(2)) == (0, [])
    pairs.persist(tmp_path / "out")
    assert written(tmp_path / "out") == ""


def test_none_is_a_key_and_a_value(source):
    pairs = source([("b", None), (None, 1), ("a", 2), (None, 3)])
    assert pairs.reduce_by_key(operator.add).tolist() == [(None, 4), ("a", 2), ("b", None)]
    assert pairs.group_by_key().tolist() == [(None, [1, 3]), ("a", [2]), ("b", [None])]
    assert source([(1, None), (1, 2)]).reduce_by_key(lambda a, b: (a, b)).tolist() == [(1, (None, 2))]
    assert source([None, 1, None]).distinct().tolist() == [None, 1]
    with pytest.raises(TypeError, match="NoneType"):
        source([1, None]).sort().count()


def test_keys_are_equal_as_in_a_dict(source):
    assert repr(source([(1, 1), (1.0, 2), (True, 4)]).reduce_by_key(operator.add).tolist()) == "[(1, 7)]"
    assert repr(source([(-0.0, 1), (0.0, 2)]).reduce_by_key(operator.add).tolist()) == "[(-0.0, 3)]"
    with pytest.raises(TypeError, match="unhashable"):
        source(["a b"]).map(lambda line: (line.split(), 1)).reduce_by_key(operator.add).tolist()


def test_reducers_fold_in_input_order(source):
    pairs = [(i % 2, i) for i in range(10)]
    assert source(pairs).reduce_by_key(lambda a, b: a * 2 - b).tolist() == [(0, -52), (1, -51)]
    assert source("abc").reduce(lambda a, b: b + a).tolist() == ["cba"]
    assert source([2**62] * 3).reduce(operator.add).tolist() == [3 * 2**62]


def test_decimals_and_dates_keep_their_types(source):
    day = datetime.date(2024, 2, 29)
    items = [(day, Decimal("1.10")), (day.min, Decimal("2")), (day, Decimal("0.205"))]
    totals = source(items).reduce_by_key(operator.add).sort(lambda pair: pair[1])
    assert repr(totals.tolist()) == repr([(day, Decimal("1.305")), (day.min, Decimal("2"))])


@pytest.mark.parametrize("ascending", [True, False])
def test_sorts_are_stable_across_spills(source, ascending):
    items = [(i * 7919 % 5, f"{i:060}") for i in range(30_000)]
    with Session(memory="8M", threads=2, split_bytes="100K") as small:
        ordered = DataSource(source(items), session=small).sort(lambda item: item[0], ascending)
        assert ordered.tolist() == sorted(items, key=lambda item: item[0], reverse=not ascending)


def test_words_sort_by_code_point(source):
    words = ["b", "B", "\U0001f600", "\uffff", "é", "", "a b", "a", "1", "'"]
    assert source(words).sort().tolist() == sorted(words)
    assert source(words).sort(len).sort(lambda word: word < "b").tolist() == sorted(
        sorted(words, key=len), key=lambda word: word < "b"
    )


def test_union_join_and_distinct(source):
    left, right = source([(2, "a"), (1, "b"), (2, "c"), (None, "n")]), source([(3, 0), (2, 1), (2, 2), (None, 3)])
    both = [(None, ("n", 3)), *((2, (a, b)) for a in "ac" for b in (1, 2))]
    assert left.join(right).tolist() == both
    assert left.join(right, "full").tolist() == [both[0], (1, ("b", None)), *both[1:], (3, (None, 0))]
    assert (left.join(right, "left").count(), left.join(right, how="right").count()) == (6, 6)
    assert repr(source([3, 1]).union(source([1.0, 2.0]), source([3, 0])).distinct().tolist()) == "[3, 1, 2.0, 0]"


def test_a_pipeline_runs_again_unless_its_iterator_is_used(source, fails):
    doubled = source([1, 2]).map(lambda x: x * 2)
    assert list(doubled) == list(doubled) == DataSource(doubled).tolist() == [2, 4]
    assert list(zip(doubled, doubled, strict=True)) == [(2, 2), (4, 4)]
    once = DataSource(iter([1, 2])).map(str)
    assert once.tolist() == ["1", "2"]
    with fails("SOURCE_USED_UP", RuntimeError):
        once.tolist()


def test_next_continues_the_latest_iterator(source):
    numbers = source(range(4))
    assert (next(numbers), next(numbers)) == (0, 1)
    assert [(x, next(numbers)) for x in numbers] == [(0, 1), (2, 3)]


@pytest.mark.parametrize("verb", ["map", "filter", "flat_map", "sort", "reduce", "reduce_by_key"])
def test_stop_iteration_never_cuts_a_stream_short(verb):
    with pytest.raises(RuntimeError, match="StopIteration"):
        getattr(DataSource([(1, 1), (1, 2)]), verb)(lambda *_: next(iter(()))).tolist()


@pytest.mark.parametrize("endless", [itertools.count, lambda: range(10**18), lambda: range(10**30)])
def test_an_endless_source_streams(endless):
    assert DataSource(endless()).map(lambda x: x * x).filter(lambda x: x % 2).take(3) == [1, 9, 25]
    assert DataSource(endless()).map(lambda x: x // 2).distinct().take(2) == [0, 1]
    assert next(DataSource(endless()).map(lambda x: x + 1)) == 1


def test_persist_writes_str_of_each_item(source, tmp_path):
    for i, items in enumerate([[1e16, None, 0.1], [True], ["a\nb", None], [("a", 1.0)], [b"x"], [[1], []], [{1: 2}]]):
        source(items).persist(tmp_path / "new" / str(i))
        assert written(tmp_path / "new" / str(i)) == "".join(f"{item!s}\n" for item in items)


def test_persist_refuses_an_existing_path_before_any_work(tmp_path, fails):
    log = []
    with fails("PATH_ALREADY_EXISTS", FileExistsError):
        DataSource([1]).map(noting(log)).persist(tmp_path)
    assert not log


def test_a_failed_persist_leaves_nothing(source, tmp_path):
    with pytest.raises(ZeroDivisionError):
        source([1, 0]).persist(tmp_path / "out", lambda x: 1 // x)
    assert not os.listdir(tmp_path)


def test_tuning_keywords_are_accepted_and_others_are_not():
    tuning = dict(memory_check_frequency=1, free_memory_thresh_mb=1, taken_memory_thresh_mb=1, sort_job_chink_size=1)
    pairs = DataSource([2, 1, 2]).map(lambda x: (x, 1), False, 2, chunk_size=1, stage_name="pair")
    counts = pairs.reduce_by_key(operator.add, serialize_fn=repr, deserialize_fn=int, **tuning)
    assert counts.sort(None, False, 1, repr, int).reduce(max, **tuning).tolist() == [(2, 2)]
    with pytest.raises(TypeError, match="reverse"):
        pairs.sort(reverse=True)
    with pytest.raises(TypeError, match="takes a function"):
        pairs.map(None)


@pytest.mark.parametrize(
    "rest",
    [
        lambda pairs: pairs.count(),
        lambda pairs: pairs.map(lambda pair: pair[0]).tolist(),
        lambda pairs: pairs.map(lambda pair: pair[0] and pair[1]).tolist(),
        lambda pairs: pairs.filter(lambda pair: pair[0] != 0).tolist(),
        lambda pairs: pairs.filter(lambda pair: pair[1] > 0 and pair[0] != 0).tolist(),
        lambda pairs: pairs.filter(lambda pair: pair[1] > 0).filter(lambda pair: pair[0] != 0).tolist(),
        lambda pairs: pairs.reduce_by_key(max).filter(lambda pair: pair[0] != 0).tolist(),
        lambda pairs: pairs.sort(lambda pair: -pair[0]).map(lambda pair: pair[0]).take(1),
        lambda pairs: pairs.join(DataSource([(1, 1)])).count(),
        lambda pairs: pairs.union(pairs).flat_map(lambda pair: [pair[0]]).tolist(),
    ],
)
def test_an_error_is_raised_even_if_its_value_is_not_used(rest):
    with pytest.raises(ZeroDivisionError) as caught:
        rest(DataSource(range(3)).map(lambda x: (x, 6 // x)))
    assert caught.value.__context__ is None and caught.traceback[-1].name == "<lambda>"


def test_an_error_that_is_not_reached_is_not_raised():
    shares = DataSource(range(3, -3, -1)).map(lambda x: 6 // x)
    assert shares.take(3) == list(itertools.islice(shares, 3)) == [2, 3, 6]
    assert shares.last_run.compiled == [True] and shares.take(0) == []


def test_a_rerun_neither_repeats_nor_loses_an_item():
    log = []
    with Session(batch_rows=7, split_bytes=400) as small:
        powers = DataSource(range(3000), session=small).map(lambda x: x**6).map(noting(log))
        assert powers.tolist() == log == [x**6 for x in range(3000)]
    assert powers.last_run.compiled == [True, False] and len(powers.last_run.reruns) == 1


def test_a_rerun_repeats_no_call_on_workers(tmp_path):
    def note(x):
        with open(tmp_path / "log", "a") as log:
            print(x, file=log)

    with Session(workers=1, batch_rows=7, split_bytes=4000) as session:
        assert DataSource(range(1500), session=session).map(lambda x: x**6).map(note).count() == 1500
    assert sorted(TextSource(tmp_path / "log", int)) == [x**6 for x in range(1500)]


def test_a_rerun_leaves_an_earlier_reduction_to_the_engine():
    sums = DataSource(range(10**7)).map(lambda x: (x % 2, x)).reduce_by_key(operator.add).map(lambda pair: pair[1] ** 2)
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_filename))
    try:
        squares = sums.tolist()
    finally:
        sys.setprofile(None)
    assert squares == [(5 * 10**6 * (5 * 10**6 - 1)) ** 2, (5 * 10**6) ** 4]
    assert calls.count(__file__) == 2


def test_a_captured_value_is_compiled_only_where_nothing_can_change_it():
    least = 0

    def raise_the_bar(x):
        nonlocal least
        least = x + 2
        return x

    numbers = DataSource(range(6)).filter(lambda x: x >= least)
    assert numbers.count() == 6 and numbers.last_run.compiled == [True]
    assert [raise_the_bar(x) for x in numbers] == [0, 2, 4] and numbers.last_run.compiled == [False]
    least = 0
    assert numbers.map(raise_the_bar).tolist() == [0, 2, 4]
    least = 0
    assert DataSource([1]).map(raise_the_bar).union(numbers).tolist() == [1, 3, 4, 5]
    after_sort = numbers.sort().map(raise_the_bar)
    assert after_sort.tolist() == [3, 4, 5] and after_sort.last_run.compiled == [True, True, False]


def test_a_list_may_grow_while_it_is_read():
    queue = [1]
    for x in DataSource(queue).map(lambda x: x * 2):
        queue += [x] * (x < 8)
    assert queue == [1, 2, 4]


def test_only_long_plain_lists_with_enough_to_do_are_loaded(monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", True)
    long = list(range(60_000))
    for items, is_loaded in [(long, True), (long[:100], False), ([*long, True], False), ([*long, 2**64], False)]:
        odd = DataSource(items).map(lambda x: x % 7).filter(lambda x: x & 1)
        assert odd.count() == sum(x % 7 & 1 for x in items) and odd.last_run.compiled == [is_loaded] * 2
    once = DataSource(long).map(abs)
    assert once.tolist() == long and once.last_run.compiled == [False]


def test_the_folders_in_a_folder_are_passed_over(tmp_path, fails):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "a").write_text("inner")
    with fails("UNSUPPORTED_PATH"):
        TextSource(tmp_path).tolist()
    for name in "b*", "ba", "a", "_a":
        (tmp_path / name).write_text(name)
    for _ in range(2):
        assert TextSource(tmp_path).cache(tmp_path / "cache").tolist() == ["a", "b*", "ba"]


def test_a_short_list_does_not_take_a_file_out_of_the_engine(text, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", True)
    pairs, names = text("a\nb\na").map(lambda line: (line, 1)), DataSource(["a"]).map(lambda key: (key, 5))
    joined, united = pairs.join(names).map(lambda pair: sum(pair[1])), names.union(pairs).reduce_by_key(operator.add)
    assert joined.tolist() == [6, 6] and all(joined.last_run.compiled)
    assert united.tolist() == [("a", 7), ("b", 1)] and all(united.last_run.compiled)
    apart = pairs.map(noting([])).union(names)
    assert apart.count() == 4 and apart.last_run.compiled == [True, False, False, False]


def test_a_pipeline_too_deep_for_the_engine_ends_in_cpython():
    pipeline = DataSource(range(3))
    for _ in range(2600):
        pipeline = pipeline.filter(bool).map(abs)
    assert pipeline.tolist() == [1, 2]
    assert pipeline.last_run.compiled[0] and not pipeline.last_run.compiled[-1]


def test_repeated_actions_make_no_new_relations(text, spark):
    class Counting:
        made = 0

        def __getattr__(self, name, engine=spark._engine):
            self.made += name == "make_relation"
            return getattr(engine, name)

    spark._engine = engine = Counting()
    path = text("a b\nb\n")._step.path
    counts = []
    for i in range(3):
        assert count_words(TextSource(path)).take(3) == [("b", 2), ("a", 1)]
        shared = DataSource((i,) * 200).map(abs)
        assert shared.reduce(max).union(shared.map(noting([]))).tolist() == [i] * 201
        counts.append(engine.made)
    assert counts[0] == counts[2] > 0


def test_actions_that_overlap_keep_their_own_lists():
    first, second = (
        iter(DataSource((i,) * 200).map(abs).union(DataSource((-i,)).map(noting([])), DataSource((i, i)).sort()))
        for i in (1, 2)
    )
    assert list(zip(first, second, strict=True)) == [(1, 2)] * 200 + [(-1, -2), (1, 2), (1, 2)]


def test_explain_says_what_compiles_and_why_not(text, capsys):
    def parse(line):
        print(line)

    text("a").map(str.strip, stage_name="clean").map(parse).filter(bool).explain()
    lines = capsys.readouterr().out.splitlines()
    assert lines[2] == '  2. map str.strip "clean": compiled'
    assert lines[3].startswith(f"  3. map parse (test_api.py:{parse.__code__.co_firstlineno}): runs in CPython: ")
    assert "print" in lines[3] and lines[4].endswith("its input comes from CPython")
    assert any("scan text" in line for line in lines) and "a" not in lines


def test_explain_tells_of_short_sources_loops_and_processes(text, capsys, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", True)
    DataSource([1]).map(abs).map(print, allow_parallel=True, n_workers=3).explain()
    assert capsys.readouterr().out.splitlines()[1:4] == [
        "  1. DataSource(list): read by CPython: that is quicker for under 50,000 items",
        "  2. map abs: can be compiled, but for this input runs in CPython",
        "  3. map print: runs in CPython on 3 processes: it calls print",
    ]
    least = 1
    for function, is_bound in (lambda line: len(line) > least, False), (lambda line, n=least: len(line) > n, True):
        long = text("a\nbb").filter(function)
        long.explain()
        assert ("under a for loop, CPython runs step 2" in capsys.readouterr().out) != is_bound
        assert list(long) == ["bb"] and long.last_run.compiled == [is_bound]


def test_progress_is_shown_only_when_asked_for(text, tmp_path, capsys):
    text("a\nb\n").count()
    assert capsys.readouterr().err == ""
    text("a\nb\n", display_progress=True).map(len, stage_name="measure").persist(tmp_path / "out")
    text("a\nb\n", display_progress=True).map(noting([])).tolist()
    first, second = capsys.readouterr().err.splitlines()
    assert first.startswith("measure: 100%") and second.startswith("TextSource(") and "100%, 2 items" in second


def run_python(code):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_sessions_start_only_when_needed_and_are_not_taken_over():
    run_python("""
        import os, sys, weakref, nohassle
        assert "nohassle.mapreduce" not in sys.modules
        from nohassle import DataSource
        from nohassle.sql import Session
        assert DataSource([2, 1]).map(lambda x: x + 1).sort().tolist() == [2, 3]
        assert len(os.listdir("/proc/self/task")) == 1
        assert DataSource(range(10**6)).filter(lambda x: x % 2).count() == 500_000
        assert len(os.listdir("/proc/self/task")) > 1 and Session.getActiveSession() is None
        from nohassle.mapreduce import sessions
        sessions._MOST_RELATIONS, first = 3, weakref.ref(sessions.choose(None))
        assert [DataSource(range(10**5)).map(lambda x: x % n).reduce(max).tolist() for n in (2, 3)] == [[1], [2]]
        assert first() is None
        assert Session(threads=1) is Session.getActiveSession()
    """)


def test_nhctl_runs_and_explains_an_nhmr_program(start_nhctl, tmp_path):
    (tmp_path / "in").write_text("b a b")
    (tmp_path / "job.py").write_text(
        textwrap.dedent("""
        from nhmr import DataSource, TextSource
        def loud():
            yield print("consumed")
        TextSource("in").flat_map(str.split).map(lambda w: (w, 1)).reduce_by_key(lambda a, b: a + b).persist("out")
        print(DataSource(loud()).map(lambda x: print("called")).count(), list(TextSource("in")))
        """)
    )
    explained, errors = start_nhctl("explain", "job.py").communicate()
    assert not errors and "reduce_by_key <lambda> (job.py:5): compiled" in explained and explained.endswith("0 []\n")
    assert "consumed" not in explained and "called" not in explained and not (tmp_path / "out").exists()
    assert start_nhctl("submit", "job.py").communicate() == ("consumed\ncalled\n1 ['b a b']\n", "")
    assert written(tmp_path / "out") == "('a', 1)\n('b', 2)\n"
