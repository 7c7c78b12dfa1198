#!/bin/bash
set -e -o pipefail
hdfs dfs -mkdir -p "$(dirname "$2")"
hdfs dfs -cat "$1/*.csv" | gzip | hdfs dfs -put -f - "$2"
