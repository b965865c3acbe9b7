"""Caches on disk from C, through jobs/cached.c."""

from harness import TEST_JOBS

JOB = TEST_JOBS / "cached.c"


def run(nhctl, *args):
    """What the job prints, and whether it filled the cache."""
    before = sorted(nhctl.work.glob("kept/part_*"))
    return nhctl("submit", *args).stdout, sorted(nhctl.work.glob("kept/part_*")) != before


def test_a_cache_is_filled_once(anywhere):
    anywhere.write("in", "a\nbbb\n")
    assert run(anywhere, JOB) == ("1 3 ", True)
    assert run(anywhere, JOB) == ("1 3 ", False)


def test_a_cache_follows_the_input_and_the_code(nhctl):
    nhctl.write("in", "a\nbbb\n")
    assert "CACHE_NOT_FOUND" in nhctl("submit", JOB, "read", status=1).stderr
    assert "miss, since nothing is there yet" in nhctl("explain", JOB).stdout
    assert [path.name for path in nhctl.work.iterdir()] == ["in"]
    assert run(nhctl, JOB) == ("1 3 ", True)
    assert run(nhctl, JOB, "refresh") == ("1 3 ", True)
    nhctl.write("in", "aaa\nb\n")
    assert run(nhctl, JOB, "read") == ("1 3 ", False)
    assert run(nhctl, JOB) == ("3 1 ", True)
    nhctl.write("cached.c", JOB.read_text().replace("size * 1", "size * 2"))
    assert run(nhctl, "cached.c") == ("6 2 ", True)
