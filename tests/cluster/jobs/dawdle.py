"""Runs a query with a slow function after it. The arguments are those of write_command in workload.py."""

import sys
import time

from pyspark.sql import SparkSession
from pyspark.sql.functions import udf

events, query, pause_ms, kind, target, mode, keys = sys.argv[1:]


@udf("long")
def dawdle(number):
    if number % 1000 == 0:
        time.sleep(int(pause_ms) / 1000)
    return number


spark = SparkSession.builder.getOrCreate()
spark.sql(events).createOrReplaceTempView("events")
result = spark.sql(query).withColumn("id", dawdle("id"))
writer = result.write.mode(mode)
if kind == "rows":
    print("\n".join(str(tuple(row)) for row in result.collect()))
elif kind == "table":
    writer.saveAsTable(target)
else:
    writer = writer.option("header", True) if kind == "csv" else writer
    (writer.partitionBy(keys) if keys else writer).format(kind).save(target)
