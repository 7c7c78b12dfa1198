"""What `validate` finds inside scripts and queries."""

import zipfile

import pytest

from rayflow.cli import needs_on_host
from rayflow.cli.validation_report import report_text
from rayflow.model.site import Hive, Site
from rayflow.oozie.needs.queries import parse_query
from rayflow.oozie.needs.shell_syntax import parse_script
from rayflow.oozie.validate import validate
from rayflow.settings import Settings
from tests.support.workflows import action, workflow, write

RUN = "<shell><exec>run.sh</exec><argument>/in</argument><file>run.sh</file>{}</shell>"
HIVE2 = "<hive2><jdbc-url>jdbc:hive2://hs:10000/db;password=x</jdbc-url><query>select 1</query></hive2>"


def needs(folder, body, files=None, **options):
    [report] = validate(
        [write(folder, {"workflow.xml": workflow(action(body=body)), **(files or {})})], **options
    )
    assert report.valid, report.errors
    return report.needs


@pytest.mark.parametrize(
    ("script", "programs"),
    [
        ("a | b && c; d &\ne 2>&1 >out <in", "a b c d e"),
        ("# a\necho 'b; c' \"d; $(e `f`)\" g#h \\\n i", "f e echo"),
        ("if a; then b; elif ! c; then d; else e; fi", "a b c d e"),
        ("for x in p q; do a; done; while b; do (c); done < <(d)", "a b c d"),
        ('case "$x"\nin\n p|q) a;;\n (r) b\n c ;; *) d\nesac\ne', "a b c d e"),
        ("a <<EOF | b\nc d\nEOF\ne <<-'X'\n\tf\n\tX\ng", "a b e g"),
        ("X=1 a; Y=(p q); Z=$((n * 2)); ((n++)); [[ p && q ]] || b", "a b"),
        ('export FS="hadoop fs"\n$FS -ls; ${OTHER:-x} y', "hadoop ${OTHER:-x}"),
        ("f() { a; }\nfunction g { b; }", "a b"),
        ("echo \"unclosed $(a 'b", "a echo"),
    ],
)
def test_commands_are_told_from_text(script, programs):
    assert [command.words[0] for command in parse_script(script).commands] == programs.split()


@pytest.mark.parametrize(
    ("query", "used", "created"),
    [
        (
            "-- from x;\nSELECT 'from y;' FROM A a, db.`b` JOIN (select p, q from c) d ON 1 group by p, q",
            "a c db.b",
            "",
        ),
        ("use w; with t as (select * from a) insert overwrite table default.b select * from t", "b w.a", ""),
        (
            "create external table if not exists a like b; drop table c; alter table d rename to e",
            "b d",
            "a e",
        ),
        (
            "select extract(year from x), y is distinct from z from a lateral view explode(l) t as p, q",
            "a",
            "",
        ),
        ("set hivevar:t=${db}.a; insert into ${t} select * from ${later}", "${later} sales.a", ""),
        (
            "load data inpath '/x' into table a; create view v as select * from b; msck repair table c",
            "a b c",
            "v",
        ),
    ],
)
def test_tables(query, used, created):
    found = parse_query(query, {"db": "sales"})
    assert (sorted(found.used), sorted(found.created)) == (used.split(), created.split())


def test_a_script_is_followed_into_all_that_it_runs(tmp_path):
    files = {
        "job.properties": "nameNode=hdfs://nn",
        "run.sh": "#!/bin/bash\n. ./lib.sh\nlog hi\nsudo -u etl hdfs dfs -ls $1\n./old.py | jq .\n"
        "hive --hivevar t=raw -f load.hql\nbeeline -u jdbc:hive2://hs/ <<E\nselect * from seen;\nE\n",
        "lib.sh": "log() { /opt/cdh/bin/hadoop fs -getfacl hdfs://old/x; yarn application -list; }",
        "old.py": '#!/usr/bin/env python2.7\nprint "x"\nos.system("sqoop import --table t")\nx = "pig is"',
        "load.hql": "add jar /opt/udf.jar;"
        "create table made as select transform(x) using 'perl a.pl' from ${t};"
        "select * from made",
    }
    listed = "".join(f"<file>{name}</file>" for name in ("lib.sh", "old.py", "load.hql", "gone.txt"))
    found = needs(tmp_path, RUN.format(listed), files)
    assert found.clients == ("`hadoop fs -getfacl`", "`yarn application`", "beeline", "hive", "sqoop")
    assert found.commands == ("/bin/bash", "/opt/cdh/bin/hadoop", "Python 2", "jq", "perl", "python2.7")
    assert (found.mounts, found.servers) == (("hdfs://nn", "hdfs://old"), ("jdbc:hive2://hs",))
    assert (found.tables, found.files) == (("raw", "seen"), ("file:///opt/udf.jar", "gone.txt"))


def test_a_class_is_looked_for_in_the_jars_that_a_run_would_have(tmp_path):
    body, properties = "<java><main-class>com.x.Main</main-class></java>", {"oozie.libpath": "/libs"}
    options = {"overrides": properties, "mounts": {"hdfs://": str(tmp_path / "lake")}}
    (tmp_path / "lake/libs").mkdir(parents=True)
    for holds, missing in (("com/x/Other.class", ("com.x.Main",)), ("com/x/Main.class", ())):
        with zipfile.ZipFile(tmp_path / "lake/libs/a.jar", "w") as jar:
            jar.writestr(holds, "")
        assert needs(tmp_path / "app", body, **options).classes == missing


@pytest.mark.parametrize(
    ("site", "says"),
    [
        (Site(clients={"beeline": "/bin/sh"}), "needs a Hive server at jdbc:hive2://hs:10000"),
        (
            Site(hive=Hive(servers=("jdbc:hive2://other",)), clients={"beeline": "/bin/sh"}),
            "needs a Hive server",
        ),
        (
            Site(hive=Hive(servers=("jdbc:hive2://hs",)), clients={"javac": "/bin/sh"}),
            "as it is, with Spark SQL",
        ),
        (Site(hive=Hive(engine="spark"), clients={"javac": "/absent"}), "the extra `spark` and a JDK"),
    ],
)
def test_hive2_needs_a_server_or_spark(tmp_path, monkeypatch, site, says):
    monkeypatch.setattr(needs_on_host, "find_spec", lambda name: True)
    text = report_text(
        validate([write(tmp_path, {"workflow.xml": workflow(action(body=HIVE2))})]), Settings(site=site)
    )
    assert says in text and "password" not in text


def test_what_blocks_the_most_comes_first(tmp_path):
    scripts = {"a": "rare-tool; hdfs dfs -ls", "b": "hdfs dfs -ls", "c": "hadoop fs -ls", "d": "true"}
    for name, text in scripts.items():
        write(tmp_path / name, {"workflow.xml": workflow(action(body=RUN.format(""))), "run.sh": text})
    lines = report_text(validate([tmp_path]), Settings()).splitlines()
    assert lines[0].endswith("valid, and needs rare-tool; a mount for hdfs://")
    assert lines[7].split()[:3] == ["3", "need", "hdfs://"] and lines[7].endswith("(all that 2 lack)")
    assert lines[8].split()[:3] == ["1", "needs", "rare-tool"]
