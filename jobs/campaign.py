"""What each segment of a campaign spent: joins a CSV file to a table, and writes the result back.

export NH_WAREHOUSE=$(deploy/postgres.sh start)
nhctl explain jobs/campaign.py jobs/data/campaign.csv
nhctl submit jobs/campaign.py jobs/data/campaign.csv
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

if len(sys.argv) != 2:
    print("usage: campaign.py CSV", file=sys.stderr)
    sys.exit(2)

spark = SparkSession.builder.getOrCreate()
campaign = spark.read.csv(sys.argv[1], header=True, inferSchema=True)

# The file's rows go to the warehouse as parameters, so only the totals come back.
totals = (
    spark.table("orders")
    .where(F.col("status") != "cancelled")
    .join(campaign, "customer_id")
    .groupBy("segment", F.year("ordered").alias("year"))
    .agg(F.count("*").alias("orders"), F.sum("amount").alias("revenue"))
)
# PostgreSQL's initcap is not Spark's, so this step runs on the workers.
report = totals.withColumn("segment", F.initcap("segment"))

report.write.mode("overwrite").saveAsTable("campaign_report")
spark.table("campaign_report").orderBy("segment", "year").show()
