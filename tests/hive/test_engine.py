"""Against the real Spark. The expected results are those that Hive's manual gives."""

import gzip
import os
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from rayflow.files.filesystem import Files
from rayflow.hive import partitions
from rayflow.model.run import MARK_VARIABLE
from rayflow.model.site import Site
from tests.support import command, postgres
from tests.support.actions import NAME_NODE, alive, free_port, tree, write
from tests.support.coordinators import coordinator_xml, dataset_xml, event_xml
from tests.support.hive import HiveBench, engine_in, has_ended
from tests.support.schedule_rig import Rig
from tests.support.waiting import until

pytestmark = pytest.mark.slow

NUMBERS = "CREATE EXTERNAL TABLE numbers (n INT) LOCATION '/numbers';"


@pytest.fixture
def numbers(hive):
    write(hive.lake / "numbers/a", "3\n1\n")
    write(hive.lake / "numbers/b", "2\n")
    hive.rows(NUMBERS)


def engine_process(folder):
    [found] = [
        each
        for each in psutil.process_iter(["name", "cwd"])
        if each.info == {"name": "java", "cwd": str(folder)}
    ]
    return found


def shell(bench, script):
    write(bench.app / "run.sh", f"#!/bin/bash\n{script}")
    return "<shell><exec>run.sh</exec><file>run.sh</file><capture-output/></shell>"


def test_a_small_result_is_one_file_with_hives_name_and_no_marker(hive, numbers):
    write(hive.lake / "out/stale")
    hive.rows(
        "INSERT OVERWRITE DIRECTORY '/out' SELECT n, NULL FROM numbers;"
        "SET hive.exec.compress.output=true;"
        "SET mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec;"
        f"INSERT OVERWRITE DIRECTORY '{NAME_NODE}/sorted' SELECT n FROM numbers SORT BY n DESC"
    )
    assert (tree(hive.lake / "out"), tree(hive.lake / "sorted")) == (["000000_0"], ["000000_0.gz"])
    assert "3\x01\\N\n1\x01\\N\n" in (hive.lake / "out/000000_0").read_text()
    assert gzip.decompress((hive.lake / "sorted/000000_0.gz").read_bytes()) == b"3\n2\n1\n"
    assert "running on Spark SQL" in hive.log


def test_values_are_hives_where_sparks_would_differ(hive, numbers):
    wanted = {
        "cast('x' AS int)": "NULL",
        "1 / 0": "NULL",
        "date_format('2021-06-01', 'YYYY')": "2021",
        "'19.99' > 19": "true",
        "cast('19.99' AS int) > 19": "false",
        "hash('a')": "97",
        "greatest(1, NULL)": "NULL",
        "add_months('2019-02-28', 1)": "2019-03-31",
        "(SELECT round(variance(n), 2) FROM numbers)": "0.67",
        "sqrt(-1)": "NULL",
        "'a''b'": "ab",
        "length(base64(binary(repeat('a', 60))))": "80",
        "parse_url('http://host/a b?q=1|2', 'QUERY', 'q')": "1|2",
        "reflect('java.net.URLDecoder', 'decode', '%zz', 'UTF-8')": "NULL",
        "java_method('java.net.URLDecoder', 'decode', '%41', 'UTF-8')": "A",
        "'${hourly_url}'": "x/hourly",
        "'${unset}'": "${unset}",
    }
    [row] = hive.rows(f"SELECT {', '.join(wanted)}", "<param>hourly_url=x/hourly</param>")
    assert dict(zip(wanted, row.split("\t"), strict=True)) == wanted


def test_an_unset_variable_in_a_path_is_an_error_and_nothing_is_overwritten(hive):
    write(hive.lake / "data/kept")
    error = hive.error(hive.body("\nINSERT OVERWRITE DIRECTORY '/data/${day}' SELECT 1"))
    assert "query.hql:2" in error.message and "day is not set" in error.message
    assert tree(hive.lake / "data") == ["kept"]


def test_partitions_are_added_to_and_overwritten_from_themselves(hive):
    rows = hive.rows(
        "DROP TABLE t; CREATE TABLE t (n INT) PARTITIONED BY (month STRING) STORED AS PARQUET;"
        "INSERT INTO t PARTITION (month=04) VALUES ('1'); INSERT INTO t PARTITION (month=04) VALUES ('x');"
        "INSERT INTO t PARTITION (month='05') VALUES (5);"
        "INSERT OVERWRITE TABLE t PARTITION (month) SELECT n + 1, month FROM t WHERE month = 5;"
        "ALTER TABLE t DROP PARTITION (month='06'); SELECT * FROM t ORDER BY n"
    )
    assert rows == ["NULL\t04", "1\t04", "6\t05"]
    assert tree(hive.tables / "t/month=04") == ["000000_0", "000000_0_copy_1"]


def test_an_insert_into_a_table_outside_the_mounts_keeps_its_rows(hive):
    hive.rows(f"CREATE TABLE t (n INT) LOCATION 'file://{hive.folder}/t'; INSERT INTO t VALUES (1)")
    assert hive.rows("INSERT INTO t VALUES (2); SELECT sum(n) FROM t") == ["3"]


def test_a_mount_may_be_yet_to_be_made_or_stand_for_a_local_folder(hive):
    new, real = hive.folder / "new", hive.folder / "real"
    hive.mounts = {"hdfs://": str(new), f"file://{real}": str(hive.lake)}
    hive.rows(f"CREATE TABLE t AS SELECT 1; INSERT OVERWRITE DIRECTORY 'file://{real}/out' SELECT * FROM t")
    assert (new / f"user/hive/warehouse/{hive.database}.db/t/000000_0").read_text() == "1\n"
    assert (tree(hive.lake / "out"), real.exists()) == (["000000_0"], False)


def test_a_range_of_partitions_is_dropped_by_each_keys_type(hive):
    rows = hive.rows(
        "CREATE TABLE t (n INT) PARTITIONED BY (day STRING, hour INT);"
        "INSERT INTO t VALUES (1, 'a', 2), (2, 'a', 10), (3, 'b', 10), (4, 'c', 1), (5, NULL, 10);"
        "ALTER TABLE t DROP PARTITION (day < 'b', hour > 9), PARTITION (DAY >= 'c');"
        "ALTER TABLE t DROP PARTITION (hour > 99); SELECT n FROM t ORDER BY n"
    )
    assert (rows, (hive.tables / "t/day=a/hour=10").exists()) == (["1", "3", "5"], False)
    assert "not partitioned by n" in hive.error(hive.body("ALTER TABLE t DROP PARTITION (n > 0)")).message


@pytest.mark.parametrize("kind", ["TEXTFILE", "ORC", "PARQUET"])
def test_a_partition_whose_folder_was_deleted_is_empty(hive, kind):
    hive.rows(f"CREATE TABLE t (n INT) PARTITIONED BY (d INT) STORED AS {kind}")
    hive.rows("INSERT INTO t VALUES (1, 1), (2, 2)")
    shutil.rmtree(hive.tables / "t/d=1")
    assert (hive.rows("SELECT n FROM t"), (hive.tables / "t/d=1").exists()) == (["2"], False)
    assert (
        "does not exist"
        in hive.error(hive.body("LOAD DATA INPATH '/no' INTO TABLE t PARTITION (d=3)")).message
    )


def test_a_table_is_made_over_the_files_in_its_usual_folder(hive):
    rows = hive.rows(
        "CREATE EXTERNAL TABLE t (n INT); INSERT INTO t VALUES (1); DROP TABLE t;"
        "CREATE EXTERNAL TABLE t (n INT); DROP TABLE t; CREATE TABLE t (n INT); SELECT n FROM t; DROP TABLE t"
    )
    assert (rows, tree(hive.tables)) == (["1"], [])


def test_a_view_names_its_expressions_and_a_row_knows_its_file(hive, numbers):
    hive.rows("CREATE VIEW v AS SELECT n + 1, INPUT__FILE__NAME f FROM numbers WHERE n = 2")
    assert hive.rows("SELECT _c0, f FROM v") == [f"3\t{NAME_NODE}/numbers/b"]


def test_a_query_writes_the_one_file_that_a_script_finds_and_archives(hive, numbers):
    hive.rows(
        "SET mapred.reduce.tasks = 1; WITH t AS (SELECT n FROM numbers ORDER BY n LIMIT 9)"
        " INSERT OVERWRITE DIRECTORY '/out' SELECT * FROM t"
    )
    script = f"hdfs dfs -mv $(hdfs dfs -ls {NAME_NODE}/out | awk '!/^Found/ {{print $8}}') /archived"
    hive.run(shell(hive, script))
    assert (hive.lake / "archived").read_text() == "1\n2\n3\n"


def test_drop_keeps_the_files_of_external_tables_only(hive):
    hive.rows(
        "CREATE TABLE owned (n INT) LOCATION '/owned'; CREATE EXTERNAL TABLE lent (n INT);"
        "CREATE TABLE freed (n INT); ALTER TABLE freed SET TBLPROPERTIES ('EXTERNAL'='TRUE');"
        "CREATE TABLE IF NOT EXISTS lent (n INT) LOCATION '/other';"
        "CREATE EXTERNAL TABLE twin LIKE owned LOCATION '/twin';"
    )
    folders = hive.lake / "owned", hive.tables / "lent", hive.tables / "freed", hive.lake / "twin"
    files = [write(folder / "a") for folder in folders]
    hive.rows("DROP TABLE owned; DROP TABLE lent; DROP TABLE freed; DROP TABLE twin")
    assert [file.exists() for file in files] == [False, True, True, True]


def test_headers_json_and_loaded_files_are_read_as_hive_reads_them(hive):
    write(hive.lake / "stage/1.csv", "name\nada\ntotal\n")
    write(hive.lake / "events/a", '{"ID": 1, "tags": {"a": [1.5]}, "other": 0}\n')
    rows = hive.rows(
        "CREATE TABLE people (name STRING)"
        " TBLPROPERTIES ('skip.header.line.count'='1', 'skip.footer.line.count'='1');"
        "LOAD DATA INPATH '/stage/*.csv' INTO TABLE people; SELECT * FROM people;"
        "ADD JAR /usr/lib/hive-hcatalog/hive-hcatalog-core.jar;"
        "CREATE EXTERNAL TABLE events (id INT, tags MAP<STRING, ARRAY<DOUBLE>>)"
        " ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe' LOCATION '/events';"
        "INSERT INTO events SELECT id + 1, tags FROM events"
    )
    assert (rows, tree(hive.lake / "stage")) == (["ada"], [])
    assert (hive.lake / "events/000000_0").read_text() == '{"id":2,"tags":{"a":[1.5]}}\n'


def test_a_bucketed_parquetfile_table_can_be_written_and_read(hive, numbers):
    rows = hive.rows(
        "CREATE TABLE b (n INT) CLUSTERED BY (n) INTO 4 BUCKETS STORED AS PARQUETFILE;"
        "INSERT INTO b SELECT n FROM numbers; SELECT sum(n) FROM b"
    )
    assert rows == ["6"]


def test_a_temporary_table_hides_a_lasting_one_for_one_script(hive, numbers):
    rows = hive.rows(
        "CREATE TEMPORARY TABLE numbers AS SELECT count(*) FROM numbers; INSERT INTO numbers VALUES (7);"
        "SELECT sum(_c0) FROM numbers"
    )
    assert (rows, hive.rows("SELECT sum(n) FROM numbers")) == (["10"], ["6"])
    until(lambda: not hive.rows("SHOW DATABASES LIKE 'rayflow*'"), "the temporary table's removal")


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("SELECT * FROM absent", "10001"),
        ("CREATE TABLE t (n INT) STORED AS ORC TBLPROPERTIES ('transactional'='true')", "40000"),
        ("CREATE TEMPORARY MACRO twice(n INT) n * 2", "40000"),
        ("INSERT OVERWRITE DIRECTORY 'hdfs://elsewhere/out' SELECT 1", "40000"),
    ],
)
def test_an_error_names_its_statement_and_ends_the_script(hive, statement, code):
    error = hive.error(hive.body(f"{statement}; dfs -mkdir /after"))
    assert error.code == code and f"`{statement}`" in error.message
    assert not (hive.lake / "after").exists()


def test_transform_and_dfs_have_the_actions_files_and_mounts(hive, numbers):
    write(hive.app / "twice.sh", '#!/bin/sh\nwhile read n; do echo "$((n * 2)) $RAYFLOW_ACTION"; done')
    query = "SELECT TRANSFORM (n) USING 'twice.sh' AS x FROM numbers WHERE n = 3"
    script = f"ADD FILE twice.sh; {query}; dfs -cat /numbers/b"
    assert hive.rows(script, "<file>twice.sh</file>") == ["6 work", "2"]


def build_jar(folder, name, text):
    jars = Path(find_spec("pyspark").origin).with_name("jars")
    sources = [
        write(folder / f"{name}.java", text),
        Path(partitions.__file__).with_name("jvm") / "SerDe.java",
    ]
    subprocess.run(["javac", "-proc:none", "-cp", f"{jars}/*", "-d", folder, *sources], check=True)
    subprocess.run(["jar", "cf", "udf.jar", f"{name}.class"], cwd=folder, check=True)


def udf_jar(folder, answer):
    text = f'public class Answer extends org.apache.hadoop.hive.ql.exec.UDF {{ public String evaluate(int n) {{ return "{answer}"; }} }}'  # noqa: E501
    build_jar(folder, "Answer", text)


def test_a_jar_that_went_with_its_action_fails_no_later_query(hive, numbers):
    udf_jar(hive.folder, "unused")
    hive.rows(f"ADD JAR {hive.folder}/udf.jar")
    (hive.folder / "udf.jar").unlink()
    assert hive.rows("SELECT n FROM numbers WHERE n = 2") == ["2"]


OLD_SERDE = """
import java.util.*;
import org.apache.hadoop.hive.serde2.*;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.*;

public class Marked implements SerDe {
    public void initialize(org.apache.hadoop.conf.Configuration conf, Properties table) {}
    public Object deserialize(Writable line) { return List.of(line + "!"); }
    public ObjectInspector getObjectInspector() {
        return ObjectInspectorFactory.getStandardStructObjectInspector(
            List.of("s"), List.of(PrimitiveObjectInspectorFactory.javaStringObjectInspector));
    }
    public SerDeStats getSerDeStats() { return null; }
    public Class<Text> getSerializedClass() { return Text.class; }
    public Writable serialize(Object row, ObjectInspector how) { return null; }
}
"""


def test_a_serde_built_for_hive_1_reads_a_partition_that_another_script_added(hive, numbers):
    build_jar(hive.lake, "Marked", OLD_SERDE)
    add = f"ADD JAR {NAME_NODE}/udf.jar;"
    hive.rows(f"{add} CREATE EXTERNAL TABLE t (s STRING) PARTITIONED BY (h INT) ROW FORMAT SERDE 'Marked'")
    hive.rows(f"{add} ALTER TABLE t ADD IF NOT EXISTS PARTITION (h = 7) LOCATION '{NAME_NODE}/numbers'")
    assert sorted(hive.rows(f"{add} SELECT * FROM t")) == ["1!\t7", "2!\t7", "3!\t7"]


def test_nothing_of_one_script_reaches_the_next(hive, numbers, engine_folder):
    call = "CREATE TEMPORARY FUNCTION answer AS 'Answer'; SELECT max(answer(n)) FROM numbers;"
    for answer in ("first", "second"):
        udf_jar(hive.lake, answer)
        settings = "SET hive.exec.compress.output=true; SET hivevar:x=1;"
        assert hive.rows(f"ADD JAR {NAME_NODE}/udf.jar; {call} {settings}") == [answer]
    assert "Answer" in hive.error(hive.body(call)).message
    hive.run(
        "<hive><query>INSERT OVERWRITE DIRECTORY '/out' SELECT current_database(), '${x}'</query></hive>"
    )
    assert (hive.lake / "out/000000_0").read_text() == "default\x01${x}\n"
    assert hive.database not in (engine_folder / "engine.log").read_text()


def test_scripts_run_at_once_and_lose_no_row(hive, numbers, tmp_path, engine_folder):
    hive.rows("CREATE TABLE t (n INT)")
    benches = [HiveBench(tmp_path / name, engine_folder, hive.database) for name in "ab"]

    def add(bench):
        bench.mounts = hive.mounts
        both = f"[ -e {tmp_path}/a/up -a -e {tmp_path}/b/up ]"
        meet = f"touch {bench.folder}/up; until {both}; do sleep 0.05; done; cat"
        bench.rows(f"INSERT INTO t SELECT TRANSFORM (n) USING 'sh -c \"{meet}\"' AS n FROM numbers")

    with ThreadPoolExecutor() as pool:
        list(pool.map(add, benches))
    assert hive.rows("SELECT count(*), sum(n) FROM t") == ["6\t12"]


def test_a_run_with_other_mounts_has_the_same_tables_and_its_own_files(
    hive, numbers, tmp_path, engine_folder
):
    trial = HiveBench(tmp_path / "trial", engine_folder, hive.database)
    assert trial.rows("INSERT OVERWRITE TABLE numbers VALUES (9); SELECT sum(n) FROM numbers") == ["9"]
    assert hive.rows("SELECT sum(n) FROM numbers") == ["6"]


def test_a_kill_stops_the_query_and_its_script_and_leaves_the_old_output(hive, numbers):
    write(hive.lake / "out/old")
    noted = hive.folder / "pid"
    query = (
        f"SELECT TRANSFORM (n) USING 'sh -c \"echo $$ > {noted}; exec sleep 600\"' FROM numbers WHERE n = 2"
    )
    with ThreadPoolExecutor() as pool:
        error = pool.submit(hive.error, hive.body(f"INSERT OVERWRITE DIRECTORY '/out' {query}"))
        until(lambda: noted.exists() and noted.read_text(), "the script's start")
        hive.stop.set()
        assert error.result().code == "KILLED"
    until(lambda: not alive(int(noted.read_text())), "the script's end", seconds=20)
    assert tree(hive.lake / "out") == ["old"]


def test_hive2_needs_no_server_and_no_kerberos(hive, numbers):
    hive.site = Site(hive=replace(hive.site.hive, servers=("jdbc:hive2://old.invalid",), engine="auto"))
    url = f"jdbc:hive2://old.invalid:10000/{hive.database};principal=hive/old@EXAMPLE.COM#least=2"
    query = "INSERT OVERWRITE DIRECTORY '/out' SELECT count(*) FROM numbers WHERE n >= ${least}"
    hive.run(f"<hive2><jdbc-url>{url}</jdbc-url><query>{query}</query></hive2>")
    assert (hive.lake / "out/000000_0").read_text() == "2\n"


def test_a_shell_script_calls_hive_and_beeline(hive, numbers):
    query = "SELECT sum(n) FROM numbers WHERE n >= ${least}"
    script = f"""
        echo sum=$(hive -S --database {hive.database} -d least=2 -e '{query}')
        echo csv=$(echo 'SELECT 1 a, 2 b;' | beeline -u jdbc:hive2://old.invalid --outputformat=csv2)
        hive -e 'SELECT * FROM absent'; echo status=$?
    """
    assert hive.run(shell(hive, script)).data == {"sum": "5", "csv": "a,b 1,2", "status": "17"}


def test_a_script_cannot_pass_over_what_only_hive_could_run(hive):
    script = "hive -e 'SET hive.cli.errors.ignore=true; CREATE TEMPORARY MACRO m() 1; SELECT 1'; true"
    assert "CREATE TEMPORARY MACRO" in hive.error(shell(hive, script)).message


def test_rayflow_sql_brings_a_table_over(hive, engine_folder):
    write(hive.lake / "old/day=1/000000_0", "7\n")
    ddl = f"""CREATE DATABASE {hive.database};
        CREATE EXTERNAL TABLE `{hive.database}.t`(`n` int COMMENT 'a; b') PARTITIONED BY (`day` int)
        ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
        STORED AS INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'
        OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
        LOCATION '{NAME_NODE}/old' TBLPROPERTIES ('bucketing_version'='2', 'transient_lastDdlTime'='1');
        MSCK REPAIR TABLE ${{db}}.t; SELECT * FROM ${{db}}.t; dfs -cat /old/*/*"""
    words = ["sql", "--home", str(hive.folder), "--mount", f"hdfs://={hive.lake}", "--header"]
    env = {**os.environ, "RAYFLOW_SITE__HIVE__FOLDER": str(engine_folder)}
    done = command.run(
        [*words, "-D", f"db={hive.database}", "-f", str(write(hive.folder / "t.hql", ddl))], env=env
    )
    assert (done.returncode, done.stdout) == (0, "n\tday\n7\t1\n7\n")
    assert hive.rows("SELECT n FROM t WHERE day = 1") == ["7"]
    assert command.run([*words, "SELECT * FROM absent"], env=env).returncode == 1


def test_a_coordinator_waits_for_a_partition_which_prepare_can_drop(hive, tmp_path):
    hive.rows("CREATE TABLE t (n INT) PARTITIONED BY (region STRING, hour STRING)")
    table = f"hcat://old.invalid:9083/{hive.database}/t"
    (tmp_path / "rig").mkdir()
    rig = Rig(tmp_path / "rig", site=hive.site)
    try:
        dataset, event = (
            dataset_xml("d", f"{table}/hour=${{HOUR}}"),
            event_xml("in", "d", "${coord:current(0)}"),
        )
        xml = f"<datasets>{dataset}</datasets><input-events>{event}</input-events>"
        job = rig.submit(coordinator_xml(xml, end="2021-01-10T00:30Z"))
        assert (rig.slots(job, "missing"), rig.runs()) == ([[f"{table}/hour=00"]], [])
        hive.rows("ALTER TABLE t ADD PARTITION (region='eu', hour='00')")
        rig.wait("1m")
        assert len(rig.runs()) == 1
    finally:
        rig.close()
    hive.rows("SELECT 1", f'<prepare><delete path="{table}/hour=00"/></prepare>')
    found = [partitions.exists(hive.site, Files({}), uri) for uri in (table, f"{table}/hour=00", f"{table}2")]
    assert found == [True, False, False]


@pytest.mark.ray
def test_a_workflow_asks_whether_a_partition_exists(hive, engine_folder):
    hive.rows("CREATE TABLE t (n INT) PARTITIONED BY (d INT); ALTER TABLE t ADD PARTITION (d=1)")
    answers = "-".join(f"${{hcat:exists('hcat://old.invalid/{hive.database}/t/d={d}')}}" for d in (1, 2))
    write(
        hive.app / "workflow.xml",
        f"""<workflow-app xmlns="uri:oozie:workflow:0.5" name="ask"><start to="ask"/>
        <action name="ask"><fs><mkdir path="{NAME_NODE}/{answers}"/></fs>
        <ok to="end"/><error to="end"/></action><end name="end"/></workflow-app>""",
    )
    env = {**os.environ, "RAYFLOW_SITE__HIVE__FOLDER": str(engine_folder)}
    where = ["--home", str(hive.folder / "home"), "--mount", f"hdfs://={hive.lake}"]
    done = command.run(["run", str(hive.app), *where], env=env)
    assert (hive.lake / "true-false").is_dir(), done.stdout + done.stderr


@pytest.mark.ray
def test_the_warehouse_example(hive, engine_folder):
    env = {**os.environ, "RAYFLOW_SITE__HIVE__FOLDER": str(engine_folder)}
    example = Path(__file__).parents[2] / "examples/warehouse"
    where = ["--home", str(hive.folder / "home"), "--mount", f"hdfs://={hive.lake}"]
    done = command.run(["run", str(example), *where], env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    query = (
        "SELECT * FROM shop.revenue ORDER BY region; SELECT sold FROM shop.products WHERE product = 'kettle'"
    )
    rows = command.run(["sql", *where, query], env=env).stdout
    assert rows == "north\t67.00\t2025-03-01\nsouth\t50.00\t2025-03-01\n3\n"
    archived = [gzip.decompress(path.read_bytes()) for path in sorted((hive.lake / "archive").iterdir())]
    assert [each.count(b"\n") for each in archived] == [4, 0]


@pytest.fixture
def postgres_over_tcp():
    """The JDBC driver cannot use the shared server's socket."""
    with postgres.started() as server:
        server.stop()
        server.start("127.0.0.1", port := free_port())
        yield f"postgresql://rayflow@127.0.0.1:{port}/postgres"


def test_an_engine_on_postgresql_outlives_the_script_that_started_it_and_ends_when_idle(
    tmp_path, postgres_over_tcp, monkeypatch
):
    monkeypatch.setenv(MARK_VARIABLE, "store/attempt")
    (folder := tmp_path / ("long" * 25)).mkdir()
    with engine_in(folder):
        bench = HiveBench(tmp_path, folder, metastore=postgres_over_tcp, idle=4.0)
        create = "CREATE TABLE t (n INT) PARTITIONED BY (d INT); INSERT INTO t PARTITION (d=1) VALUES (5)"
        bench.run(shell(bench, f"hive -e '{create}'"))
        engine = engine_process(folder)
        assert MARK_VARIABLE not in engine.environ()
        assert "postgresql://" not in " ".join(engine.cmdline())
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert bench.rows("SELECT n FROM default.t WHERE d = 1") == ["5"]
        assert alive(engine.pid) and not (folder / "metastore").exists()
        until(lambda: has_ended(folder), "the idle engine's end")
