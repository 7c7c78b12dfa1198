import io
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from lxml import etree

from rayflow.actions.command_lines import shown
from rayflow.actions.programs import CAPTURE_LIMIT
from rayflow.actions.staging import stage
from rayflow.oozie.properties import read_properties
from tests.support.actions import NAME_NODE, alive, configuration, tree, write
from tests.support.waiting import until


def sh(script, rest=""):
    arguments = f"<argument>-c</argument><argument>{escape(script)}</argument>"
    return f"<shell><exec>sh</exec>{arguments}{rest}<capture-output/></shell>"


def test_output_is_captured_as_java_properties(bench):
    write(bench.app / "out", "a=1\n# note\nb : two words\nc=caf\\u00e9 é\nd=x\\\n  y\n")
    assert bench.run(sh("cat out", "<file>out</file>")).data == {
        "a": "1",
        "b": "two words",
        "c": "café é",
        "d": "xy",
    }


def test_nothing_is_captured_unless_asked(bench):
    assert bench.run("<shell><exec>/bin/echo</exec><argument>a=1</argument></shell>").data == {}
    assert bench.log.endswith("\na=1\n")


def test_an_argument_is_one_argument_and_meets_no_shell(bench):
    values = ["two words", "$(touch pwned); `id` * 'q' \"d\"", "", f"{NAME_NODE}/x"]
    arguments = "".join(f"<argument> {escape(value)} </argument>" for value in values)
    bench.run(f"<shell><exec>printf</exec><argument>[%s]</argument>{arguments}</shell>")
    assert bench.log.endswith("".join(f"[{value}]" for value in values))
    assert not (bench.scratch / "pwned").exists()


@pytest.mark.parametrize(
    "script",
    [
        b"#!/bin/sh\necho a=1\n",
        b"#!/bin/sh\r\nif true; then\r\necho a=1\r\nfi\r\n",
        b"\xef\xbb\xbf#!/bin/sh\necho a=1\n",
        b"echo a=1\n",
        b"\xef\xbb\xbfif true; then\r\necho a=1\r\nfi\r\n",
        b"#!/usr/bin/env python\r\nprint('a=1')\r\n",
    ],
)
def test_scripts_run_however_they_were_saved_and_the_snapshot_is_untouched(bench, script):
    source = write(bench.app / "bin/数据 & job", script)
    source.chmod(0o444)
    body = "<shell><exec>bin/数据 &amp; job</exec><file>bin/数据 &amp; job</file><capture-output/></shell>"
    assert bench.run(body).data == {"a": "1"}
    assert (source.read_bytes(), source.stat().st_mode & 0o777) == (script, 0o444)


def test_a_data_file_keeps_its_line_ends(bench):
    write(bench.app / "rows.csv", b"\xef\xbb\xbfa,b\r\n")
    bench.run(sh("true", "<file>rows.csv</file>"))
    assert (bench.scratch / "rows.csv").read_bytes() == b"\xef\xbb\xbfa,b\r\n"


def test_files_come_from_the_snapshot_the_name_node_and_the_library_folders(bench):
    write(bench.app / "own", "own=pinned\n")
    write(bench.lake / "apps/demo/own", "own=edited since\n")
    write(bench.lake / "data/far", "far=1\n")
    write(bench.app / "lib/helper", "#!/bin/sh\necho lib=1\n")
    write(bench.lake / "share/extra", "extra=1\n")
    body = sh(
        "cat a b extra; helper; echo changed > a", f"<file>{NAME_NODE}/apps/demo/own#a, /data/far#b</file>"
    )
    outcome = bench.run(body, params={"oozie.libpath": f"{NAME_NODE}/share, {NAME_NODE}/absent"})
    assert outcome.data == {"own": "pinned", "far": "1", "lib": "1", "extra": "1"}
    assert (bench.app / "own").read_text() == "own=pinned\n"


def test_archives_are_unpacked_under_their_names(bench):
    with zipfile.ZipFile(bench.app / "tools.zip", "w") as archive:
        archive.writestr("bin/go", "#!/bin/sh\ncat data.tgz/inner\n")
    with tarfile.open(bench.app / "data.tgz", "w:gz") as tar:
        tar.add(write(bench.folder / "inner", "a=1"), "inner")
    body = "<exec>t/bin/go</exec><archive>tools.zip#t</archive><archive>data.tgz</archive><capture-output/>"
    assert bench.run(f"<shell>{body}</shell>").data == {"a": "1"}


def test_neither_a_link_name_nor_an_archive_leaves_the_working_folder(bench):
    write(bench.app / "f")
    with tarfile.open(bench.app / "bad.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
    assert (
        "inside the action's working folder" in bench.error(sh("true", "<file>f#../escaped</file>")).message
    )
    assert "cannot be unpacked" in bench.error(sh("true", "<archive>bad.tar</archive>")).message
    assert not (bench.folder / "escaped").exists()


def test_environment(bench):
    rest = (
        "<env-var>A=x=$HOME</env-var><env-var>EMPTY=</env-var><env-var>MY_PATH=:$MY_PATH::/x</env-var>"
        + configuration({"oozie.launcher.env": "B=1:C=/a:/b:PATH=$PATH:/opt/x"})
    )
    data = bench.run(sh("env", rest)).data
    assert (data["A"], data["EMPTY"], data["B"], data["C"]) == ("x=$HOME", "", "1", "/a:/b")
    assert data["PATH"].startswith(f"{bench.scratch}:") and data["PATH"].endswith(":/opt/x")
    assert data["MY_PATH"] == ":$MY_PATH::/x"
    assert data["PWD"] == str(bench.scratch)
    assert data["RAYFLOW_KEY"] == bench.run(sh("env")).data["RAYFLOW_KEY"] == bench.context("<shell/>").key


def test_the_configuration_is_a_file_and_its_values_stay_text(bench):
    rest = configuration({"k": "&lt;/value&gt;&amp;#1;"}) + f"<name-node>{NAME_NODE}</name-node>"
    path = bench.run(sh("echo at=$OOZIE_ACTION_CONF_XML", rest)).data["at"]
    found = {entry.findtext("name"): entry.findtext("value") for entry in etree.parse(path).getroot()}
    assert found["k"] == "</value>&#1;"
    assert (found["fs.defaultFS"], found["oozie.action.id"]) == (NAME_NODE, "0000001-W@work")


@pytest.mark.parametrize("setup", [True, False])
def test_hadoops_clients_get_the_workers_configuration_under_the_actions(bench, monkeypatch, setup):
    workers = {"core-site.xml": {"kept": "core", "k": "worker"}, "hdfs-site.xml": {"kept": "hdfs"}}
    for name, entries in workers.items():
        write(bench.folder / "etc" / name, configuration(entries))
    write(bench.folder / "etc/hadoop-env.sh", "export A=1")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(bench.folder / "etc"))
    rest = configuration({"k": "action", "oozie.action.shell.setup.hadoop.conf.dir": setup})
    folder = Path(bench.run(sh("echo at=$HADOOP_CONF_DIR", rest)).data["at"])
    core, hdfs = (read_properties(folder / name) for name in workers)
    assert (core["kept"], hdfs["kept"], core["k"]) == ("core", "hdfs", "action" if setup else "worker")
    assert core["fs.viewfs.mounttable.localhost.linkFallback"] == f"file://{bench.lake}"
    assert (folder / "hadoop-env.sh").read_text() == "export A=1"
    assert {name: read_properties(bench.folder / "etc" / name) for name in workers} == workers


def test_a_library_path_out_of_reach_is_an_error_unless_it_is_oozies_own(bench):
    write(bench.lake / "user/ada/mine/extra", "extra=1")
    paths = "nowhere://nn/user/oozie/share/lib, mine"
    assert bench.run(sh("cat extra"), params={"oozie.libpath": paths}).data == {"extra": "1"}
    assert "--mount" in bench.error(sh("true"), params={"oozie.libpath": "nowhere://nn/udfs"}).message


def test_an_app_that_lacks_the_lib_folder_that_it_names_needs_no_name_node(bench):
    bench.mounts = {}
    ctx = bench.context(sh("true"), params={"oozie.libpath": "nowhere://nn/app/lib, nowhere://nn/sharelib"})
    app = replace(ctx.app, code=replace(ctx.app.code, uri="nowhere://nn/app"))
    with ctx.log:
        assert stage(replace(ctx, app=app)).files == ()
    assert bench.log.count("passing over oozie.libpath") == 2


def test_a_malformed_variable_fails_the_run_as_in_oozie(bench):
    outcome = bench.run(sh("true", "<env-var>JUST_A_NAME</env-var>"))
    assert (outcome.code, outcome.fatal) == ("JA010", True)


def test_prepare_deletes_and_makes(bench):
    write(bench.lake / "out-1/part")
    bench.run(sh("true", f'<prepare><delete path="{NAME_NODE}/out-*"/><mkdir path="/new/a"/></prepare>'))
    assert tree(bench.lake) == ["new", "new/a"]


def test_prepare_refuses_the_root_that_an_empty_parameter_leaves(bench):
    write(bench.lake / "precious")
    assert "refusing" in bench.error(sh("true", f'<prepare><delete path="{NAME_NODE}/"/></prepare>')).message
    assert tree(bench.lake) == ["precious"]


def test_a_failure_has_oozies_code_the_status_and_the_end_of_stderr(bench):
    error = bench.error(sh("seq 100 >&2; exit 7"))
    assert error.code == "1"
    assert error.message == "sh exited with status 7: " + "\n".join(map(str, range(91, 101)))
    assert "signal 9" in bench.error(sh("kill -9 $$")).message


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("<exec>job.sh</exec>", "JA018", "add <file>job.sh</file>"),
        ("<exec>ls -l</exec>", "JA018", "each argument goes in an <argument>"),
        ("<exec>job.sh</exec><file>job.sh</file>", "JA018", "interpreter on its #! line"),
        ("<exec>true</exec><file>absent.sh</file>", "JA008", "absent.sh"),
    ],
)
def test_what_cannot_start_says_why(bench, body, code, words):
    write(bench.app / "job.sh", "#!/no/such/shell\n")
    error = bench.error(f"<shell>{body}</shell>")
    assert error.code == code
    assert words in error.message


def test_captured_output_has_a_limit(bench):
    fits = f"printf a=; head -c {CAPTURE_LIMIT - 2} /dev/zero | tr '\\0' x"
    assert len(bench.run(sh(fits)).data["a"]) == CAPTURE_LIMIT - 2
    error = bench.error(sh("yes"))
    assert error.code == "JA018"
    assert "1 MiB" in error.message


def test_output_that_is_not_properties_is_a_clear_error(bench):
    assert "backslash" in bench.error(sh(r"printf %s 'p=C:\users'")).message


def test_output_reaches_the_log_while_it_runs_and_a_stop_is_never_success(bench):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(bench.error, sh("trap 'exit 0' TERM; sleep 600 & echo $! >&2; wait"))
        pid = until(lambda: (bench.folder / "log").exists() and bench.log.splitlines()[1:])[0]
        bench.stop.set()
        assert running.result().code == "KILLED"
    assert not alive(int(pid))


def test_the_logged_command_hides_passwords(bench):
    ctx = bench.context("<shell/>")
    ctx.log.close()
    line = shown(
        ctx, ["x", "--password", "s1", "-Ddb.password=s2", "jdbc:h://h/d;password=s3;a=b", "https://u:s4@h/"]
    )
    assert line == "x --password '***' '-Ddb.password=***' 'jdbc:h://h/d;password=***;a=b' 'https://u:***@h/'"
