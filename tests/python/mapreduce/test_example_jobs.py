"""The example pipelines, run as their docstrings say."""

from collections import Counter

import pytest


@pytest.fixture
def run(start_nhctl, paths):
    def run_job(verb, job, *outputs):
        jobs = paths["root"] / "jobs"
        process = start_nhctl(verb, jobs / job, jobs / "data/sample.txt", *outputs)
        out, errors = process.communicate()
        assert process.returncode == 0, errors
        return out

    return run_job


@pytest.fixture
def counts(paths):
    words = Counter((paths["root"] / "jobs/data/sample.txt").read_text().split())
    return sorted(words.items(), key=lambda pair: (-pair[1], pair[0]))


def lines_in(folder):
    return [line for part in sorted(folder.glob("part*")) for line in part.read_text().splitlines()]


def test_word_count(run, counts, tmp_path):
    assert "CPython" not in run("explain", "wordcount_lambdas.py", "out")
    run("submit", "wordcount_lambdas.py", "out")
    assert lines_in(tmp_path / "out") == [f"{word}\t{count}" for word, count in counts]


def test_caching(run, counts):
    expected = [f"{word} {count}" for word, count in counts if word not in ("a", "and", "the", "to")][:3]
    assert run("submit", "cached_words.py", "cache").splitlines() == expected
    assert "hit" in run("explain", "cached_words.py", "cache")
    assert run("submit", "cached_words.py", "cache").splitlines() == expected


def test_branching(run, counts, tmp_path):
    assert run("explain", "branches.py", "words", "lengths").count("scan text") == 1
    run("submit", "branches.py", "words", "lengths")
    assert lines_in(tmp_path / "words") == sorted(word for word, count in counts if count > 1)
    lengths = Counter(len(word) for word, count in counts for _ in range(count))
    assert lines_in(tmp_path / "lengths") == [f"{length}\t{count}" for length, count in sorted(lengths.items())]
