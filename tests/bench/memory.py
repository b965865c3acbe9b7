"""Runs jobs on data ten times their memory limit and with ample memory, and checks the answers against DuckDB's."""

import argparse
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
from timing import NHCTL, Contender

ROW_BYTES = 65
WIDE_COLUMNS = 1000
LONG_TEXT_BYTES = 96 << 10


def rows_query(side: int, size: int) -> str:
    """Half of the data. `id` is distinct over both halves, and `twin` pairs a row with one of the other half. Nine
    tenths of the first half have the same `hot`, which one row of the second has."""
    rows = size // 2 // ROW_BYTES
    return f"""
        select hash(range, {side}) % 100000 * {2 * rows} + 2 * range + {side} as id,
               (range * {(1_000_003, 7_000_003)[side]}) % {rows} * 1009 as twin,
               if({side} = 0 and range % 10 > 0, 0, range) as hot, hash(range, 2) % 1000 as amount,
               md5(range || '{side}') as name
        from range({rows})"""


def wide_query(size: int) -> str:
    columns = ", ".join(f"hash(range, {i}) % 1000000000 as c{i}" for i in range(WIDE_COLUMNS))
    return f"select range as id, {columns} from range({size // (10 * WIDE_COLUMNS)})"


def long_query(size: int) -> str:
    text = f"repeat(md5(range::text), {LONG_TEXT_BYTES // 32})"
    return f"select hash(range) % 1000000000000 as id, {text} as name from range({size // LONG_TEXT_BYTES})"


@dataclass
class Job:
    name: str
    query: str
    sorted_by: str = ""
    duckdb: str = ""


NULL_KEY = "(select *, case when amount < 0 then id end as nothing from {0})"
JOBS = [
    Job("sort", "select * from {both} order by id", "id"),
    Job("join", "select a.id, a.name, b.id other, b.name other_name from {first} a join {second} b on a.twin = b.twin"),
    Job("distinct groups", "select id, name, sum(amount) total, count(*) n from {both} group by id, name"),
    Job("hot sort", "select * from {first} order by hot", "hot"),
    Job("hot left join", "select a.id, a.name, b.name other from {first} a left join {second} b on a.hot = b.hot"),
    Job("hot right join", "select a.id, a.name, b.name other from {second} b right join {first} a on a.hot = b.hot"),
    Job("hot full join", "select a.id, a.name, b.name other from {second} b full join {first} a on a.hot = b.hot"),
    Job(
        "null join",
        f"select a.name, b.name other from {NULL_KEY.format('{first}')} a "
        f"full join {NULL_KEY.format('{second}')} b on a.nothing = b.nothing",
    ),
    Job(
        "hot window",
        "select id, name, rank() over (partition by hot order by id) place, "
        "sum(amount) over (partition by hot) total from {first}",
    ),
    Job("hot count distinct", "select hot, count(distinct name) names, count(distinct id) ids from {first} group by 1"),
    Job("hot median", "select hot, median(id) middle, median(twin) other from {first} group by hot"),
    Job(
        "hot mode",
        "select hot, mode(name) usual from {first} group by hot",
        duckdb="select hot, min(name) from {first} group by hot",
    ),
    Job(
        "hot set",
        "select hot, size(collect_set(amount)) amounts from {first} group by hot",
        duckdb="select hot, count(distinct amount) from {first} group by hot",
    ),
    Job("wide sort", "select * from {wide} order by c0, id", "c0"),
    Job("wide join", "select a.*, b.c1 other from {wide} a join {wide} b on a.id = b.id"),
    Job("long sort", "select * from {long} order by id", "id"),
    Job("long groups", "select name, count(*) n from {long} group by name"),
    Job("long window", "select name, lag(id) over (order by id) previous from {long}"),
]


def prepare(folder: Path, size: int, query: str) -> dict[str, str]:
    """Makes the files that the query names."""
    makers = {"first": rows_query(0, size), "second": rows_query(1, size)}
    makers |= {"wide": wide_query(size), "long": long_query(size)}
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{'half_' if name in ('first', 'second') else ''}{name}.csv" for name in makers}
    for name, path in paths.items():
        is_named = f"{{{name}}}" in query or ("{both}" in query and path.name.startswith("half_"))
        if is_named and not path.exists():
            duckdb.sql(f"copy ({makers[name]}) to '{path}' (use_tmp_file)")
    return {name: f"'{path}'" for name, path in paths.items()} | {"both": f"'{folder}/half_*.csv'"}


def digest(rows: duckdb.DuckDBPyRelation) -> object:
    """Of the rows in any order."""
    return rows.aggregate("count(*), sum(hash(*columns(*)))").fetchall()


def check(job: Job, output: Path, model: duckdb.DuckDBPyRelation, expected: object) -> None:
    columns = dict(zip(model.columns, map(str, model.types), strict=True))
    rows = duckdb.read_csv(f"{output}/part*", header=True, columns=columns, auto_detect=False)
    assert digest(rows) == expected, f"{job.name}: the rows differ from DuckDB's"
    if job.sorted_by:
        keys = rows.select(job.sorted_by).fetchnumpy()[job.sorted_by]
        assert (keys[:-1] <= keys[1:]).all(), f"{job.name}: the rows are out of order"


def race(job: Job, files: dict[str, str], options: argparse.Namespace, scratch: Path) -> None:
    output = scratch / "answer"
    command = [NHCTL, "sql", "--output", str(output), job.query.format(**files)]
    model = duckdb.sql((job.duckdb or job.query).format(**files))
    expected = digest(model)
    for way, arguments in {"embedded": [], "2 workers": ["--workers", "2"]}.items():
        ample = Contender("ample", command + arguments)
        short = Contender("short", command + arguments + ["--memory", f"{options.megabytes}M"])
        for turn in range(options.runs):
            for contender in (ample, short):
                contender.run(scratch)
                if turn == 0 and contender is short:
                    check(job, output, model, expected)
                shutil.rmtree(output)
        ample_seconds, seconds = statistics.median(ample.seconds), statistics.median(short.seconds)
        print(
            f"{job.name:<20}{way:<11}{ample_seconds:>9.2f}{max(ample.peak_kb) / 1024:>9.0f}"
            f"{seconds:>11.2f}{max(short.peak_kb) / 1024:>9.0f}{seconds / ample_seconds:>9.2f}x",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/memory.sh", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the jobs whose names start with one of these words")
    parser.add_argument("--data", type=Path, required=True, help="where the input files are kept")
    parser.add_argument("--megabytes", type=int, default=256, help="the limit, for each worker")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    size = 10 * options.megabytes << 20
    print(f"--memory {options.megabytes}M, {options.runs} runs; a peak is that of the largest process")
    print(f"{'':<31}{'ample s':>9}{'peak MB':>9}{'limited s':>11}{'peak MB':>9}{'slower':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            if not options.only or job.name.startswith(tuple(options.only)):
                files = prepare(options.data / f"memory_{options.megabytes}", size, job.query)
                race(job, files, options, Path(scratch))


if __name__ == "__main__":
    main()
