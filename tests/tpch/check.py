"""check.py JAR DATA [QUERY...]: see run.sh."""

import math
import re
import sys
import time
import zipfile
from decimal import Decimal
from pathlib import Path

import duckdb

from nohassle.sql import Session


def open_tables(folder):
    spark, duck = Session(), duckdb.connect()
    for path in folder.glob("*.csv"):
        ddl = path.with_suffix(".ddl").read_text()
        spark.read.csv(str(path), schema=ddl, sep="|").createOrReplaceTempView(path.stem)
        columns = dict(column.split(" ") for column in ddl.split(", "))
        duck.read_csv(str(path), sep="|", header=False, columns=columns).create_view(path.stem)
    return spark, duck


def same(ours, theirs):
    """DuckDB gives a double for an average or quotient, where Spark rounds to a decimal of at least six places."""
    if isinstance(ours, Decimal) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=10.0 ** ours.as_tuple().exponent)
    return ours == theirs


def timed(run, statements):
    start = time.perf_counter()
    answers = [run(statement) for statement in statements]
    return answers[-1], time.perf_counter() - start


def main(jar, folder, *chosen):
    spark, duck = open_tables(Path(folder))
    numbers = chosen or range(1, 23)
    failed = 0
    for number in numbers:
        text = zipfile.Path(jar, f"io/trino/tpch/queries/q{number}.sql").read_text().partition("\n")[2]
        # Trino's spellings of a view and of a decimal literal.
        text = re.sub(r"decimal '(.*?)'", r"\1", text.replace(" VIEW ", " TEMP VIEW "))
        statements = [part for part in text.split(";") if part.strip()]
        ours, our_seconds = timed(lambda sql: spark.sql(sql).collect(), statements)
        theirs, their_seconds = timed(lambda sql: duck.execute(sql).fetchall(), statements)
        agrees = len(ours) == len(theirs) and all(
            len(a) == len(b) and all(map(same, a, b)) for a, b in zip(ours, theirs, strict=True)
        )
        failed += not agrees
        verdict = "same" if agrees else "DIFFERENT"
        print(
            f"Q{number:<3}{len(ours):>6} rows, {verdict}: {our_seconds:.2f} s, DuckDB {their_seconds:.2f} s", flush=True
        )
    print(f"{len(numbers) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
