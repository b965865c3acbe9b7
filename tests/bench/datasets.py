"""Seeded input files. Each is made once for each scale and then kept."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl


def make_words(path: Path, scale: float) -> None:
    """270 MB of lines of 1 to 20 words, drawn by Zipf's law from 600,000 distinct words of 2 to 16 letters."""
    random = np.random.default_rng(1)
    distinct = max(100, int(600_000 * min(scale, 1)))
    vocabulary: dict[str, None] = {}
    while len(vocabulary) < distinct:
        # As in real text, frequent words are shorter.
        longest = 6 if len(vocabulary) < 100 else 10 if len(vocabulary) < 10_000 else 16
        letters = random.integers(ord("a"), ord("z") + 1, random.integers(2, longest + 1), dtype=np.uint8)
        vocabulary[letters.tobytes().decode()] = None
    words = pl.Series(list(vocabulary))
    weights = 1 / np.arange(1, distinct + 1)
    cumulative = np.cumsum(weights / weights.sum())
    count = int(min(1_000_000, 1_000_000 * scale + 100))
    with path.open("wb") as file:
        while file.tell() < 270e6 * scale:
            drawn = words.gather(np.searchsorted(cumulative, random.random(count)).clip(max=distinct - 1))
            line = np.repeat(np.arange(count), random.integers(1, 21, count))[:count]
            lines = pl.DataFrame({"line": line, "word": drawn}).group_by("line", maintain_order=True)
            file.write("".join(lines.agg(pl.col("word").str.join(" ") + "\n")["word"]).encode())


def make_groups(path: Path, scale: float) -> None:
    """400 MB of CSV, 8 million rows, with the nine columns of db-benchmark's group-by table."""
    random = np.random.default_rng(2)
    rows = int(8_000_000 * scale)
    many = max(1, rows // 100)

    def numbers(most: int) -> pl.Series:
        return pl.Series(random.integers(1, most + 1, rows))

    def labels(most: int, digits: int) -> pl.Series:
        return "id" + numbers(most).cast(pl.String).str.zfill(digits)

    columns = {
        "id1": labels(100, 3),
        "id2": labels(100, 3),
        "id3": labels(many, 10),
        "id4": numbers(100),
        "id5": numbers(100),
        "id6": numbers(many),
        "v1": numbers(5),
        "v2": numbers(15),
        "v3": (random.random(rows) * 100).round(6),
    }
    pl.DataFrame(columns).write_csv(path)


def make_customers(path: Path, scale: float) -> None:
    """A row for each of 100,000 values of id6, which the groups join to."""
    rows = max(1, int(100_000 * scale))
    regions = pl.Series(np.random.default_rng(3).integers(0, 50, rows)).cast(pl.String)
    pl.DataFrame({"id6": np.arange(1, rows + 1), "region": "region " + regions}).write_csv(path)


def make_events(path: Path, scale: float) -> None:
    """8 million rows with 2.4 million sparse sessions, 100,000 accounts, distinct moments and mostly distinct names."""
    random = np.random.default_rng(4)
    rows = int(8_000_000 * scale)
    sessions = random.integers(0, 10**12, max(1, int(2_500_000 * scale)))
    letters = random.integers(ord("a"), ord("z") + 1, (rows, 20), dtype=np.uint8)
    names = pl.Series(letters.view("S20").ravel()).cast(pl.String).str.head(pl.Series(random.integers(6, 21, rows)))
    columns = {
        "session": random.choice(sessions, rows),
        "account": random.integers(0, max(1, rows // 80), rows),
        "moment": random.permutation(rows),
        "name": names,
        "amount": random.integers(0, 10_000, rows),
    }
    pl.DataFrame(columns).write_csv(path)


def make_log(path: Path, scale: float) -> None:
    """2.5 million lines of a web server's access log, of which one in a hundred is something else."""
    random = np.random.default_rng(5)
    rows = int(2_500_000 * scale)

    def numbers(most: int) -> pl.Series:
        return pl.Series(random.integers(0, most, rows))

    methods = pl.Series(["GET", "GET", "GET", "POST", "PUT"]).gather(numbers(5))
    statuses = pl.Series([200, 200, 200, 304, 404, 500]).gather(numbers(6))
    form = '10.0.{}.{} - - [{}/Mar/2026:10:00:00 +0000] "{} /items/{}?page={} HTTP/1.1" {} {}'
    fields = [numbers(256), numbers(256), numbers(19) + 10, methods, numbers(10**6), numbers(50), statuses]
    line = pl.format(form, *map(pl.lit, [*fields, numbers(10**5)]))
    lines = pl.select(pl.when(pl.lit(numbers(100)) == 0).then(pl.lit("worker restarted")).otherwise(line))
    lines.write_csv(path, include_header=False, quote_style="never")


def make_readings(path: Path, scale: float) -> None:
    """8 million lines of a sensor (one of 5,000), a time and a value."""
    random = np.random.default_rng(6)
    rows = int(8_000_000 * scale)
    sensors = "sensor-" + pl.Series(random.integers(0, 5000, rows)).cast(pl.String)
    columns = {"sensor": sensors, "time": np.arange(rows) + 1_700_000_000, "value": random.normal(20, 8, rows).round(3)}
    pl.DataFrame(columns).write_csv(path, include_header=False)


def make_small_files(path: Path, scale: float) -> None:
    """10,000 files of 100 rows of the groups in each of three formats."""
    path.mkdir(exist_ok=True)
    make_groups(path / "all", scale / 8)
    for number, rows in enumerate(pl.read_csv(path / "all").iter_slices(100)):
        for extension, write in {
            "csv": rows.write_csv,
            "json": rows.write_ndjson,
            "parquet": rows.write_parquet,
        }.items():
            (path / extension).mkdir(exist_ok=True)
            write(path / extension / f"{number:05}.{extension}")
    (path / "all").unlink()


def make_json(path: Path, scale: float) -> None:
    """Half of the groups, as JSON Lines."""
    make_groups(path, scale / 2)
    pl.read_csv(path.read_bytes()).write_ndjson(path)


def make_gzip(path: Path, scale: float) -> None:
    """Half of the groups, as one member."""
    plain = path.with_suffix("")
    make_groups(plain, scale / 2)
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=6) as target:
        shutil.copyfileobj(source, target)
    plain.unlink()


def make_key_folders(path: Path, scale: float) -> None:
    """The groups as Parquet, in a folder for each of the 100 values of id4."""
    plain = path.with_suffix(".csv")
    make_groups(plain, scale)
    pl.read_csv(plain).write_parquet(path, partition_by="id4", compression="snappy")
    plain.unlink()


def make_orders(path: Path, scale: float) -> None:
    """Parquet from DuckDB: 8 million lines of orders, by day, with decimals, dates, codes and remarks."""
    duckdb.sql(
        f"""select i // 4 as id, date '2020-01-01' + (i // 5000 + hash(i, 1) % 90)::int as day,
                   ['AIR', 'MAIL', 'RAIL', 'SHIP', 'DELIVER IN PERSON'][1 + (hash(i, 2) % 5)::int] as mode,
                   (1 + hash(i, 3) % 50)::decimal(15, 2) as quantity,
                   (hash(i, 4) % 10000000 / 100)::decimal(15, 2) as price,
                   (hash(i, 5) % 11 / 100)::decimal(15, 2) as discount,
                   'customer ' || hash(i, 6) % 1000000 || ' asked about item ' || hash(i, 7) % 1000 as remark
            from range({int(8_000_000 * scale)}) as numbers(i)"""
    ).write_parquet(str(path))


MAKERS: dict[str, Callable[[Path, float], None]] = {
    "words.txt": make_words,
    "groups.csv": make_groups,
    "groups.csv.gz": make_gzip,
    "groups.json": make_json,
    "small": make_small_files,
    "key_folders": make_key_folders,
    "customers.csv": make_customers,
    "events.csv": make_events,
    "orders.parquet": make_orders,
    "access.log": make_log,
    "readings.txt": make_readings,
    "prose.txt": lambda path, scale: make_words(path, scale / 4),
}


def prepare(folder: Path, name: str, scale: float) -> Path:
    path = folder / f"scale-{scale:g}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{name}")
        MAKERS[name](unfinished, scale)
        unfinished.rename(path)
    return path
