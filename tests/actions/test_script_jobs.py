"""`hadoop jar`, `hadoop distcp` and `spark-submit` in a script, run for real."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

import rayflow as rf
from rayflow.actions.hadoop.streaming_options import parse_streaming
from rayflow.actions.streaming.job import split_command
from rayflow.model.errors import InputError
from rayflow.model.site import Site
from tests.support.actions import NAME_NODE, tree, write
from tests.support.fs_shell import real_classpath
from tests.support.runs import action, write_app

pytestmark = pytest.mark.skipif(bool(shutil.which("hadoop")), reason="this host has a Hadoop")

SHELL = "<shell><exec>run.sh</exec><file>run.sh</file></shell>"
JOBS = """#!/bin/bash
set -e
stream() { hadoop jar /usr/lib/hadoop-mapreduce/hadoop-streaming.jar "$@"; }
mkdir made && cd made
printf '#!/bin/sh\\ntr " " "\\\\n"; hdfs dfs -cat /extra\\n' > split.sh
stream -D mapred.reduce.tasks=1 -input /in -output /counts -file ./split.sh \\
    -mapper ./split.sh -reducer 'uniq -c'
stream -input /in -output /counts -mapper cat || echo $? | hdfs dfs -put - /again
hadoop distcp /counts /copy

stream -input /in -output /never -mapper "sh -c 'echo \\$\\$ > $1; exec sleep 600'" &
until [ -s $1 ]; do sleep 0.1; done
"""
SPARK_JOB = """
import os, pyspark
spark = pyspark.SparkContext(conf=pyspark.SparkConf().set("spark.ui.enabled", "false"))
lines = spark.textFile("/in").count()
os.system(f"hdfs dfs -mkdir -p /lines/{lines}")
"""
WORD_JOB = """
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.*;

public class Lines {
    public static void main(String[] args) throws Exception {
        JobConf conf = new JobConf(Lines.class);
        FileInputFormat.setInputPaths(conf, new Path(args[0]));
        FileOutputFormat.setOutputPath(conf, new Path(args[1]));
        conf.setInt("mapreduce.client.completion.pollinterval", 100);
        JobClient.runJob(conf);
    }
}
"""


@pytest.mark.ray
@pytest.mark.slow
def test_streaming_jobs_run_on_ray_and_end_with_their_script(tmp_path, monkeypatch):
    lake, pid = tmp_path / "lake", tmp_path / "pid"
    monkeypatch.setenv("RAYFLOW_MOUNTS", f"hdfs://={lake}")
    write(lake / "in/text", "b a b\n")
    write(lake / "extra", "c\n")
    body = SHELL.replace("<file>", f"<argument>{pid}</argument><file>")
    app = write_app(tmp_path / "app", action("job", body), start="job")
    write(Path(app) / "run.sh", JOBS)
    rf.submit(app).wait(check=True)
    assert (lake / "copy/part-00000").read_text().split() == ["1", "a", "2", "b", "1", "c"]
    assert (lake / "again").read_text() == "1\n"
    assert sorted(path.name for path in lake.iterdir()) == ["again", "copy", "counts", "extra", "in"]
    assert not psutil.pid_exists(int(pid.read_text()))


@pytest.mark.slow
def test_a_java_job_follows_the_mounts(bench, tmp_path):
    pytest.importorskip("pyspark")
    if not shutil.which("javac"):
        pytest.skip("needs a JDK")
    source = write(tmp_path / "src/Lines.java", WORD_JOB)
    subprocess.run(["javac", "-proc:none", "-cp", real_classpath(tmp_path), source], check=True)
    shutil.move(shutil.make_archive(tmp_path / "job", "zip", source.parent), bench.app / "job.jar")
    write(bench.lake / "in/text", "one\ntwo\n")
    write(
        bench.app / "run.sh", f"export HADOOP_CONF_DIR=/nowhere\nhadoop jar job.jar Lines /in {NAME_NODE}/out"
    )
    bench.run(SHELL.replace("<file>", "<file>job.jar</file><file>"))
    assert (bench.lake / "out/part-00000").read_text() == "0\tone\n4\ttwo\n"
    assert "out/_SUCCESS" in tree(bench.lake)


@pytest.mark.slow
def test_a_spark_job_written_for_yarn_runs_here_and_calls_hdfs(bench):
    pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    write(bench.lake / "in/text", "one\ntwo\n")
    write(bench.app / "job.py", SPARK_JOB)
    write(bench.app / "run.sh", "spark-submit --master yarn --deploy-mode cluster job.py; true")
    body = SHELL.replace("<file>", "<file>job.py</file><file>")
    assert "there is no YARN" in bench.error(body).message
    bench.site = Site(spark_master="local[1]")
    bench.run(body)
    assert tree(bench.lake / "lines") == ["2"]


def test_streaming_options():
    words = ["-input", "a", "b", "-output", "o", "-mapper", "awk '{n+=$1} 5%2'", "-reducer", "NONE"]
    call = parse_streaming([*words, "-cmdenv", "A=b", "-cacheArchive", "x.zip#x"], {"tmpfiles": "p,q"})
    assert split_command(call.properties["stream.map.streamprocessor"]) == ("awk", "{n+=$1} 5%2")
    assert call.properties["mapreduce.input.fileinputformat.inputdir"] == "a,b"
    assert call.properties["mapreduce.job.reduces"] == "0"
    assert call.shipped == [("file", "p"), ("file", "q"), ("archive", "x.zip#x")]
    assert call.streaming.values("env") == ["A=b"]
    for wrong, error in (
        (words[3:], "-input"),
        ([*words, "-D", "a=b"], "come first"),
        ([*words, "x"], "quotes"),
    ):
        with pytest.raises(InputError, match=error):
            parse_streaming(wrong, {})
