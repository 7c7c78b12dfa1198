"""The EL functions of a workflow that need no run, and the signatures of those that do."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from rayflow.files.app_files import AppFiles
from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.model.run import RunSpec
from rayflow.oozie import el
from rayflow.oozie.apps import PATH_PROPERTIES
from rayflow.oozie.el import ELError, Function, Functions, Value
from rayflow.oozie.properties import (
    read_properties,
    resolve_as_hadoop,
    with_references,
)

NODE_FUNCTIONS = (
    "wf:transition",
    "wf:errorCode",
    "wf:errorMessage",
    "wf:actionData",
    "wf:actionExternalId",
    "wf:actionExternalStatus",
    "wf:actionTrackerUri",
    "hadoop:counters",
)
"""The functions that take the name of a node."""
RUN_FUNCTIONS: Mapping[str, tuple[type, ...]] = {
    **dict.fromkeys(("wf:id", "wf:name", "wf:appPath", "wf:run", "wf:lastErrorNode"), ()),
    **dict.fromkeys(("wf:callback", "hcat:exists", *NODE_FUNCTIONS), (str,)),
}
_HADOOP_BLOCK_SIZE = 128 * 2**20


def properties_of(spec: RunSpec) -> Mapping[str, str]:
    """The run's properties as expressions read them, with secret references restored."""
    return with_references(spec.params, spec.workflow.secret_properties)


def app_path(spec: RunSpec) -> str:
    """The application path as it was given: a folder, or the definition's file."""
    return str(spec.params.get(PATH_PROPERTIES["workflow"]) or spec.code.app_uri)


def evaluate_template(template: str, properties: Mapping[str, str], files: Files) -> str:
    """Evaluates a template outside any run. The values of properties are never evaluated themselves."""
    with_name_node = files.with_default(properties.get("nameNode", "").strip())
    return el.render(template, properties, functions_without_run(properties, with_name_node))


def property_functions(properties: Mapping[str, str]) -> Functions:
    """The functions that can be evaluated when a run is submitted."""
    return {
        **el.BASIC,
        "wf:conf": Function(properties.get, (str,)),
        "wf:user": Function(lambda: properties.get("user.name")),
        "wf:group": Function(lambda: properties.get("oozie.job.acl") or properties.get("group.name")),
        "hadoop:conf": Function(hadoop_conf, (str, str)),
    }


def functions_without_run(
    properties: Mapping[str, str], files: Files, app: AppFiles | None = None
) -> Functions:
    """Every function of a workflow. Those that need a run raise `ELError`."""

    def no_run(*_: Value) -> Value:
        raise ELError("this function has a value only inside a run")

    return {
        **property_functions(properties),
        **_file_functions(files, app),
        **{name: Function(no_run, takes) for name, takes in RUN_FUNCTIONS.items()},
    }


def hadoop_conf(_cluster: str, name: str) -> str:
    """A property of the one cluster that this host is set up for."""
    home = os.environ.get("HADOOP_HOME")
    folder = os.environ.get("HADOOP_CONF_DIR") or (f"{home}/etc/hadoop" if home else "/etc/hadoop/conf")
    if not (sites := sorted(Path(folder).glob("*-site.xml"))):
        raise ELError(
            f"there is no Hadoop configuration in {folder} to read {name} from; set HADOOP_CONF_DIR"
        )
    properties = {key: value for site in sites for key, value in read_properties(site).items()}
    return resolve_as_hadoop(properties).get(name, "")


def _file_functions(default: Files, app: AppFiles | None) -> Functions:
    def dir_size(files: Files, path: str) -> int:
        return sum(entry.size for entry in files.listdir(path)) if files.is_dir(path) else -1

    def block_size(files: Files, path: str) -> int:
        if not (entry := files.stat(path)):
            return -1
        return 0 if entry.is_dir else files.block_size(path) or _HADOOP_BLOCK_SIZE

    def on_path(
        ask: Callable[[Files, str], Value], finds: Callable[[Files, str], object] = Files.exists
    ) -> Function:
        def call(path: str) -> Value:
            try:
                uri = default.resolve(path.strip())
                return ask(app.files_for(uri, finds) if app else default, uri)
            except FilesError as error:
                raise ELError(str(error)) from None

        return Function(call, (str,))

    return {
        "fs:exists": on_path(lambda files, path: bool(files.glob(path)), Files.glob),
        "fs:isDir": on_path(Files.is_dir),
        "fs:fileSize": on_path(lambda files, path: entry.size if (entry := files.stat(path)) else -1),
        "fs:dirSize": on_path(dir_size),
        "fs:blockSize": on_path(block_size),
    }
