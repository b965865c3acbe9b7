"""Writes PySpark's answers into .test files: record_sql.py [FILE...]. Cases marked `ours` are left alone."""

import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

from pyspark.errors import PySparkException  # type: ignore[import-not-found]
from pyspark.sql import SparkSession  # type: ignore[import-not-found]
from sql_cases import DATA, FOLDER, Case, Row, parse_row, read_cases, write_cases


def run(spark: Any, sql: str) -> list[Row]:
    if zoned := re.fullmatch(r"SET TIME ZONE '(.+?)';\s(.+);\sSET TIME ZONE 'UTC'", sql, re.DOTALL):
        spark.conf.set("spark.sql.session.timeZone", zoned[1])
        try:
            return run(spark, zoned[2])
        finally:
            spark.conf.set("spark.sql.session.timeZone", "UTC")
    frame = spark.sql(re.sub(r"'(\w+)\.csv'", r"\1", sql))
    columns = [
        f"cast(c{i} as string) as c{i}" if kind.startswith(("date", "timestamp")) else f"c{i}"
        for i, (_, kind) in enumerate(frame.dtypes)
    ]
    numbered = frame.toDF(*(f"c{i}" for i in range(len(columns))))
    lines = numbered.selectExpr(f"to_json(struct({', '.join(columns)}), map('ignoreNullFields', 'false'))").collect()
    return [tuple(zip(frame.columns, (value for _, value in parse_row(line[0])), strict=True)) for line in lines]


def record(spark: Any, case: Case) -> str | None:
    """Updates the case, or says why it cannot be."""
    try:
        rows = run(spark, case.sql)
    except PySparkException as error:
        if not case.fails:
            return f"Spark fails with {error.getCondition()}"
        case.words[2:3] = [str(error.getCondition())]
        return None
    if case.fails:
        return "Spark does not fail"
    case.expected = case.show(rows)
    return None


def main() -> int:
    paths = [Path(name).resolve() for name in sys.argv[1:]] or sorted(FOLDER.glob("*.test"))
    os.chdir(DATA)
    logging.disable(logging.CRITICAL)
    settings = {"spark.ui.enabled": "false", "spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": "1"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for table in DATA.glob("*.csv"):
        spark.read.csv(str(table), header=True, inferSchema=True).cache().createTempView(table.stem)
    failed = False
    for path in paths:
        cases = read_cases(path)
        for case in cases:
            if "ours" not in case.words and (problem := record(spark, case)):
                print(f"{path.name}: {problem}: {case.sql}", file=sys.stderr)
                failed = True
        write_cases(path, cases)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
