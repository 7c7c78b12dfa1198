"""Other people's apps, unchanged."""

import getpass
import shutil

import pytest

pytestmark = [pytest.mark.corpus, pytest.mark.ray]


@pytest.fixture
def examples(corpus, lake):
    """Apache's, staged as its guide says."""
    source, home = corpus / "apache+oozie/examples/src/main", lake / "user" / getpass.getuser() / "examples"
    shutil.copytree(source / "apps", home / "apps")
    shutil.copytree(source / "data", home / "input-data/text", ignore=shutil.ignore_patterns("log*"))
    return source / "apps"


def test_apaches_shell_example(examples, run, local_client):
    view = local_client.describe(run(examples / "shell").id)
    assert (view["status"], view["decisions"]) == ("SUCCEEDED", {"check-output": "end"})
    assert view["actions"][0]["data"] == {"my_output": "Hello Oozie"}


def test_advancedflow(corpus, lake, run, local_client):
    app = corpus / "GoogleCloudPlatform+oozie-to-airflow/examples/advancedflow"
    shutil.copytree(app / "hdfs", lake / "user" / getpass.getuser() / "examples/apps/advancedflow")
    view = local_client.describe(run(app, {"oozie.wf.workflow.notification.url": ""}).id)
    errors = {each["name"]: each["error_code"] for each in view["actions"] if each["status"] != "OK"}
    assert (view["status"], errors) == ("SUCCEEDED", {"task3-1-node": "FS006", "task4-1-node": "FS006"})
    assert len(list(lake.rglob("test-task*"))) == 20


# The corpus has no jars or scripts. The git and ssh examples are left out, since they name hosts.
@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("java-main", "org.apache.oozie.example.DemoJavaMain; put its jar in the app's lib/"),
        ("subwf", "org.apache.oozie.example.SampleMapper not found; put its jar in the app's lib/"),
        ("spark", "spark/lib/oozie-examples.jar"),
        ("pyspark", "pi.py"),
        ("hive2", "script.q"),
        ("hive", "script.q"),
        ("pig", "site.clients.pig"),
        ("sqoop", "site.clients.sqoop"),
    ],
)
def test_an_example_that_cannot_run_names_what_is_missing(examples, run, name, missing):
    finished = run(examples / name)
    assert finished.status == "KILLED"
    assert missing in finished.error
