"""No secret is on a client's command line, and each reaches it whole, in a file that no other user reads."""

import shlex
import stat
from pathlib import Path

import pytest

from rayflow.actions.streaming.job import read_job
from rayflow.actions.streaming.pipe import StderrReader
from rayflow.files import hdfs
from rayflow.oozie.properties import read_properties
from tests.support.actions import AWKWARD, after, configuration, write

WORD = AWKWARD[:8]
WARNING = "warning: a secret is on a command line"


@pytest.fixture
def words_of(bench, client):
    """Runs an action in a run whose secrets stand under harmless names, and gives the client's arguments."""

    def run(program, body):
        calls = client(program)
        write(bench.app / "script", "select 1;")
        bench.run(body, params={"password": AWKWARD})
        words = calls()[-1]
        assert WORD not in str(words) + bench.log
        assert WARNING not in bench.log
        files = [
            path for path in bench.scratch.rglob("*") if path.is_file() and WORD.encode() in path.read_bytes()
        ]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        return words

    return run


def test_spark_gets_them_over_its_defaults(bench, words_of):
    write(bench.app / "lib/spark-defaults.conf", "spark.a default\nspark.b default")
    options = (
        f"--conf spark.a=first --conf spark.a={WORD} --conf spark.c={WORD} --conf spark.c=last"
        " --repositories https://u:other@host/ --conf spark.jars.repositories=beaten"
        " --conf spark.ssl.keyPassword=x --conf spark.plain=1"
    )
    words = words_of(
        "spark-submit",
        f"<spark>{configuration({'note': AWKWARD})}<master>local</master><jar>s3a://b/a.py</jar>"
        f"<spark-opts>{options}</spark-opts></spark>",
    )
    moved = {
        "spark.a": WORD,
        "spark.c": "last",
        "spark.hadoop.note": AWKWARD,
        "spark.jars.repositories": "https://u:other@host/",
        "spark.ssl.keyPassword": "x",
    }
    assert read_properties(Path(*after(words, "--properties-file"))) == {"spark.b": "default", **moved}
    assert not moved.keys() & {pair.partition("=")[0] for pair in after(words, "--conf")}
    assert ("spark.plain=1" in words, "--repositories" in words) == (True, False)


def test_hive_gets_them_over_the_installations_site_file(bench, words_of):
    write(bench.folder / "conf/hive-site.xml", configuration({"kept": "1", "note": "old"}))
    body = f"<script>script</script><param>A=1</param><param>B={AWKWARD}</param>"
    words = words_of("hive", f"<hive>{configuration({'note': AWKWARD})}{body}</hive>")
    assert after(words, "--hivevar") == ["A=1", "B=${hiveconf:rayflow.hivevar.1.secret}"]
    assert read_properties(bench.scratch / ".launcher/hive-conf/hive-site.xml") == {
        "kept": "1",
        "note": AWKWARD,
        "rayflow.hivevar.1.secret": AWKWARD,
    }


def test_beeline_connects_by_a_file(bench, words_of):
    url = "jdbc:hive2://h:1/db;trustStorePassword=other"
    arguments = "".join(f"<argument>{word}</argument>" for word in ("--hiveconf", f"c={WORD}", "--verbose"))
    words = words_of(
        "beeline",
        f"<hive2><jdbc-url>{url}</jdbc-url><password>a b</password><script>script</script>"
        f"<param>A={AWKWARD}</param>{arguments}</hive2>",
    )
    assert (words[0], words[2:]) == ("-f", ["--verbose"])
    assert Path(words[1]).read_text() == "!properties .launcher/hive2.properties\nselect 1;"
    wanted = {"url": url, "user": "ada", "password": "a b", "hivevar:A": AWKWARD, "hiveconf:c": WORD}
    assert read_properties(bench.scratch / ".launcher/hive2.properties").items() >= wanted.items()


def test_pig_gets_its_parameters_in_their_order(words_of):
    pairs = ["A=/in", f"B={WORD} it's", f"C={WORD}!\\", "D='$A b'", "E=`date`"]
    params = "".join(f"<param>{pair}</param>" for pair in pairs)
    words = words_of(
        "pig", f"<pig><script>script</script>{params}<argument>-p</argument><argument>A=2</argument></pig>"
    )
    pairs[1] = f"B='{WORD} it\\'s'"
    assert (words[-2], Path(words[-1]).read_text().splitlines()) == ("-param_file", [*pairs, "A=2"])


def test_sqoop_gets_options_files_in_their_places(words_of):
    given = ["--options-file", "own", "--password", "x", "--query", "a\nb", "--where", AWKWARD, "-m", "1"]
    words = words_of("sqoop", f"<sqoop><arg>import</arg>{''.join(f'<arg>{w}</arg>' for w in given)}</sqoop>")
    for path in after(words, "--options-file")[1:]:
        at = words.index(path)
        words[at - 1 : at + 1] = [line[1:-1] for line in Path(path).read_text().splitlines()]
    assert words[3:] == given


def test_java_gets_argument_files(words_of):
    options = f"<java-opts>-Da=1 -Db={WORD} @own -Dc=2</java-opts>"
    words = words_of("java", f"<java><main-class>Main</main-class>{options}<arg/><arg>{WORD}\\</arg></java>")
    assert (words[0], words[2:4]) == ("-Da=1", ["@own", "-Dc=2"])
    assert Path(words[1][1:]).read_text() == f'"-Db={WORD}"\n'
    assert Path(words[-1][1:]).read_text() == f'"Main"\n""\n"{WORD}\\\\"\n'


def test_java_8_gets_its_system_properties_from_the_environment(bench, client, monkeypatch):
    monkeypatch.delenv("JAVA_TOOL_OPTIONS", raising=False)
    calls = client("java", "import os\nopen('options', 'w').write(os.environ['JAVA_TOOL_OPTIONS'])")
    write(bench.folder / "release", 'JAVA_VERSION="1.8.0_402"\n')
    bench.run(f"<java><main-class>Main</main-class><java-opt>-Dpassword={WORD}</java-opt><arg>a</arg></java>")
    assert (WORD in str(calls()), calls()[0][-2:]) == (False, ["Main", "a"])
    assert shlex.split((bench.scratch / "options").read_text()) == [f"-Dpassword={WORD}"]


@pytest.mark.parametrize(
    ("program", "body", "remedy"),
    [
        (
            "job",
            "<shell><exec>{bin}/job</exec><argument>{0}</argument><argument>{0}</argument></shell>",
            "<env-var>",
        ),
        ("spark-submit", "<spark><jar>s3a://b/a.py</jar><arg>{0}</arg><arg>{0}</arg></spark>", "--conf"),
        ("sqoop", "<sqoop><arg>eval</arg><arg>a\n{0}</arg></sqoop>", "one line"),
    ],
)
def test_a_secret_that_has_no_other_way_is_passed_with_one_warning(bench, client, program, body, remedy):
    calls = client(program)
    bench.run(body.format(AWKWARD, bin=bench.folder / "bin"), params={"password": AWKWARD})
    [warning] = [line for line in bench.log.splitlines() if line.startswith(WARNING)]
    assert calls()[0][-1].endswith(AWKWARD)
    assert (remedy in warning, WORD in bench.log) == (True, False)


def test_no_program_inherits_rayflows_secrets(bench, monkeypatch):
    for name in ("RAYFLOW_SECRET_KEY", "RAYFLOW_SITE__SMTP__PASSWORD", "RAY_REDIS_PASSWORD"):
        monkeypatch.setenv(name, WORD)
    monkeypatch.setenv("RAYFLOW_MOUNTS", f"hdfs://nn=webhdfs://u:{WORD}@host/")
    monkeypatch.setenv("USERS_OWN", "kept")
    bench.run("<shell><exec>env</exec></shell>")
    for printed in (bench.log, hdfs._run("env")):
        assert (WORD in printed, "USERS_OWN=kept" in printed) == (False, True)


def test_an_error_is_masked_before_its_start_is_cut_off(bench):
    write(bench.app / "job.sh", 'printf "%s%016380d" "$V" 0 >&2; exit 1')
    body = f"<shell><exec>job.sh</exec><env-var>V={WORD}</env-var><file>job.sh</file></shell>"
    assert ": ***000" in bench.error(body, params={"password": WORD}).message


@pytest.mark.parametrize("following", [0, 2044])
def test_a_tasks_endless_line_is_not_broken_inside_a_secret(bench, following):
    folders = configuration({"mapred.input.dir": "/in", "mapred.output.dir": "/out"})
    body = f"<map-reduce><streaming><mapper>cat</mapper></streaming>{folders}</map-reduce>"
    ctx = bench.context(body, params={"password": WORD})
    line = b"." * 2**16 + WORD.encode() + b"." * following
    with ctx.log:
        stderr = StderrReader(ctx, read_job(ctx), "map 0")
        for chunk in (line[:-1], line[-1:], b""):
            stderr.feed(chunk)
    assert ctx.secrets.masker.text(bench.log).replace(".", "") == "[map 0] \n[map 0] ***\n"
