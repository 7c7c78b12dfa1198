#!/bin/sh
set -e
hdfs dfs -mkdir -p "/inbox/$1"
sed -n "s/^$1,//p" orders.csv | hdfs dfs -put -f - "/inbox/$1/orders.csv"
hdfs dfs -touchz "/inbox/$1/_SUCCESS"
