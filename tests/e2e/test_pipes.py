"""Standard input and output, pipes, compressed files and URLs."""

import gzip
import os
import signal
import subprocess
import threading

import pytest
from harness import JOBS, read_parts, wait_until, word_counts

TEXT = "b a\nc a\n"


def pipe_of(data):
    """The end to read."""
    reader, writer = os.pipe()

    def fill():
        with open(writer, "wb") as end:
            end.write(data)

    threading.Thread(target=fill, daemon=True).start()
    return open(reader, "rb")


def test_types_of_standard_input_are_those_of_all_of_it(anywhere):
    script = "SELECT sum(n) AS s FROM '-'; SELECT count(*) AS lines FROM text.`/dev/stdin`"
    with pipe_of(b"n\n" + b"1000000\n" * 150_000 + b"0.5\n") as stdin:
        assert anywhere("sql", "--format", "csv", script, stdin=stdin).stdout == "s\n1.500000000005E11\nlines\n150002\n"


@pytest.mark.parametrize(("offset", "rows"), [(0, TEXT), (4, "c a\n")])
def test_redirected_file_is_read_from_where_the_shell_left_it(nhctl, offset, rows):
    with open(nhctl.work / nhctl.write("in", TEXT), "rb", buffering=0) as stdin:
        stdin.seek(offset)
        printed = nhctl("sql", "--workers", 1, "--output", "-", "SELECT * FROM text.`-`", stdin=stdin).stdout
    assert printed == "value\n" + rows


@pytest.mark.parametrize("job", ["wordcount.c", "wordcount_lambdas.py"])
def test_job_between_pipes(nhctl, job):
    with pipe_of(TEXT.encode()) as source:
        path = f"/dev/fd/{source.fileno()}"
        printed = nhctl("submit", JOBS / job, path, "/dev/stdout", pass_fds=[source.fileno()]).stdout
    assert sorted(printed.splitlines()) == sorted(word_counts(TEXT).splitlines())


def test_named_pipe_is_read_as_its_name_says(nhctl):
    os.mkfifo(nhctl.work / "in.tsv.gz")
    process = nhctl.start("sql", "--format", "csv", "SELECT b FROM 'in.tsv.gz'")
    (nhctl.work / "in.tsv.gz").write_bytes(gzip.compress(b"a\tb\n1\t2\n"))
    assert nhctl.finish(process).stdout == "b\n2\n"


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_compressed_pipe_is_known_by_its_first_bytes(nhctl, compression):
    nhctl("sql", "--output", "out", "--compression", compression, "SELECT 'b a' AS words")
    (part,) = (nhctl.work / "out").glob("part*")
    with pipe_of(part.read_bytes()) as stdin:
        assert nhctl("sql", "--format", "csv", "SELECT words FROM '-'", stdin=stdin).stdout == "words\nb a\n"
    with part.open("rb") as stdin:
        printed = nhctl("submit", JOBS / "wordcount_lambdas.py", "-", "-", stdin=stdin).stdout
    assert sorted(printed.splitlines()) == sorted(word_counts("words b a").splitlines())


def test_error_names_standard_input(nhctl):
    with pipe_of(b"a\n\xe9\n") as stdin:
        assert '"/dev/stdin", line 2' in nhctl.fails("sql", "SELECT * FROM text.`-`", stdin=stdin)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_wait_for_a_pipe_ends_and_leaves_no_file(nhctl, number, status):
    process = nhctl.start("submit", JOBS / "wordcount_lambdas.py", "-", "out", stdin=subprocess.PIPE)
    process.stdin.write("word\n" * 100_000)  # More than a pipe holds, so the job has begun to read.
    process.stdin.flush()
    process.send_signal(number)
    wait_until(lambda: process.poll() is not None)
    process.stdin = None
    nhctl.finish(process, status)
    assert not list(nhctl.work.iterdir())


@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("job.sql", "SELECT * FROM range(1000000000000)"),
        ("job.c", '#include <stdio.h>\nint main(void) { for (;;) puts("y"); }'),
        ("job.py", "while True: print('y')"),
        ("job.py", "from nohassle.sql import Session\nSession().range(10**12).write.csv('-')"),
    ],
)
def test_reader_that_goes_away_ends_the_job_quietly(nhctl, name, job):
    process = nhctl.start("submit", *(["--format", "csv"] if name == "job.sql" else []), nhctl.write(name, job))
    assert process.stdout.readline()
    process.stdout.close()
    process.stdout = None
    assert nhctl.finish(process, 1).stderr == ""


def test_compressed_files_keep_their_order_at_any_split_size(anywhere):
    texts = [f"{number}\n" * (1 + number * 37 % 200) for number in range(12)]
    for number, text in enumerate(texts):
        packed = number % 3
        anywhere.write(f"in/{number:02}.txt{'.gz' if packed else ''}", gzip.compress(text.encode()) if packed else text)
    for size in (7, 300):
        anywhere("sql", "--split-bytes", size, "--output", f"out{size}", "SELECT * FROM 'in'")
        assert read_parts(anywhere.work / f"out{size}").replace("value\n", "") == "".join(texts)


def test_url_is_no_output(nhctl):
    message = nhctl.fails("sql", "--output", "s3://ann:secret@bucket/out", "SELECT 1")
    assert '"s3"' in message and "secret" not in message
    nhctl("sql", "--output", f"file://{nhctl.work}/out", "SELECT 1 AS one")
    assert read_parts(nhctl.work / "out") == "one\n1\n"
