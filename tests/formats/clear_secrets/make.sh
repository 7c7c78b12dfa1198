#!/usr/bin/env bash
# Wrote the store here, with the `rayflow` of revision 0004, which kept secrets in the clear. They are made up.
# Run it under the host name "example", on a network of its own.
set -u
here=$(dirname "$(realpath "$0")") work=/tmp/fixture
cp -r "$here/apps" $work && cd $work || exit
export RAYFLOW_HOME=$work/home LOGNAME=tester
rayflow run export
rayflow run jobs.py:pages -D db_password=Flow-7Nc4-Qa9e-Bu2h
rayflow run jobs.py:Scan -D api_key=Scan-3Fs6-Kz1v-Md8w
sqlite3 home/rayflow.db 'UPDATE owners SET expires_at = 0' .dump > "$here/rayflow.sql"
cp -r home/storage "$here"
rm -r $work
