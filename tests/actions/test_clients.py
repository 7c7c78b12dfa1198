"""Against the real JDK, and the Spark, Hadoop and Hive that come in the pyspark package."""

import os
import re
import shlex
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from rayflow.actions.processes import GuardedProcess
from rayflow.model.site import Hive, Site
from tests.support.actions import AWKWARD, NAME_NODE, configuration, free_port, listening, write
from tests.support.waiting import until

PYSPARK = find_spec("pyspark")
SPARK_HOME = PYSPARK and Path(PYSPARK.origin).parent
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK"),
    pytest.mark.skipif(not PYSPARK, reason="needs pyspark, from the extra test-clients"),
]

SOURCES = {
    "Main": """
        import java.io.*;
        import java.util.Properties;
        import org.apache.hadoop.conf.Configuration;
        import org.apache.hadoop.fs.*;
        public class Main {
            public static void main(String[] args) throws Exception {
                if (args[0].equals("throw")) throw new IllegalStateException("no rows");
                if (args[0].equals("exit")) System.exit(Integer.parseInt(args[1]));
                Properties out = new Properties();
                out.put("args", String.join("|", args));
                out.put("options", System.getProperty("a") + "|" + System.getProperty("b"));
                Configuration action = new Configuration(false);
                action.addResource(new Path("file://" + System.getProperty("oozie.action.conf.xml")));
                out.put("conf", action.get("colour") + "|" + action.get("hcat.metastore.uri"));
                Path bare = new Path("/in/a.txt");
                out.put("size", "" + FileSystem.get(new Configuration()).getFileStatus(bare).getLen());
                out.store(new FileOutputStream(System.getProperty("oozie.action.output.properties")), null);
            }
        }""",
    "Words": """
        import java.io.IOException;
        import java.nio.file.*;
        import org.apache.hadoop.io.*;
        import org.apache.hadoop.mapred.*;
        public class Words extends MapReduceBase implements Mapper<LongWritable, Text, Text, LongWritable> {
            public void map(LongWritable at, Text line, OutputCollector<Text, LongWritable> out, Reporter r)
                    throws IOException {
                String skip = new String(Files.readAllBytes(Paths.get("skip"))).trim();
                for (String word : line.toString().split(" ")) {
                    if (word.equals("poison")) throw new IOException("a bad row");
                    if (word.equals(skip)) r.incrCounter("Mine", "skipped", 1);
                    else out.collect(new Text(word), new LongWritable(1));
                }
            }
        }""",
    "Setup": """
        import org.apache.hadoop.io.*;
        import org.apache.hadoop.mapred.JobConf;
        public class Setup implements org.apache.oozie.action.hadoop.OozieActionConfigurator {
            public void configure(JobConf conf) {
                conf.setOutputKeyClass(Text.class);
                conf.setOutputValueClass(LongWritable.class);
            }
        }""",
}


@pytest.fixture(autouse=True)
def small_jvms(monkeypatch):
    """They live for seconds, and share the machine."""
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    for name in ("HADOOP_HOME", "HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_HOME", "HIVE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jar")
    sources = [write(folder / f"{name}.java", text) for name, text in SOURCES.items()]
    interfaces = (Path(find_spec("rayflow.actions.hadoop").origin).parent / "jvm").glob("Oozie*.java")
    classpath = os.pathsep.join(map(str, SPARK_HOME.glob("jars/hadoop-client-*")))
    subprocess.run(["javac", "-cp", classpath, "-d", folder, *sources, *interfaces], check=True)
    subprocess.run(["jar", "cf", "app.jar", *(f"{name}.class" for name in SOURCES)], cwd=folder, check=True)
    return (folder / "app.jar").read_bytes()


@pytest.fixture
def app(bench, jar):
    write(bench.app / "lib/app.jar", jar)
    write(bench.app / "words.txt", "the\n")
    write(bench.lake / "in/a.txt", "the cat saw the dog\nthe dog ran\n")
    return bench


def java(*args, rest=""):
    return f"<java><main-class>Main</main-class>{''.join(f'<arg>{arg}</arg>' for arg in args)}{rest}</java>"


def test_java_gets_its_arguments_options_configuration_and_mounts(app):
    rest = (
        '<java-opts>-Da="x y"\n -Db=$HOME</java-opts><capture-output/>'
        + configuration({"colour": "rød"})
        + "<credential><property><name>hcat.metastore.uri</name><value>m</value></property></credential>"
    )
    assert app.run(java("two words", f"--in={NAME_NODE}/in/", "@file", rest=rest)).data == {
        "args": f"two words|--in=file://{app.lake}/in/|@file",
        "options": "x y|$HOME",
        "conf": "rød|m",
        "size": "32",
    }


def test_java_reads_secrets_from_argument_files(app):
    secret = f"{AWKWARD}\n\tend"
    rest = f"<java-opts>-Da=1 -Da={shlex.quote(secret)} -Db=2</java-opts><capture-output/>"
    data = app.run(java("@file", "", secret, "*", rest=rest), params={"password": secret}).data
    assert (data["args"], data["options"]) == (f"@file||{secret}|*", f"{secret}|2")
    assert re.search(r"^\$ .* -Da=1 @\S+ -Db=2 .* @\S+$", app.log, re.MULTILINE)


def test_java_errors_have_oozies_codes(app):
    thrown = app.error(java("throw"))
    assert thrown.code == "JA018"
    assert thrown.message.endswith("java.lang.IllegalStateException: no rows")
    assert [app.error(java("exit", status)).code for status in (1, 3, -1)] == ["1", "3", "JA019"]
    absent = app.error("<java><main-class>Absent</main-class></java>")
    assert (absent.code, "Absent" in absent.message) == ("JA018", True)


def word_count():
    properties = {
        "mapred.mapper.class": "Words",
        "mapred.reducer.class": "org.apache.hadoop.mapred.lib.LongSumReducer",
        "mapred.input.dir": "/in",
        "mapred.output.dir": "/out",
        "mapreduce.client.progressmonitor.pollinterval": "50",
    }
    return (
        f'<map-reduce><name-node>{NAME_NODE}</name-node><prepare><delete path="/out"/></prepare>'
        f"{configuration(properties)}<config-class>Setup</config-class><file>words.txt#skip</file></map-reduce>"
    )


def test_map_reduce_runs_on_the_mounted_name_node_and_reports_counters(app):
    write(app.lake / "out/stale")
    outcome = app.run(word_count())
    assert (app.lake / "out/part-00000").read_text() == "cat\t1\ndog\t2\nran\t1\nsaw\t1\n"
    assert sorted(path.name for path in (app.lake / "out").glob("[!.]*")) == ["_SUCCESS", "part-00000"]
    assert outcome.counters["Mine"] == {"skipped": 3}
    assert outcome.counters["org.apache.hadoop.mapreduce.TaskCounter"]["MAP_INPUT_RECORDS"] == 2
    assert outcome.external_id.startswith("job_")


def test_a_failed_task_fails_the_action_with_its_cause(app):
    write(app.lake / "in/b.txt", "poison\n")
    assert "a bad row" in app.error(word_count()).message
    assert not (app.lake / "out/_SUCCESS").exists()


def test_an_app_written_for_yarn_runs_on_a_local_spark(bench):
    write(bench.lake / "in/a.txt", "b\na\nb\n")
    write(bench.app / "lib/helper.py", "def shout(word): return word.upper()\n")
    write(
        bench.app / "lib/job.py",
        "import sys, helper\n"
        "from pyspark import SparkContext\n"
        "sc = SparkContext()\n"
        "note = sc.getConf().get('spark.note')\n"
        f"assert sc._jsc.hadoopConfiguration().get('db.password') == {AWKWARD!r}\n"
        "rows = sc.textFile(sys.argv[1], 1).map(lambda word: helper.shout(word) + note)\n"
        "rows.saveAsTextFile(sys.argv[2])\n",
    )
    bench.site = Site(spark_master="local[1]")
    bench.run(
        f"<spark><name-node>{NAME_NODE}</name-node><master>yarn-cluster</master><name>job</name><jar>job.py</jar>"
        '<spark-opts>--queue etl\n --conf spark.note="! ?" --conf spark.ui.enabled=false</spark-opts>'
        f"<arg>{NAME_NODE}/in</arg><arg>/out</arg>{configuration({'db.password': AWKWARD})}</spark>"
    )
    assert (bench.lake / "out/part-00000").read_text() == "B! ?\nA! ?\nB! ?\n"


def test_a_failed_spark_job_tells_its_exception(bench):
    write(bench.app / "job.py", "raise ValueError('no such day')\n")
    error = bench.error("<spark><master>local</master><name>job</name><jar>job.py</jar></spark>")
    assert (error.code, error.message) == (
        "JA018",
        "spark-submit exited with status 1: ValueError: no such day",
    )


def test_a_spark_job_without_its_yarn_is_told_the_setting(bench):
    write(bench.app / "job.py")
    error = bench.error("<spark><master>yarn</master><name>job</name><jar>job.py</jar></spark>")
    assert "site.spark_master" in error.message


def test_hive2_runs_scripts_and_queries_on_a_thrift_server(bench):
    port, home = free_port(), bench.folder / "server"
    bench.site = Site(hive=Hive(engine="hive"))
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.hadoop.hive.server2.thrift.port": port,
        "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
    }
    command = [f"{SPARK_HOME}/bin/spark-submit", "--master", "local[1]"]
    command += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "spark-internal"]
    env = {"SPARK_HOME": str(SPARK_HOME), "SPARK_LOCAL_IP": "127.0.0.1"}
    write(
        bench.app / "report.q",
        "\ufeffINSERT OVERWRITE DIRECTORY '${OUT}' USING csv\r\nSELECT '${WHO}', 6 * 7;",
    )
    url = f"<jdbc-url>jdbc:hive2://127.0.0.1:{port}/default</jdbc-url><password>hunter2</password>"
    with (
        write(home / "log").open("wb") as log,
        GuardedProcess(command, cwd=home, env=env, stdout=log, stderr=log) as server,
    ):
        until(lambda: listening(port) or server.poll() is not None, seconds=200)
        params = f"<param>OUT={NAME_NODE}/out</param><param>WHO=two words</param>"
        bench.run(f"<hive2>{url}<script>report.q</script>{params}</hive2>")
        # Spark's server expands a variable inside a raw string too.
        query = "INSERT OVERWRITE DIRECTORY '${OUT}' USING text SELECT hex(r'${PW}');"
        secret = AWKWARD.replace("'", "")
        params = f"<param>OUT={NAME_NODE}/hex</param><param>PW={secret}</param>"
        bench.run(f"<hive2>{url}<query>{query}</query>{params}</hive2>")
        error = bench.error(f"<hive2>{url}<query>SELECT * FROM absent;</query>{params}</hive2>")
    assert [bytes.fromhex(part.read_text()).decode() for part in bench.lake.glob("hex/part-*")] == [secret]
    assert [part.read_text() for part in bench.lake.glob("out/part-*")] == ["two words,42\n"]
    assert (error.code, "`absent` cannot be found" in error.message) == ("JA018", True)
    assert "hunter2" not in bench.log
    assert "Could not open" in bench.error(f"<hive2>{url}<query>{query}</query>{params}</hive2>").message


def test_hive_runs_a_script_on_its_own_command_line(bench):
    """pyspark's Hive lacks the classes to run a query, so the script keeps to Hive's other commands."""
    classpath = f"{SPARK_HOME}/jars/*"
    opens = "--add-opens=java.base/java.net=ALL-UNNAMED"
    hive = write(
        bench.folder / "hive",
        f'#!/bin/sh\nexec java {opens} -cp "{classpath}" org.apache.hadoop.hive.cli.CliDriver "$@"\n',
    )
    hive.chmod(0o755)
    bench.site = Site(clients={"hive": str(hive)})
    write(bench.lake / "table/rows", "7\n8\n")
    write(bench.app / "show.q", "dfs -cat ${IN}/rows;\nset by;\nset db.password;\n!echo ${PW};\n")
    properties = {"by": "3", "hive.async.log.enabled": "false", "hive.log.dir": bench.folder}
    properties |= {"datanucleus.schema.autoCreateAll": "true", "hive.metastore.schema.verification": "false"}
    properties["db.password"] = AWKWARD
    params = "<param>IN=/table</param><param>PW=a;b=c#d</param>"
    bench.run(f"<hive>{configuration(properties)}<script>show.q</script>{params}</hive>")
    assert f"7\n8\nby=3\ndb.password={AWKWARD}\na;b=c#d\n" in bench.log


def test_hadoop_in_a_shell_script_follows_the_mounts(app):
    classpath = os.pathsep.join(
        str(jar) for name in ("hadoop-client-*", "slf4j-api-*") for jar in SPARK_HOME.glob(f"jars/{name}")
    )
    write(
        app.app / "job.sh", f'java -cp "$HADOOP_CONF_DIR:{classpath}" org.apache.hadoop.fs.FsShell -cp "$@"'
    )
    app.mounts = {"hdfs://": str(app.lake)}
    paths = "<argument>/in/a.txt</argument><argument>hdfs://other:8020/in/b.txt</argument>"
    app.run(f"<shell><exec>job.sh</exec>{paths}<file>job.sh</file></shell>")
    assert (app.lake / "in/b.txt").read_text() == (app.lake / "in/a.txt").read_text()
