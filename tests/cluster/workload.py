"""Jobs, each of which runs on the cluster and embedded, and must give the same rows both ways."""

import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psycopg
from harness import BUILD, PATIENCE_SECONDS

JOBS = Path(__file__).parent / "jobs"
FORMATS = ["csv", "json", "parquet"]
# Each gives the columns part, id, total and note, of the rows in `events`. Those that sort have no ties.
QUERIES = {
    "scan": "SELECT id % 5 AS part, id, amount AS total, note FROM events WHERE amount % 3 > 0",
    "group": "SELECT key % 5 AS part, key AS id, sum(amount) AS total, max(note) AS note FROM events GROUP BY key",
    "join": """SELECT a.key % 5 AS part, a.id, a.amount + b.amount AS total, b.note
               FROM events a FULL JOIN events b ON a.key = b.id WHERE a.id IS NOT NULL""",
    "window": """SELECT key % 5 AS part, id, sum(amount) OVER (PARTITION BY key ORDER BY id) AS total, note
                 FROM events""",
    "sort": "SELECT key % 5 AS part, id, amount AS total, note FROM events ORDER BY note, id",
    "deal": "SELECT /*+ REPARTITION(7) */ id % 5 AS part, id, amount AS total, note FROM events",
    "lookup": """SELECT key % 5 AS part, id, amount + weight AS total, note
                 FROM events JOIN weights USING (key)""",
}
ORDERED = {"scan", "sort"}


@dataclass(frozen=True)
class Sink:
    kind: str  # "rows", "table" or a format.
    mode: str = "error"
    is_partitioned: bool = False


SINKS = [
    Sink("rows"),
    Sink("table", "append"),
    Sink("table", "overwrite"),
    Sink("csv"),
    Sink("json", "overwrite"),
    Sink("parquet", "append"),
    Sink("parquet", "overwrite", is_partitioned=True),
    Sink("csv", "append", is_partitioned=True),
]


@dataclass(frozen=True)
class Job:
    number: int
    host: object
    language: str
    source: str
    query: str
    sink: Sink
    target: str  # Jobs that have the same one must take turns.
    pause_ms: int = 0  # Of a C or Python function, for every thousand rows.

    def __str__(self):
        return f"job {self.number} ({self.language} on {self.host.name}, {self.query} of {self.source}, {self.sink})"


def start(runner, host, *args):
    return runner.start(*host.wrapper[1:], BUILD / "bin/nhctl", *args, program=host.wrapper[0])


def prepare(bed):
    """Gives the hosts files with the same names, and as text the same sizes, but with other rows."""
    for index, host in enumerate(bed.hosts):
        query = f"""SELECT id, id * 7919 % {bed.rows // 3} AS key, 1000 + (id * 31 + {index}) % 9000 AS amount,
                    md5(concat('{host.name}', id)) AS note FROM range({bed.rows})"""
        for kind in FORMATS:
            options = ["--output", f"events_{kind}", "--format", kind, "--max-records-per-file", bed.rows // 6]
            bed.embedded.finish(start(bed.embedded, host, "sql", *options, query))
    with psycopg.connect(bed.warehouse) as connection:
        connection.execute(f"""CREATE TABLE weights AS SELECT key::bigint, key::bigint % 97 AS weight
                               FROM generate_series(0, {bed.rows // 3}) key""")


def write_command(bed, job, target, pause_ms):
    sink = job.sink
    split = ["--split-bytes", 5 * bed.rows]  # About ten tasks for a scan.
    # The number tells this job's rows from those that an earlier one left in the target.
    events = f"SELECT id, key, amount + {job.number} AS amount, note FROM 'events_{job.source}'"
    if job.language != "sql":
        keys = "part" if sink.is_partitioned else ""
        arguments = [events, QUERIES[job.query], pause_ms, sink.kind, target, sink.mode, keys]
        return ["submit", *split, JOBS / f"dawdle.{job.language}", *arguments]
    query, options = f"WITH events AS ({events}) {QUERIES[job.query]}", []
    if sink.kind == "rows":
        options = ["--format", "csv"]
    elif sink.kind == "table":
        query = f"INSERT {'INTO' if sink.mode == 'append' else 'OVERWRITE'} {target} {query}"
    else:
        options = ["--output", target, "--format", sink.kind, "--mode", sink.mode]
        options += ["--partition-by", "part"] if sink.is_partitioned else []
    return ["sql", *split, *options, query]


def make_table(bed, name):
    with psycopg.connect(bed.warehouse) as connection:
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} (part bigint, id bigint, total bigint, note text)")


def read_output(bed, job, target, printed):
    if job.sink.kind == "rows":
        return printed.splitlines()
    if job.sink.kind == "table":
        with psycopg.connect(bed.warehouse) as connection:
            query = f"SELECT string_agg(whole::text, E'\\n') FROM {target} whole"
            return (connection.execute(query).fetchone()[0] or "").splitlines()
    assert (job.host.disk / "work" / target / "_SUCCESS").exists(), f"{job} left no whole output"
    reader = start(bed.embedded, job.host, "sql", "--format", "csv", f"SELECT * FROM '{target}'")
    return bed.embedded.finish(reader).stdout.splitlines()


class Failed(AssertionError):
    pass


def submit(bed, runner, job, target, pause_ms=0):
    """Gives what the job printed."""
    if job.sink.kind == "table":
        make_table(bed, target)
    process = start(runner, job.host, *write_command(bed, job, target, pause_ms))
    try:
        printed, errors = process.communicate(timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        raise AssertionError(f"{job} hangs; the coordinator has {bed.ask('jobs')[-4:]}") from None
    if process.returncode != 0:
        raise Failed(f"{job} ended with {process.returncode}: {errors}")
    return printed


def submit_to_cluster(bed, job):
    return submit(bed, bed.remote, job, job.target, job.pause_ms)


def compare(bed, job, printed):
    """Checks what the job left on the cluster against an embedded run, and gives the number of rows."""
    twin = f"{job.target}_embedded"
    expected = read_output(bed, job, twin, submit(bed, bed.embedded, job, twin))
    actual = read_output(bed, job, job.target, printed)
    assert len(expected) >= bed.rows // 3, f"{job} has too few rows to show anything"
    if actual != expected:
        missing, extra = Counter(expected) - Counter(actual), Counter(actual) - Counter(expected)
        assert not missing, f"{job} lacks {missing.total()} rows, such as {next(iter(missing))}"
        assert not extra, f"{job} has {extra.total()} rows too many, such as {next(iter(extra))}"
        keeps_order = job.query in ORDERED and job.sink.kind != "table" and job.sink.mode != "append"
        assert not keeps_order, f"{job} has its rows in another order"
    return len(actual)
