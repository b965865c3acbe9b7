"""Times nohassle beside DuckDB and Polars, in turn and with the same threads, and checks that the answers agree."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from datasets import prepare
from pipelines import PIPELINES
from polars.testing import assert_frame_equal
from timing import HERE, NHCTL, Contender, report
from workloads import WORKLOADS, Workload


def with_threads(arguments: list[str], threads: int) -> list[str]:
    workers = int(arguments[arguments.index("--workers") + 1]) if "--workers" in arguments else 1
    return [NHCTL, arguments[0], "--threads", str(max(1, threads // workers)), *arguments[1:]]


def line_up(work: Workload, inputs: list[str], output: Path, threads: int) -> list[Contender]:
    form = "format parquet" if work.writes_parquet else f"delimiter '{work.separator}', header {work.header}"
    copy = f"copy ({work.duckdb.format(*inputs)}) to '{output}' ({form})"
    contenders = [Contender("DuckDB", ["duckdb", "-c", f"set threads = {threads}; {copy}"], is_peer=True)]
    for engine in ("in-memory", "streaming"):
        command = [sys.executable, str(HERE / "run_polars.py"), work.name, engine, str(output), *inputs]
        contenders.append(Contender(f"Polars {engine}", command, is_peer=True, times_itself=True))
    for way, arguments in work.ours.items():
        filled = [argument.format(*inputs, out=output) for argument in arguments]
        contenders.append(Contender(f"nohassle, {way}", with_threads(filled, threads)))
    return contenders


def read_answer(work: Workload, output: Path) -> pl.DataFrame:
    parts = sorted(output.glob("part*")) if output.is_dir() else [output]
    if work.writes_parquet:
        return pl.read_parquet(parts)
    text = b""
    for part in parts:
        content = part.read_bytes()
        text += content.partition(b"\n")[2] if work.header else content
    answer = pl.read_csv(text, separator=work.separator, has_header=False, infer_schema_length=100_000)
    return answer if work.ordered else answer.sort(answer.columns)


def race(work: Workload, contenders: list[Contender], output: Path, runs: int) -> None:
    expected = None
    for turn in range(runs + 1):
        for contender in contenders:
            contender.run(output.parent)
            if turn == 0:
                answer = read_answer(work, output)
                expected = answer if expected is None else expected
                assert_frame_equal(answer, expected, check_dtypes=False, rel_tol=1e-9)
            shutil.rmtree(output) if output.is_dir() else output.unlink()


def time_pipeline(name: str, path: Path, scratch: Path, runs: int) -> None:
    contenders = [
        Contender(way, [sys.executable, str(HERE / "pipelines.py"), name, way, str(path)], way == "loop", True)
        for way in ("loop", "pipeline")
    ]
    answers = {contender.run(scratch) for _ in range(runs + 1) for contender in contenders}
    assert len(answers) == 1, answers
    report(name, contenders)


def first_query(name: str, code: str, is_peer: bool = False) -> Contender:
    timed = f"import time; start = time.perf_counter(); {code}; print(time.perf_counter() - start)"
    return Contender(name, [sys.executable, "-c", timed], is_peer, times_itself=True)


def time_start_up(scratch: Path, runs: int) -> None:
    races = {
        "select 1": [
            Contender("DuckDB", ["duckdb", "-c", "select 1"], is_peer=True),
            Contender("nohassle", [NHCTL, "sql", "select 1"]),
        ],
        "import, then select 1": [
            first_query("DuckDB", "import duckdb; duckdb.sql('select 1').fetchall()", is_peer=True),
            first_query("nohassle", "from nohassle.sql import Session; Session().sql('select 1').collect()"),
        ],
    }
    for title, contenders in races.items():
        for _ in range(4 * runs):
            for contender in contenders:
                contender.run(scratch)
        report(title, contenders)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the workloads whose names hold one of these words")
    parser.add_argument("--data", type=Path, required=True, help="where the input files are kept")
    parser.add_argument("--scale", type=float, default=1, help="the size of the inputs, against the usual")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    os.environ.update(POLARS_MAX_THREADS=str(options.threads), NH_THREADS=str(options.threads))

    def wanted(name: str) -> bool:
        return not options.only or any(word in name for word in options.only)

    print(f"{options.threads} threads, scale {options.scale:g}, {options.runs} runs; speed-up over the fastest peer")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "answer"
        for work in (work for work in WORKLOADS if wanted(work.name)):
            inputs = [str(prepare(options.data, name, options.scale)) for name in work.inputs]
            contenders = line_up(work, inputs, output, options.threads)
            race(work, contenders, output, options.runs)
            report(work.name, contenders)
        for name in filter(wanted, PIPELINES):
            time_pipeline(name, prepare(options.data, PIPELINES[name].input, options.scale), Path(folder), options.runs)
        if wanted("select 1"):
            time_start_up(Path(folder), options.runs)


if __name__ == "__main__":
    main()
