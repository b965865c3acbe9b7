"""Times nohassle beside DuckDB and Polars, in turn and with the same threads, and checks that the answers agree."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from datasets import prepare
from polars.testing import assert_frame_equal
from workloads import WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
NHCTL = str(HERE.parents[1] / "build/bin/nhctl")


@dataclass
class Contender:
    name: str
    command: list[str]
    is_peer: bool = False
    times_itself: bool = False
    seconds: list[float] = field(default_factory=list)
    peak_kb: list[int] = field(default_factory=list)

    def run(self, scratch: Path) -> None:
        """GNU time measures the memory, since a child of this process would start with this process's peak."""
        report = scratch / "peak"
        start = time.perf_counter()
        done = subprocess.run(["time", "-f%M", "-o", report, *self.command], stdout=subprocess.PIPE, check=True)
        self.seconds.append(float(done.stdout) if self.times_itself else time.perf_counter() - start)
        self.peak_kb.append(int(report.read_text()))

    def median(self) -> float:
        """The first run only warms the caches."""
        return statistics.median(self.seconds[1:])


def with_threads(arguments: list[str], threads: int) -> list[str]:
    workers = int(arguments[arguments.index("--workers") + 1]) if "--workers" in arguments else 1
    return [NHCTL, arguments[0], "--threads", str(max(1, threads // workers)), *arguments[1:]]


def line_up(work: Workload, inputs: list[str], output: Path, threads: int) -> list[Contender]:
    copy = f"copy ({work.duckdb.format(*inputs)}) to '{output}' (delimiter '{work.separator}', header {work.header})"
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


def report(title: str, contenders: list[Contender]) -> None:
    best_peer = min(contender.median() for contender in contenders if contender.is_peer)
    print(f"\n{title:<32}{'median s':>10}{'peak MB':>10}{'speed-up':>10}")
    for contender in contenders:
        peak_mb = statistics.median(contender.peak_kb[1:]) / 1024
        print(
            f"  {contender.name:<30}{contender.median():>10.4f}{peak_mb:>10.0f}{best_peer / contender.median():>9.2f}x"
        )
    sys.stdout.flush()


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
    os.environ["POLARS_MAX_THREADS"] = str(options.threads)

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
        if wanted("select 1"):
            time_start_up(Path(folder), options.runs)


if __name__ == "__main__":
    main()
