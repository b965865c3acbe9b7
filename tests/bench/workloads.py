"""What is timed. Every engine reads the same files and writes its whole answer to a file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

JOBS = Path(__file__).resolve().parents[2] / "jobs"
WORKERS = ["--workers", "2"]


@dataclass(frozen=True)
class Workload:
    """In commands and SQL, {0}, {1}, ... stand for the inputs and {out} for the output."""

    name: str
    inputs: list[str]
    # nhctl's arguments for each way of running it.
    ours: dict[str, list[str]]
    duckdb: str
    polars: Callable[..., pl.LazyFrame]
    ordered: bool = False
    # How the answer is written.
    separator: str = ","
    header: bool = True
    writes_parquet: bool = False


def query(
    name: str, inputs: list[str], sql: str, polars: Callable[..., pl.LazyFrame], ordered: bool = False
) -> Workload:
    """A workload whose SQL is the same for us and for DuckDB."""
    arguments = ["--output", "{out}", sql]
    ours = {
        "embedded": ["sql", *arguments],
        "2 workers": ["sql", *WORKERS, *arguments],
        "Python": ["submit", str(Path(__file__).with_name("sql_job.py")), sql, "{out}"],
    }
    return Workload(name, inputs, ours, sql, polars, ordered)


def count_words(path: str) -> pl.LazyFrame:
    lines = pl.scan_csv(path, has_header=False, separator="\t", quote_char=None, schema={"word": pl.String})
    words = lines.select(pl.col("word").str.split(" ").explode())
    return words.group_by("word").len().sort("len", "word", descending=[True, False])


def word_count_job(job: str, *options: str) -> list[str]:
    return ["submit", *options, str(JOBS / job), "{0}", "{out}"]


def group_by(*keys: str) -> Workload:
    listed = ", ".join(keys)
    return query(
        f"CSV group-by {listed}",
        ["groups.csv"],
        f"select {listed}, sum(v1) as total, avg(v3) as mean, count(*) as n from '{{0}}' group by {listed}",
        lambda path: pl.scan_csv(path).group_by(*keys).agg(pl.sum("v1"), pl.mean("v3"), pl.len()),
    )


def totals(name: str, data: str, glob: str, scan: Callable[[str], pl.LazyFrame]) -> Workload:
    sql = f"select id1, sum(v1) as total, avg(v3) as mean from '{{0}}{glob}' group by id1"
    return query(name, [data], sql, lambda path: scan(path + glob).group_by("id1").agg(pl.sum("v1"), pl.mean("v3")))


def with_given_columns(work: Workload) -> Workload:
    """Spares DuckDB from sniffing each file, which takes it far longer than the query."""
    types = {"varchar": ["id1", "id2", "id3"], "int": ["id4", "id5", "id6", "v1", "v2"], "double": ["v3"]}
    columns = ", ".join(f"{name} := '{kind}'" for kind, names in types.items() for name in names)
    source = f"read_csv('{{0}}/csv/*.csv', auto_detect = false, header = true, columns = struct_pack({columns}))"
    return replace(work, duckdb=work.duckdb.replace("'{0}/csv/*.csv'", source))


def some_key_folders() -> Workload:
    sql = "select id4, sum(v1) as total, avg(v3) as mean from '{0}' where id4 % 4 = 0 group by id4"
    work = query(
        "a quarter of 100 key=value folders",
        ["key_folders"],
        sql,
        lambda path: (
            pl.scan_parquet(path).filter(pl.col("id4") % 4 == 0).group_by("id4").agg(pl.sum("v1"), pl.mean("v3"))
        ),
    )
    return replace(work, duckdb=sql.replace("{0}", "{0}/*/*.parquet"))


def to_parquet(name: str) -> Workload:
    sql = "select * from '{0}'"
    ours = {"embedded": ["sql", "--format", "parquet", "--output", "{out}", sql]}
    return Workload(f"{name} to Parquet", [name], ours, sql, pl.scan_csv, ordered=True, writes_parquet=True)


WORKLOADS = [
    # The peers split at single spaces, which is their fastest way and is enough for this file.
    Workload(
        "word count",
        ["words.txt"],
        {
            "embedded": word_count_job("wordcount.c"),
            "2 workers": word_count_job("wordcount.c", *WORKERS),
            "C functions": word_count_job("wordcount_functions.c"),
            "C functions, 2 workers": word_count_job("wordcount_functions.c", *WORKERS),
            "Python lambdas": word_count_job("wordcount_lambdas.py"),
            "--memory 32M": word_count_job("wordcount.c", "--memory", "32M"),
        },
        """select word, count(*) as n from (
               select unnest(string_split(line, ' ')) as word from read_csv(
                   '{0}', columns = struct_pack(line := 'varchar'), delim = '\t', quote = '', auto_detect = false))
           group by word order by n desc, word""",
        count_words,
        ordered=True,
        separator="\t",
        header=False,
    ),
    group_by("id1"),
    group_by("id1", "id2"),
    group_by("id3"),
    totals("gzip CSV group-by", "groups.csv.gz", "", pl.scan_csv),
    totals("JSON group-by", "groups.json", "", pl.scan_ndjson),
    with_given_columns(totals("10,000 small files, CSV", "small", "/csv/*.csv", pl.scan_csv)),
    totals("10,000 small files, JSON", "small", "/json/*.json", pl.scan_ndjson),
    totals("10,000 small files, Parquet", "small", "/parquet/*.parquet", pl.scan_parquet),
    some_key_folders(),
    to_parquet("groups.csv"),
    to_parquet("events.csv"),
    query(
        "join, then group",
        ["groups.csv", "customers.csv"],
        "select region, sum(v1) as total, avg(v3) as mean from '{0}' g join '{1}' c on g.id6 = c.id6 group by region",
        lambda groups, customers: (
            pl.scan_csv(groups)
            .join(pl.scan_csv(customers), on="id6")
            .group_by("region")
            .agg(pl.sum("v1"), pl.mean("v3"))
        ),
    ),
    query(
        "Parquet group-by",
        ["orders.parquet"],
        "select mode, sum(quantity) as items, sum(price) as total, max(day) as latest from '{0}' group by mode",
        lambda path: pl.scan_parquet(path).group_by("mode").agg(pl.sum("quantity"), pl.sum("price"), pl.max("day")),
    ),
    query(
        "Parquet filter",
        ["orders.parquet"],
        "select sum(price) as total from '{0}' where mode = 'MAIL' and quantity < 10",
        lambda path: pl.scan_parquet(path).filter(pl.col("quantity") < 10, mode="MAIL").select(pl.sum("price")),
    ),
    query(
        "Parquet strings",
        ["orders.parquet"],
        "select count(*) as n from '{0}' where remark like '%item 77%'",
        lambda path: pl.scan_parquet(path).filter(pl.col("remark").str.contains("item 77")).select(pl.len()),
    ),
    query(
        "many groups",
        ["events.csv"],
        "select session, sum(amount) as total, count(*) as n from '{0}' group by session",
        lambda path: pl.scan_csv(path).group_by("session").agg(pl.sum("amount"), pl.len()),
    ),
    query(
        "window",
        ["events.csv"],
        """select account, max(amount - previous) as rise from (
               select account, amount, lag(amount) over (partition by account order by moment) as previous from '{0}')
           group by account""",
        lambda path: (
            pl.scan_csv(path)
            .with_columns(previous=pl.col("amount").shift().over("account", order_by="moment"))
            .group_by("account")
            .agg((pl.col("amount") - pl.col("previous")).max())
        ),
    ),
    query(
        "sort by a string",
        ["events.csv"],
        "select name, moment, amount from '{0}' order by name, moment",
        lambda path: pl.scan_csv(path).select("name", "moment", "amount").sort("name", "moment"),
        ordered=True,
    ),
]
