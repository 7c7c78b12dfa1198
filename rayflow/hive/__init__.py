"""Hive scripts and tables, on Spark SQL."""
