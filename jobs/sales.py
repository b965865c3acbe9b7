"""Each region's best product, in plain PySpark:  nhctl submit jobs/sales.py jobs/data/sales.csv [OUT]"""

import sys

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

if len(sys.argv) not in (2, 3):
    print("usage: sales.py IN [OUT]", file=sys.stderr)
    sys.exit(2)

spark = SparkSession.builder.appName("sales").getOrCreate()
sales = spark.read.csv(sys.argv[1], header=True, inferSchema=True).where(F.col("quantity") > 0)
revenue = sales.groupBy("region", "product").agg(F.sum(F.col("quantity") * F.col("price")).alias("revenue"))
place = F.row_number().over(Window.partitionBy("region").orderBy(F.desc("revenue"), "product"))
best = revenue.withColumn("place", place).where("place = 1").drop("place").orderBy("region")

if len(sys.argv) == 3:
    best.write.csv(sys.argv[2], header=True)
else:
    best.show()
