"""Adds up the paid orders of each region, and writes the result as one CSV file."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as f

source, target = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
orders = spark.read.csv(
    source, header=True, schema="id INT, region STRING, status STRING, amount DECIMAL(12, 2)"
)
(
    orders.where(orders.status == "paid")
    .groupBy("region")
    .agg(f.count("*").alias("orders"), f.sum("amount").alias("revenue"))
    .orderBy(f.desc("revenue"))
    .coalesce(1)
    .write.csv(target, header=True)
)
