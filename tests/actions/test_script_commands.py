"""The `hadoop`, `hdfs` and `spark-submit` that a script is given."""

import gzip
import shutil
from dataclasses import replace

import pytest

from tests.support.actions import NAME_NODE, after, tree, write

pytestmark = pytest.mark.skipif(bool(shutil.which("hadoop")), reason="this host has a Hadoop")


def script(bench, text, inside=""):
    write(bench.app / "run.sh", f"#!/bin/bash\n{text}\n")
    return f"<shell><exec>run.sh</exec><file>run.sh</file>{inside}<capture-output/></shell>"


@pytest.mark.slow
def test_a_script_reads_and_writes_through_the_mounts(bench):
    write(bench.lake / "in/a.gz", gzip.compress(b"one\ntwo\n"))
    write(bench.app / "rules.txt", "r")
    text = f"""set -euo pipefail
        export PYTHONHOME=/nowhere PYTHONPATH=/nowhere
        hdfs dfs -text '/in/*.gz' | hadoop fs -D fs.permissions.umask-mode=027 -put - {NAME_NODE}/out/plain
        cd /
        $HADOOP_HOME/bin/hadoop --config /etc/hadoop/conf dfs -cp {NAME_NODE}/apps/demo/rules.txt .
        """
    text += (
        "echo size=$(hdfs dfs -ls /out | awk '/plain/ {print $5}') fs=$(hdfs getconf -confKey fs.defaultFS)"
    )
    assert bench.run(script(bench, text)).data == {"size": f"8 fs={NAME_NODE}"}
    assert (bench.lake / "out/plain").read_text() == "one\ntwo\n"
    assert (bench.lake / "out/plain").stat().st_mode & 0o777 == 0o640
    assert (bench.lake / "user/ada/rules.txt").read_text() == "r"


def test_exec_can_name_hadoop_where_the_cluster_had_it(bench):
    words = "".join(f"<argument>{word}</argument>" for word in ("dfs", "-mkdir", "-p", "/a/b"))
    bench.run(f"<shell><exec>/opt/cluster/bin/hdfs</exec>{words}<env-var>PATH=/usr/bin</env-var></shell>")
    assert tree(bench.lake) == ["a", "a/b"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("sqoop import 2>/dev/null", "`sqoop` is not available: install it on"),
        ("x=$(yarn application -list)", "`yarn application` is not available"),
        ("hdfs dfs -setfacl -m user:a:rwx /", "`hdfs dfs -setfacl` is not available"),
        ("hdfs dfs -test -e hdfs://other/x", "--mount hdfs://other=FOLDER"),
        ("hadoop jar hadoop-streaming.jar -input a -output b -reducer aggregate", "ValueAggregatorReducer"),
        ("/opt/cluster/bin/hadoop fs -ls", "`/opt/cluster/bin/hadoop` was not found"),
        ("PATH=/nowhere; hdfs dfs -ls", "`hdfs` was not found"),
        ("/bin/sh -c 'PATH=/nowhere; hive -e x'", "`hive` was not found"),
    ],
)
def test_a_command_that_cannot_be_supplied_fails_a_script_that_carries_on(bench, line, named):
    assert named in bench.error(script(bench, f"{line} || true")).message


def test_a_command_that_merely_fails_is_the_scripts_own_affair(bench):
    text = "hdfs dfs -rm /none; echo status=$?; cat hive; : < /none/hive; true"
    assert bench.run(script(bench, text)).data == {"status": "1"}


def test_a_caller_need_pass_on_nothing_but_the_path(bench):
    bench.run(script(bench, 'env -i PATH="$PATH" hdfs dfs -mkdir /made; true'))
    assert tree(bench.lake) == ["made"]


def test_an_exec_that_is_missing_deletes_nothing(bench):
    write(bench.lake / "old/part")
    error = bench.error('<shell><prepare><delete path="/old"/></prepare><exec>sqoop</exec></shell>')
    assert "sqoop is not installed" in error.message
    assert tree(bench.lake) == ["old", "old/part"]


@pytest.mark.slow
def test_a_real_client_is_used_wherever_it_is(bench, client):
    calls = client("hadoop")
    write(bench.folder / "own/pig", "#!/bin/sh\necho pig=$1").chmod(0o755)
    outcome = bench.run(script(bench, f"hdfs dfs -mkdir /a; PATH=$PATH:{bench.folder}/own pig ran"))
    assert (calls(), outcome.data, tree(bench.lake)) == ([["fs", "-mkdir", "/a"]], {"pig": "ran"}, [])


def test_spark_submit_gets_the_sites_master_and_the_mounts(bench, client):
    calls = client("spark-submit")
    bench.site = replace(bench.site, spark_master="local[2]")
    options = f"--master=yarn --deploy-mode cluster --verbose --jars {NAME_NODE}/a.jar"
    bench.run(script(bench, f"spark2-submit {options} job.py --master x {NAME_NODE}/in"))
    [words] = calls()
    assert words[:4] == ["--master", "local[2]", "--deploy-mode", "client"]
    assert f"spark.hadoop.fs.defaultFS={NAME_NODE}" in after(words, "--conf")
    lake = bench.lake.as_uri()
    assert words[-7:] == ["--verbose", "--jars", f"{lake}/a.jar", "job.py", "--master", "x", f"{lake}/in"]


@pytest.mark.parametrize(
    "change",
    [
        "rm hdfs",
        ": > hdfs",
        "chmod -x hdfs",
        "echo true > new && chmod +x new && mv new hdfs",
        "rm hdfs && mkfifo hdfs",
        "cp hdfs mytool",
        "cd .. && mv bin moved && ln -s moved bin",
        "cd .. && rm -r bin",
    ],
)
def test_what_a_script_does_to_its_commands_reaches_no_other(bench, change):
    bench.run(script(bench, f'cd "$HADOOP_HOME/bin" && {change}'))
    outcome = bench.run(script(bench, "hdfs dfs -mkdir /made && echo found=$(command -v mytool)"))
    assert (tree(bench.lake), outcome.data) == (["made"], {"found": ""})


def test_what_a_script_puts_among_its_commands_ends_with_its_attempt(bench):
    bench.run(script(bench, 'echo x > "$HADOOP_HOME/bin/login"'))
    assert not list((bench.folder / "cache").rglob("login"))


def test_spare_commands_that_were_emptied_are_made_again(bench):
    bench.run(script(bench, "true"))
    next((bench.folder / "cache").rglob("hdfs")).write_text("")
    bench.run(script(bench, "hdfs dfs -mkdir /made"))
    assert tree(bench.lake) == ["made"]


def test_commands_that_were_left_alone_serve_the_next_action(bench):
    asking = script(bench, 'echo made=$(stat -c %i.%.9Y "$HADOOP_HOME/bin/hdfs")')
    assert bench.run(asking).data == bench.run(asking).data != {"made": ""}


def test_a_link_to_a_command_is_not_taken_for_a_real_client(bench):
    bench.run(script(bench, 'ln -s "$(command -v hdfs)" "$(command -v hadoop)" . && hdfs dfs -mkdir /made'))
    assert tree(bench.lake) == ["made"]


def test_a_program_that_is_installed_between_two_actions_is_found(bench, monkeypatch):
    (own := bench.folder / "own").mkdir()
    monkeypatch.setenv("PATH", str(own), prepend=":")
    asking = script(bench, "echo at=$(command -v pig)")
    assert bench.run(asking).data != {"at": f"{own}/pig"}
    write(own / "pig", "#!/bin/sh\n")
    assert bench.run(asking).data != {"at": f"{own}/pig"}
    (own / "pig").chmod(0o755)
    assert bench.run(asking).data == {"at": f"{own}/pig"}
