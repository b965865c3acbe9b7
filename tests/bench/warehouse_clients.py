"""One contender of warehouse.py: TASK [ARGUMENTS]. Prints its seconds, without imports or its input, and its answer.

The peers and nohassle run under different interpreters, so each task imports what it needs.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

# The peers fetch only the rows and columns that the job can need. ADBC gives a numeric as text.
EXTRACT = "select customer_id, ordered, amount from orders where status <> 'cancelled'"
# It says nothing, so that libpq's variables do.
URL = "postgresql://"


@contextmanager
def timed() -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(time.perf_counter() - start)


def read_psycopg(rows: str) -> None:
    import psycopg

    with timed(), psycopg.connect() as connection:
        cursor = connection.execute("select * from orders limit %s", [int(rows)], binary=True)
        count = sum(map(len, iter(lambda: cursor.fetchmany(2000), [])))
    print(count)


def read_adbc() -> None:
    from adbc_driver_postgresql import dbapi

    with timed(), dbapi.connect(URL) as connection, connection.cursor() as cursor:
        cursor.execute("select * from orders")
        table = cursor.fetch_arrow_table()
    print(table.num_rows)


def read_nohassle(workers: str) -> None:
    from nohassle.sql import Session

    with timed(), Session(workers=int(workers) or None) as session:
        table = session.table("orders").toArrow()
    print(table.num_rows)


def save_arrow(path: str, rows: str) -> None:
    from nohassle.sql import Session

    table = Session().table("written").where(f"order_id <= {int(rows)}").toArrow()
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)


def load_arrow(path: str) -> Any:
    return pa.ipc.open_file(pa.OSFile(path)).read_all()


def write_psycopg(path: str) -> None:
    import psycopg

    rows = [row for batch in load_arrow(path).to_batches() for row in zip(*batch.to_pydict().values(), strict=True)]
    with timed(), psycopg.connect() as connection, connection.cursor().copy("copy copied from stdin binary") as copy:
        copy.set_types(["int8", "int4", "date", "text", "float8", "text"])
        for row in rows:
            copy.write_row(row)


def write_adbc(path: str) -> None:
    from adbc_driver_postgresql import dbapi

    table = load_arrow(path)
    with timed(), dbapi.connect(URL) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("copied", table, mode="append")
        connection.commit()


def write_nohassle(path: str, workers: str) -> None:
    from nohassle.sql import Session

    table = load_arrow(path)
    with timed(), Session(workers=int(workers) or None) as session:
        session.createDataFrame(table).write.insertInto("copied")


def mixed(finish: Any) -> None:
    from adbc_driver_postgresql import dbapi

    with timed(), dbapi.connect(URL) as connection, connection.cursor() as cursor:
        cursor.execute(EXTRACT)
        report = finish(cursor.fetch_arrow_table())
        plain = pa.schema({"segment": pa.string(), "year": pa.int32(), "orders": pa.int64(), "revenue": pa.string()})
        cursor.adbc_ingest("campaign_report", report.cast(plain), mode="replace")
        connection.commit()


def mixed_duckdb(path: str) -> None:
    import duckdb

    query = """select upper(segment[1]) || segment[2:] as segment, year(ordered) as year, count(*) as orders,
                      sum(amount::decimal(10, 2)) as revenue
               from orders join read_csv(?) using (customer_id) group by all"""
    mixed(lambda orders: duckdb.register("orders", orders).execute(query, [path]).to_arrow_table())


def mixed_polars(path: str) -> None:
    import polars as pl

    mixed(
        lambda orders: (
            pl.LazyFrame(orders)
            .join(pl.scan_csv(path, schema_overrides={"customer_id": pl.Int32}), on="customer_id")
            .group_by("segment", year=pl.col("ordered").dt.year())
            .agg(orders=pl.len(), revenue=pl.col("amount").cast(pl.Decimal(20, 2)).sum())
            .with_columns(pl.col("segment").str.to_titlecase())
            .collect()
            .to_arrow()
        )
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
