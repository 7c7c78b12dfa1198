"""What each client is given, as noted by a program that stands in for it.

This is the only check of Pig, Sqoop and YARN. The expected words were worked out from Oozie's launchers.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import javaproperties
import pytest

from rayflow.actions.hadoop.spark import split_options
from rayflow.model.site import Site
from rayflow.oozie.properties import read_properties
from tests.support.actions import NAME_NODE, after, configuration, write
from tests.support.waiting import until


def test_pig(bench, client):
    calls = client("pig")
    write(bench.app / "scripts/id.pig", "A = load '$IN';")
    write(bench.app / "lib/udf.jar")
    bench.run(
        f"<pig>{configuration({'mapred.job.queue.name': 'etl'})}<script>scripts/id.pig</script>"
        f"<param>IN={NAME_NODE}/in</param><param>WHO=a b</param>"
        "<argument>-x</argument><argument>tez</argument></pig>"
    )
    [words] = calls()
    assert words[2:8] == [
        *("-file", str(bench.scratch / "id.pig")),
        *("-param", f"IN=file://{bench.lake}/in", "-param", "WHO=a b"),
    ]
    assert (words[8], words[10:]) == ("-logfile", ["-x", "tez"])
    properties = javaproperties.loads(Path(*after(words, "-propertyFile")).read_text())
    assert properties["mapred.job.queue.name"] == "etl"
    assert properties["pig.additional.jars.uris"] == (bench.scratch / "udf.jar").as_uri()
    assert (
        "-dryrun"
        in bench.error("<pig><script>scripts/id.pig</script><argument>-dryrun</argument></pig>").message
    )


@pytest.mark.parametrize(
    ("written", "rest"),
    [
        ('<command>sqoop import  --where "a b"\n   -m 1</command>', ["--where", '"a', 'b"', "-m", "1"]),
        ("<arg>import</arg><arg>--query</arg><arg>a $CONDITIONS</arg>", ["--query", "a $CONDITIONS"]),
        (
            configuration({"oozie.action.sqoop.shellsplitter": "true"})
            + '<command>import --where "a b"</command>',
            ["--where", "a b"],
        ),
        (
            configuration({"oozie.action.sqoop.shellsplitter": "true"})
            + r"""<command>import -e "a \$CONDITIONS \"b\"" '\t' "" x\ y'z'</command>""",
            ["-e", 'a $CONDITIONS "b"', "\\t", "", "x yz"],
        ),
    ],
)
def test_sqoop_splits_as_oozie_does(bench, client, written, rest):
    calls = client("sqoop")
    bench.run(f"<sqoop>{written}</sqoop>")
    [[tool, flag, site, *others]] = calls()
    assert (tool, flag, others) == ("import", "-conf", rest)
    assert read_properties(Path(site))["oozie.action.id"] == "0000001-W@work"


def test_sqoop_reports_counters_and_logs_no_password(bench, client):
    client("sqoop", "print('\\t\\tMap output records=42')")
    command = "import --connect jdbc:x://u:one@db/a;password=two;ssl=1 --password three -Da.secret.key=four"
    outcome = bench.run(f"<sqoop><command>{command}</command></sqoop>")
    assert outcome.counters == {"org.apache.hadoop.mapreduce.TaskCounter": {"MAP_OUTPUT_RECORDS": 42}}
    assert "'jdbc:x://u:***@db/a;password=***;ssl=1' --password '***' '-Da.secret.key=***'" in bench.log


def test_spark_on_yarn_ships_the_apps_files(bench, client):
    calls = client("spark-submit")
    for name in ("lib/app.jar", "lib/dep.jar", "words.txt", "conf/job.json"):
        write(bench.app / name)
    bench.run(
        "<spark><master>yarn-cluster</master><name>n</name><class>Main</class>"
        "<jar>app.jar, s3a://b/udf.py</jar>"
        "<spark-opts>--jars s3a://b/x.jar --verbose</spark-opts>"
        f"<arg>{NAME_NODE}/apps/demo/conf/job.json</arg><file>words.txt</file></spark>"
    )
    [words] = calls()
    here = bench.scratch.as_uri()
    assert words[:8] == ["--master", "yarn", "--deploy-mode", "cluster", "--name", "n", "--class", "Main"]
    assert words[words.index("--verbose") + 1 :] == [
        *("--jars", f"{here}/dep.jar,s3a://b/x.jar", "--files", f"{here}/words.txt"),
        *("--py-files", "s3a://b/udf.py", f"{here}/app.jar", f"{here}/.launcher/app/conf/job.json"),
    ]


def test_sparks_defaults_files_are_merged(bench, client, monkeypatch):
    calls = client("spark-submit")
    monkeypatch.setenv("SPARK_CONF_DIR", str(bench.folder / "conf"))
    options = "spark.driver.extraJavaOptions"
    write(bench.folder / "conf/spark-defaults.conf", f"a worker\nb worker\nc worker\n{options} -Dx=1")
    write(bench.app / "lib/spark-defaults.conf", "b app\nc app")
    write(bench.app / "lib/own.conf", "c=named é")
    given = f"--properties-file own.conf --conf {options}=-Dy=2"
    bench.run(f"<spark><master>local</master><jar>s3a://b/a.py</jar><spark-opts>{given}</spark-opts></spark>")
    [merged] = after(calls()[0], "--properties-file")
    assert read_properties(Path(merged)) == {"a": "worker", "b": "app", "c": "named é", options: "-Dx=1"}
    assert f"{options}=-Dx=1 -Dy=2" in after(calls()[0], "--conf")
    assert "'a=b'" in bench.error("<spark><spark-opts>a=b --verbose</spark-opts></spark>").message


@pytest.mark.parametrize(
    ("program", "said", "status", "code"),
    [
        ("pig", "", 6, "2"),
        ("hive", "FAILED: SemanticException [Error 10001]: Table not found", 10001, "10001"),
        ("hive", "FAILED: ParseException line 1:0", 40000, "40000"),
        ("hive", "FAILED: Execution Error, return code 2", 2, "2"),
    ],
)
def test_error_codes_are_oozies(bench, client, program, said, status, code):
    client(program, f"print({said!r}, file=sys.stderr); sys.exit({status})")
    write(bench.app / "script")
    assert bench.error(f"<{program}><script>script</script></{program}>").code == code


def test_hive_gets_the_apps_site_file_and_system_properties_and_lists_its_jobs(bench, client, monkeypatch):
    show = "import os\nfor name in ('HIVE_CONF_DIR', 'JAVA_TOOL_OPTIONS'): print(name, os.environ[name])\n"
    calls = client("hive", show + "for n in 7, 8: print(f'Submitted application application_1_{n}')")
    monkeypatch.delenv("JAVA_TOOL_OPTIONS", raising=False)
    for name in ("conf/hive-site.xml", "conf/hive-env.sh"):
        write(bench.folder / name, "the installation's")
    write(bench.app / "lib/hive-site.xml", "the app's")
    launcher = configuration({"oozie.launcher.javaopts": "-XX:MaxPermSize=1g -Duser.timezone=UTC"})
    assert bench.run(f"<hive>{launcher}<query>q</query></hive>").data == {"hadoopJobs": "job_1_7,job_1_8"}
    folder = bench.scratch / ".launcher/hive-conf"
    assert f"HIVE_CONF_DIR {folder}\nJAVA_TOOL_OPTIONS -Duser.timezone=UTC\n" in bench.log
    assert [path.read_text() for path in sorted(folder.iterdir())] == ["the installation's", "the app's"]
    assert not any(word.startswith("mapreduce.job.name") for word in calls()[0])


def test_spark_options_are_split_at_their_names():
    assert split_options('--conf a.b="-Dx=1 -Dy=2"\n\t--files=a,b --verbose --conf "k=v --w"') == [
        ("--conf", "a.b=-Dx=1 -Dy=2"),
        ("--files", "a,b"),
        ("--verbose", ""),
        ("--conf", "k=v --w"),
    ]


def test_a_hive2_credential_names_the_servers_principal(bench, client):
    calls = client("beeline")
    entry = "<property><name>hive2.server.principal</name><value>hive/h@R</value></property>"
    bench.run(
        f"<hive2><jdbc-url>jdbc:hive2://h:1/db?a=b</jdbc-url><query>q</query><credential>{entry}</credential></hive2>"
    )
    assert after(calls()[0], "-u") == ["jdbc:hive2://h:1/db;principal=hive/h@R?a=b"]


def test_what_a_lost_attempt_left_on_yarn_is_cancelled_first(bench, client):
    client("sqoop")
    calls = client("yarn", "print('Total: 1\\napplication_1_7\\timport')")
    bench.run("<sqoop><command>import</command></sqoop>", recovering=True)
    [listing, kill] = calls()
    assert (listing[:3], kill) == (
        ["application", "-list", "-appTags"],
        ["application", "-kill", "application_1_7"],
    )


def test_what_a_stopped_client_submitted_to_yarn_is_cancelled(bench, client):
    """A kill and a timeout reach an action as the same signal."""
    said = "INFO impl.YarnClientImpl: Submitted application application_1_"
    client("sqoop", f"import signal\nprint('{said}7\\n{said}8', file=sys.stderr, flush=True)\nsignal.pause()")
    calls = client("yarn")
    write(bench.folder / "log")
    with ThreadPoolExecutor() as pool:
        error = pool.submit(bench.error, "<sqoop><command>import</command></sqoop>")
        try:
            until(lambda: "application_1_8" in bench.log)
        finally:
            bench.stop.set()
    assert error.result().code == "KILLED"
    assert calls() == [["application", "-kill", "application_1_7", "application_1_8"]]


@pytest.mark.parametrize(
    ("kind", "program"),
    [("pig", "pig"), ("sqoop", "sqoop"), ("hive", "hive"), ("hive2", "beeline"), ("spark", "spark-submit")],
)
def test_a_missing_client_is_named_with_its_setting_before_anything_is_deleted(bench, kind, program):
    kept = write(bench.lake / "out/part")
    bench.site = Site(clients={program: str(bench.folder / "absent")})
    error = bench.error(f'<{kind}><prepare><delete path="/out"/></prepare></{kind}>')
    assert (f"site.clients.{program} in rayflow.toml" in error.message, kept.exists()) == (True, True)
