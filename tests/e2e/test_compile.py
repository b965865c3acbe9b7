"""Compiling a C job, and the cache of compiled jobs."""

import shutil
import stat

import pytest
from harness import BUILD, wait_until

JOB = '#include <stdio.h>\n#include "answer.h"\nint main(void) { printf("%d\\n", ANSWER); }\n'


@pytest.fixture
def cache(nhctl, tmp_path):
    """Gives nhctl an empty cache, a job, and a compiler that logs its first argument after the usual flags."""
    compiler = tmp_path / "tools/cc"
    compiler.parent.mkdir()
    log = f'case " $* " in *" -E "*) echo preprocess;; *) echo compile;; esac >>{tmp_path}/log'
    compiler.write_text(f'#!/bin/sh\n{log}\nexec cc "$@"\n')
    compiler.chmod(0o755)
    nhctl.env.update(XDG_CACHE_HOME=str(tmp_path), CC=str(compiler))
    nhctl.write("job.c", JOB)
    nhctl.write("answer.h", "#define ANSWER 1\n")
    return tmp_path / "nohassle"


def submit(nhctl, cache, **options):
    """The job's output, and what the compiler was asked to do."""
    log = cache.parent / "log"
    log.write_text("")
    return nhctl("submit", "job.c", **options).stdout.strip(), log.read_text().split()


def test_compiles_only_when_the_preprocessed_source_or_flags_change(nhctl, cache):
    assert submit(nhctl, cache) == ("1", ["preprocess", "compile"])
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    nhctl.write("answer.h", "#define ANSWER 1 /* A comment changes nothing. */\n")
    assert submit(nhctl, cache) == ("1", ["preprocess"])
    nhctl.write("answer.h", "#define ANSWER 2\n")
    assert submit(nhctl, cache) == ("2", ["preprocess", "compile"])
    assert submit(nhctl, cache, env={"CC": nhctl.env["CC"] + " -g"}) == ("2", ["preprocess", "compile"])


@pytest.mark.parametrize("change", ["edit", "shadow", "prune"])
def test_a_settled_job_needs_no_compiler_until_something_changes(nhctl, cache, change):
    nhctl.write("answer.h", '#include "stdlib.h"\n#define ANSWER EXIT_FAILURE\n')
    wait_until(lambda: submit(nhctl, cache) == ("1", []))
    if change == "edit":
        nhctl.write("answer.h", '#include "stdlib.h"\n#define ANSWER EXIT_SUCCESS\n')
    elif change == "shadow":
        nhctl.write("stdlib.h", "#define EXIT_FAILURE 0\n")
    else:
        next(cache.glob("*.so")).unlink()
    assert submit(nhctl, cache) == ("1" if change == "prune" else "0", ["preprocess", "compile"])


def test_concurrent_runs(nhctl, cache):
    processes = [nhctl.start("submit", "job.c") for _ in range(4)]
    assert [nhctl.finish(process).stdout for process in processes] == ["1\n"] * 4
    assert [path.suffix for path in cache.iterdir() if path.suffix != ".manifest"] == [".so"]


def test_compiler_errors_are_shown(nhctl, cache):
    nhctl.write("job.c", "int main(void) {\n    return undeclared;\n}\n")
    errors = nhctl("submit", "job.c", status=1).stderr
    assert "job.c:2" in errors and "undeclared" in errors and "COMPILATION_FAILED" in errors
    assert not list(cache.iterdir())


def test_no_compiler(nhctl, cache):
    assert "no-such-compiler" in nhctl.fails("submit", "job.c", env={"CC": "no-such-compiler"})


@pytest.mark.parametrize(("source", "named"), [("int other;", "main"), ("int f(void); int main() { f(); }", "symbol")])
def test_a_job_that_cannot_be_loaded(nhctl, cache, source, named):
    assert named in nhctl.fails("submit", nhctl.write("job.c", source))


@pytest.mark.parametrize("name", ["a b; $(touch x).c", "-o.c", "@job.c", 'q"uo\\te.c'])
def test_odd_names_stay_names(nhctl, cache, name):
    assert nhctl("submit", "--", nhctl.write(name, JOB)).stdout == "1\n"
    assert {path.name for path in nhctl.work.iterdir()} == {name, "job.c", "answer.h"}


def test_a_cache_that_others_can_write_is_refused(nhctl, cache):
    cache.mkdir()
    cache.chmod(0o777)
    assert str(cache) in nhctl.fails("submit", "job.c")


def test_no_home_folder(nhctl, cache):
    assert nhctl("submit", "job.c", env={"XDG_CACHE_HOME": "", "HOME": "/dev/null"}).stdout == "1\n"
    (spare,) = nhctl.temporary.iterdir()
    assert list(spare.glob("*.so"))
    shutil.rmtree(spare)


def test_a_moved_installation_finds_its_headers_and_worker(nhctl, cache, tmp_path):
    for folder in ["bin", "include"]:
        shutil.copytree(BUILD / folder, tmp_path / "moved" / folder)
    with open(tmp_path / "moved/include/nohassle.h", "a") as header:
        header.write("#define ANSWER (int)nh_count(nh_range(nh_open(), 0, 42))\n")
    nhctl.write("answer.h", "#include <nohassle.h>\n")
    assert nhctl("submit", "--workers", 1, "job.c", program=tmp_path / "moved/bin/nhctl").stdout == "42\n"
