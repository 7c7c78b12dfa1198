import fsspec
import pytest

from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError
from rayflow.oozie.apps import locate, locate_uri
from tests.support.workflows import action, workflow, write

WORKFLOW = workflow(action())
COORDINATOR = '<coordinator-app xmlns="uri:oozie:coordinator:0.4"/>'
JOB = "nameNode=hdfs://nn:8020\noozie.wf.application.path=${nameNode}/apps/etl\n"


@pytest.fixture
def find(tmp_path):
    def find(target, overrides=None, *, mounts=None, **options):
        files = Files({name: f"file://{tmp_path / place}" for name, place in (mounts or {}).items()})
        app = locate(str(tmp_path / target), overrides or {}, files, staging=tmp_path / "staging", **options)
        return app.kind, str(app.path.relative_to(tmp_path)), app.uri.replace(str(tmp_path), "/TMP")

    return find


@pytest.mark.parametrize("target", ["a & 应用", "a & 应用/workflow.xml", "a & 应用/job.properties"])
def test_every_way_to_name_an_app_that_was_never_uploaded(tmp_path, find, target):
    write(tmp_path / "a & 应用", {"workflow.xml": WORKFLOW, "job.properties": JOB})
    assert find(target) == ("workflow", "a & 应用/workflow.xml", "hdfs://nn:8020/apps/etl")


def test_a_properties_file_follows_a_mount_and_a_folder_is_itself(tmp_path, find):
    write(tmp_path, {"app/workflow.xml": WORKFLOW, "app/job.properties": JOB})
    mounts = {"hdfs://": "lake"}
    assert find("app/job.properties", mounts=mounts)[1] == "app/workflow.xml"
    write(tmp_path, {"lake/apps/etl/workflow.xml": WORKFLOW})
    assert find("app/job.properties", mounts=mounts)[1] == "lake/apps/etl/workflow.xml"
    assert find("app", mounts=mounts)[1] == "app/workflow.xml"


def test_the_application_path_chooses_among_definitions(tmp_path, find):
    job = "nameNode=hdfs://nn\noozie.coord.application.path=/apps/etl/hourly.xml"
    write(tmp_path, {"workflow.xml": WORKFLOW, "hourly.xml": COORDINATOR, "job.properties": job})
    assert find(".") == ("coordinator", "hourly.xml", "hdfs://nn/apps/etl")
    assert find("workflow.xml") == ("workflow", "workflow.xml", "hdfs://nn/apps/etl")
    assert find(".", {"oozie.wf.application.path": "/other"}) == (
        "workflow",
        "workflow.xml",
        "hdfs://nn/other",
    )


def test_a_path_that_means_another_app_is_not_this_ones(tmp_path, find):
    write(tmp_path, {"flow.txt": WORKFLOW, "job.properties": "oozie.coord.application.path=hdfs://nn/c"})
    assert find("flow.txt") == ("workflow", "flow.txt", "file:///TMP")


def test_without_properties_the_outermost_or_only_definition_is_taken(tmp_path, find):
    write(tmp_path, {"a/workflow.xml": WORKFLOW, "a/coordinator.xml": COORDINATOR})
    write(tmp_path, {"b/etl.xml": WORKFLOW, "b/pom.xml": "<project/>"})
    assert find("a") == ("coordinator", "a/coordinator.xml", "file:///TMP/a")
    assert find("b") == ("workflow", "b/etl.xml", "file:///TMP/b")


@pytest.mark.parametrize("path", ["hdfs://nn/apps/etl", "upload", "file://{}/upload/workflow.xml"])
def test_the_definition_may_lie_in_a_folder_below(tmp_path, find, path):
    job = f"oozie.wf.application.path={path.format(tmp_path)}"
    write(tmp_path, {"upload/workflow.xml": WORKFLOW, "job.properties": job})
    assert find(".")[1] == find("job.properties")[1] == "upload/workflow.xml"


def test_layers_of_properties(tmp_path):
    write(tmp_path, {"workflow.xml": WORKFLOW, "job.properties": "a=job\nb=job\nc=job\nuser.name=etl"})
    app = locate(str(tmp_path), {"a": "flag"}, Files({}), staging=tmp_path)
    assert app.properties == {
        "a": "flag",
        "b": "job",
        "c": "job",
        "user.name": "etl",
        "oozie.wf.application.path": f"file://{tmp_path}",
    }


@pytest.mark.parametrize(
    ("files", "target", "words"),
    [
        ({"nightly/workflow.xml": WORKFLOW}, "nigthly", "did you mean 'nightly'"),
        ({"notes.txt": ""}, ".", "there is no workflow.xml"),
        ({"a.xml": WORKFLOW, "b.xml": WORKFLOW}, ".", "name one of them: a.xml, b.xml"),
        ({"a.xml": "<workflow_app/>"}, "a.xml", "did you mean 'workflow-app'"),
        ({"workflow.xml": ""}, ".", "the file is empty"),
        ({"job.properties": "oozie.wf.application.path=nowhere://nn/app"}, "job.properties", "--mount"),
    ],
)
def test_refusals(tmp_path, find, files, target, words):
    write(tmp_path, files)
    with pytest.raises(InputError, match=words):
        find(target)


def test_a_remote_app_is_downloaded_whole(tmp_path, monkeypatch):
    remote = fsspec.filesystem("memory")
    remote.pipe({"/apps-test/etl/flow.xml": WORKFLOW.encode(), "/apps-test/etl/lib/a.sh": b"echo"})
    files = Files({"hdfs://nn": "memory://apps-test"})
    app = locate_uri("hdfs://nn/etl/flow.xml", {"a": "1"}, files, tmp_path, literal={"a"})
    assert (app.uri, app.definition, app.literal) == ("hdfs://nn/etl", "flow.xml", {"a"})
    assert app.folder.is_relative_to(tmp_path)
    assert (app.folder / "lib/a.sh").read_text() == "echo"

    with pytest.raises(InputError, match="there is no workflow at"):
        locate_uri("hdfs://nn/etl", {}, files, tmp_path)
    with pytest.raises(InputError, match="should be a coordinator"):
        locate_uri("hdfs://nn/etl/flow.xml", {}, files, tmp_path, kind="coordinator")
    monkeypatch.setattr("rayflow.oozie.apps.MAX_DOWNLOAD_FILES", 2)
    with pytest.raises(InputError, match="over the limit"):
        locate_uri("hdfs://nn/etl/flow.xml", {}, files, tmp_path)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${nameNode}/apps/etl", "hdfs://nn/apps/etl"),
        ("${nameNode}/apps/etl/", "hdfs://nn/apps/etl/"),
        ("${nameNode}/apps/etl/workflow.xml", "hdfs://nn/apps/etl/workflow.xml"),
        ("${nameNode}/apps/etl/other.xml", "hdfs://nn/apps/etl/other.xml"),
        ("/apps/etl/other.xml", "/apps/etl/other.xml"),
    ],
)
def test_the_application_path_stays_as_given(tmp_path, written, value):
    job = f"nameNode=hdfs://nn\noozie.wf.application.path={written}"
    write(tmp_path, {"workflow.xml": WORKFLOW, "other.xml": WORKFLOW, "job.properties": job})
    files = Files({"hdfs://nn/apps/etl": str(tmp_path)}, "hdfs://nn")
    apps = [locate(str(tmp_path / target), {}, files, staging=tmp_path) for target in (".", "job.properties")]
    apps.append(locate_uri(value, {}, files, tmp_path))
    assert [app.properties["oozie.wf.application.path"] for app in apps] == [value] * 3


def test_an_unset_variable_in_the_application_path_is_named(tmp_path, find):
    write(tmp_path, {"job.properties": "oozie.wf.application.path=${nameNode}/apps/etl"})
    with pytest.raises(InputError, match=r"^the variable 'nameNode' in the workflow's path is not set"):
        find("job.properties", mounts={"hdfs://": "lake"})
