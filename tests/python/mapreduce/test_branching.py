"""Steps that feed several others, and several outputs in one pass."""

import operator
import os

import pytest

from nohassle import DataSource, TextSource, persist_all
from nohassle.mapreduce import planning
from nohassle.sql import Session


@pytest.fixture(autouse=True)
def compiles_eagerly(spark, monkeypatch):
    monkeypatch.setattr(planning, "weighs_costs", False)


def lines(folder):
    return TextSource(folder).tolist()


def in_cpython(log):
    return lambda item: log.append(item) or item


def test_a_shared_function_is_called_once_for_each_item_in_an_action():
    log = []
    shared = DataSource(range(4)).map(in_cpython(log))
    pairs = shared.map(lambda x: (x % 2, x))
    diamond = pairs.reduce_by_key(max).join(pairs).union(shared)
    assert diamond.tolist() == [(0, (2, 0)), (0, (2, 2)), (1, (3, 1)), (1, (3, 3)), 0, 1, 2, 3]
    assert log == [0, 1, 2, 3]


def test_an_iterator_may_feed_several_branches():
    once = DataSource(iter(range(3)))
    assert once.map(str).union(once).tolist() == ["0", "1", "2", 0, 1, 2]


def test_a_ladder_of_diamonds_is_planned_in_linear_time():
    for source in range(3), iter(range(3)):
        pipeline = DataSource(source)
        for _ in range(40):
            pipeline = pipeline.filter(lambda x: x < 1).union(pipeline.filter(lambda x: x >= 1))
        assert pipeline.tolist() == [0, 1, 2]


def test_the_engine_computes_a_shared_step_once(spark):
    """Each computation of the source would give other values."""
    shared = DataSource(spark.sql("SELECT uuid() AS id, CAST(now() AS STRING) AS at FROM range(3)")).map(
        lambda row: row.id + row.at
    )
    for first in shared.map(str.lower), shared.map(in_cpython([])):
        items = first.union(shared.map(lambda text: text + "")).tolist()
        assert items[:3] == items[3:] and len(set(items)) == 3


@pytest.mark.parametrize("settings", [{}, {"workers": 2}])
def test_compiled_outputs_are_one_job(tmp_path, settings):
    with Session(**settings, split_bytes=800) as session:
        counts = DataSource(range(1000), session=session).map(lambda x: (x % 3, 1)).reduce_by_key(operator.add)
        keys, total = counts.map(lambda pair: pair[0]), counts.map(lambda pair: pair[1]).reduce(operator.add)
        persist_all({tmp_path / "keys": keys, tmp_path / "again": keys, str(tmp_path / "total"): total})
    assert all(total.last_run.compiled) and not total.last_run.reruns
    assert [lines(tmp_path / name) for name in ("keys", "again", "total")] == [["0", "1", "2"]] * 2 + [["1000"]]


def test_explain_shows_a_shared_step_in_one_stage(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Session, "_only_explains", True)
    squares = DataSource(range(10)).map(lambda x: x * x)
    persist_all({tmp_path / "a": squares.filter(lambda x: x > 9), tmp_path / "b": squares.reduce(max)})
    explained = capsys.readouterr().out
    assert explained.count("write text") == 2 and explained.count(" * ") == 1 and not os.listdir(tmp_path)
    assert "reduce max of 2: compiled" in explained


def test_outputs_of_every_form_share_their_steps(tmp_path):
    log = []
    squares = DataSource(range(4)).map(lambda x: x * x)
    seen = squares.map(in_cpython(log))
    big = squares.map(lambda x: x**30)
    outputs = {"squares": squares, "big": big, "odd": seen.filter(lambda x: x % 2), "most": seen.reduce(max)}
    persist_all({tmp_path / name: pipeline for name, pipeline in outputs.items()})
    assert log == [0, 1, 4, 9] and len(big.last_run.reruns) == 1
    expected = {"squares": log, "big": [x**30 for x in log], "odd": [1, 9], "most": [9]}
    assert {name: list(map(int, lines(tmp_path / name))) for name in os.listdir(tmp_path)} == expected


@pytest.mark.parametrize("is_hosted", [(False, False), (False, True), (True, False), (True, True)])
def test_no_output_appears_if_one_fails(tmp_path, is_hosted):
    good, bad = (DataSource(iter(range(3)) if hosted else range(3)) for hosted in is_hosted)
    with pytest.raises(ZeroDivisionError):
        persist_all({tmp_path / "new" / "good": good, tmp_path / "bad": bad.map(lambda x: 1 // (2 - x))})
    assert not os.listdir(tmp_path)


def test_no_output_appears_if_a_path_is_taken_meanwhile(tmp_path, fails):
    numbers = DataSource([1]).map(lambda x: (tmp_path / "b").mkdir())
    with fails("PATH_ALREADY_EXISTS"):
        persist_all({tmp_path / "a": numbers, tmp_path / "b": numbers})
    assert os.listdir(tmp_path) == ["b"] and not os.listdir(tmp_path / "b")


@pytest.mark.parametrize("other", ["taken", "a/../a/", "a/inner"])
def test_paths_are_checked_before_any_work(tmp_path, other, fails):
    log = []
    (tmp_path / "taken").touch()
    numbers = DataSource([1]).map(in_cpython(log))
    with fails("PATH_ALREADY_EXISTS"):
        persist_all({tmp_path / "a": numbers, f"{tmp_path}/{other}": numbers})
    assert not log and os.listdir(tmp_path) == ["taken"]


def test_pipelines_of_two_sessions_do_not_combine(spark, fails):
    with Session() as other, fails("SESSION_NOT_SAME"):
        DataSource([1], session=spark).union(DataSource(other.range(1)))
