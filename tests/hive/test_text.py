"""The rules that need no engine."""

import pytest

from rayflow.actions.hadoop.hive_on_spark import is_chosen
from rayflow.actions.hadoop.spark import as_site_says, split_options
from rayflow.files.filesystem import Files
from rayflow.hive.connection import Connection, HiveError
from rayflow.hive.dialect import Places, requests_for
from rayflow.hive.invocation import parse
from rayflow.hive.script import statements, substitute
from rayflow.model.errors import InputError
from rayflow.model.site import Hive, Site
from rayflow.model.slot import Slot
from rayflow.oozie.coordinator.slots import configuration_of, without_waiting
from rayflow.settings import Settings
from tests.support.actions import Bench, write
from tests.support.coordinators import T, coordinator_xml, dataset_xml, event_xml, load

PLACES = Places("shared:{}".format, "local:{}".format, "run {}".format)


def test_statements_end_at_semicolons_outside_strings_and_comments():
    script = (
        "-- it's; a note\nselect ';', '--' -- x;y\n, `a;b`;\ndfs -rm /a/*/b/*/c;\nset x=it's;!ls\nselect 1"
    )
    assert [(each.line, each.text) for each in statements(script)] == [
        (2, "select ';', '--'  \n, `a;b`"),
        (4, "dfs -rm /a/*/b/*/c"),
        (5, "set x=it's"),
        (5, "!ls"),
        (6, "select 1"),
    ]


def test_a_hint_is_kept_whole_and_its_end_opens_no_comment():
    hinted = "select /*+ mapjoin(b) */* from t"
    first, second = statements(f"{hinted}; select /* all */ 2")
    assert (requests_for(first.text, PLACES), second.text) == ([{"sql": hinted}], "select   2")


@pytest.mark.parametrize("opening", ["'", '"', "`", "/*", "/*+"])
def test_what_is_never_closed_is_an_error_and_hides_no_statement(opening):
    first, second = statements(f"select 1; analyze table t {opening}x;\ndrop table t;")
    assert requests_for(first.text, PLACES)
    with pytest.raises(HiveError, match="is never closed"):
        requests_for(second.text, PLACES)


def test_variables_nest_and_one_that_is_not_set_stays():
    assert substitute("${a} ${${b}} ${c}", {"a": "${b}!", "b": "a"}.get) == "a! a! ${c}"
    with pytest.raises(HiveError, match="names that variable"):
        substitute("${a}", {"a": "${a}${a}"}.get)


@pytest.mark.parametrize(
    ("hive", "spark"),
    [
        ("select 'location \"/a\" sort by hash(x)', location '/b'", None),
        ("drop table if exists t", None),
        ("select a from t distribute by a sort by b", None),
        ("DROP VIEW v", "DROP VIEW IF EXISTS v"),
        ("alter table d.t drop partition (a=1)", "alter table d.t drop IF EXISTS partition (a=1)"),
        ('load data local inpath "it\'s" into table t', "load data local inpath 'local:it\\'s' into table t"),
        ("create external table `d.t` (a int) location '/x'",
         "create external table `d`.`t` (a int) location 'shared:/x'"),
    ],
)  # fmt: skip
def test_only_what_spark_reads_otherwise_is_rewritten(hive, spark):
    assert requests_for(hive, PLACES) == [{"sql": spark or hive}]


def test_a_range_of_partitions_is_read_and_never_from_an_unset_variable():
    drop = "alter table d.t drop if exists partition (a>='x, b<1', `b`!=-2), partition (c = 3) purge"
    ranges = [[["a", ">=", "x, b<1"], ["b", "<>", "-2"]], [["c", "=", "3"]]]
    assert requests_for(drop, PLACES) == [{"table": "d.t", "ranges": ranges}]
    for condition, cause in {"a > '${day}'": "day is not set", "a > 1 or b = 2": "a constant"}.items():
        with pytest.raises(HiveError, match=cause):
            requests_for(f"alter table t drop partition ({condition})", PLACES)


def test_beelines_url_gives_the_database_settings_and_variables(tmp_path):
    url = "jdbc:hive2://a:1,b:2/sales;principal=hive/_HOST@X?k=1#v=2;w=3"
    call = parse("beeline", ["-u", url, "--silent=true", "--hivevar", "w=4", "-e", "x"], tmp_path)
    assert (call.database, call.settings, call.variables) == ("sales", {"k": "1"}, {"v": "2", "w": "4"})
    with pytest.raises(HiveError, match="--nullemptystring"):
        parse("beeline", ["--nullemptystring=true"], tmp_path)


def test_the_site_chooses_the_engine():
    assert not is_chosen(Site(clients={"hive": "/bin/true"}), "hive")
    assert is_chosen(Site(clients={"hive": "/bin/true"}, hive=Hive(engine="spark")), "hive")
    assert not is_chosen(Site(hive=Hive(engine="hive")), "beeline", "jdbc:hive2://old")
    mapped = Site(hive=Hive(servers=("jdbc:hive2://old",)))
    assert is_chosen(mapped, "beeline", "jdbc:hive2://OLD:10000/sales;principal=hive/old@X")
    assert not is_chosen(mapped, "beeline", "jdbc:hive2://older:10000/sales")


def test_the_embedded_metastore_is_in_the_home_folder_and_serves_no_other_host(tmp_path):
    site = Settings(home=tmp_path).site
    assert site.hive.folder == str(tmp_path / "hive")
    with pytest.raises(HiveError, match=r"site\.hive\.metastore"):
        Connection(site, Files({}, is_other_host=True))
    write(tmp_path / "rayflow.toml", '[site.hive]\nmetastore = "mysql://a:hunter2222@b/c"')
    with pytest.raises(InputError, match="postgresql://") as refused:
        Settings.load(home=tmp_path)
    assert "hunter" not in str(refused.value)


def test_partition_functions_give_oozies_text(tmp_path):
    dataset = dataset_xml("d", "hcat://a:1,hcat://b:2/shop/orders/hour=${HOUR};region=eu")
    inputs = event_xml("in", "d", "${coord:current(-1)}", "${coord:current(0)}")
    inputs += event_xml("one", "d", "${coord:current(0)}")
    output = event_xml("out", "d", "${coord:current(1)}", tag="data-out")
    wanted = {
        "databaseIn('in')": "shop",
        "tableOut('out')": "orders",
        "dataInPartitionFilter('in', 'hive')": "(hour='05' AND region='eu') OR (hour='04' AND region='eu')",
        "dataInPartitionFilter('one', 'pig')": "(hour=='05' AND region=='eu')",
        "dataInPartitions('one', 'hive-export')": "hour='05',region='eu'",
        "dataInPartitionMin('in', 'hour')": "04",
        "dataInPartitionMax('in', 'hour')": "05",
        "dataOutPartitions('out')": "'hour=06,region=eu'",
        "dataOutPartitionValue('out', 'hour')": "06",
    }
    body = f"<datasets>{dataset}</datasets><input-events>{inputs}</input-events>"
    properties = {f"p{at}": f"${{coord:{call}}}" for at, call in enumerate(wanted)}
    xml = coordinator_xml(f"{body}<output-events>{output}</output-events>", configuration=properties)
    coordinator = load(tmp_path, xml)
    slot = without_waiting(coordinator, Slot(1, T("2021-01-10T05:00Z")))
    assert list(configuration_of(coordinator, slot, "c").values()) == list(wanted.values())


def test_the_site_drops_and_replaces_spark_options(tmp_path):
    bench = Bench(tmp_path)
    rules = {
        "spark.*Listeners": "",
        "--executor-memory": "1g",
        "spark.eventLog.dir": "/logs",
        "spark.jars": "",
    }
    bench.site = Site(spark_options=rules)
    given = (
        "--conf spark.extraListeners=a.B --executor-memory 64g --conf spark.eventLog.dir=x --jars j --queue q"
    )
    with (ctx := bench.context("<spark/>")).log:
        kept = as_site_says(ctx, split_options(given))
    assert kept == [("--executor-memory", "1g"), ("--conf", "spark.eventLog.dir=/logs"), ("--queue", "q")]
    assert "drops spark.extraListeners" in bench.log


@pytest.mark.parametrize("program", ["python", "by_path.py", "by_name.py", "calls.sh"])
def test_the_site_says_what_python_means(tmp_path, program):
    bench = Bench(tmp_path)
    (old := write(tmp_path / "python2", "#!/bin/sh\necho ran=old")).chmod(0o755)
    bench.site = Site(clients={"python": str(old)})
    scripts = {
        "by_path.py": "#!/usr/bin/python -u\n",
        "by_name.py": "#!/usr/bin/env python\n",
        "calls.sh": "python -V",
    }
    files = "".join(f"<file>{write(bench.app / name, text).name}</file>" for name, text in scripts.items())
    assert bench.run(f"<shell><exec>{program}</exec>{files}<capture-output/></shell>").data == {"ran": "old"}
