"""Every use of Ray's internals, so that a new version of Ray has one file to check.

One that only saves time or improves a message is skipped where it is absent. The others raise.
Importing this does not import Ray.
"""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from rayflow.model.errors import RayflowError

SETUP_WORKER_MODULE = "ray._private.workers.setup_worker"
SETUP_HOOK_VARIABLE = "__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR"
"""Names a function that a worker calls as it starts. Ray's own option for that is only for a whole job."""
FIRST_TASK_IMPORTS = ("ray._common.pydantic_compat", "starlette.datastructures")

_ABSENT = (ImportError, AttributeError)


def _module(name: str) -> Any:
    return import_module(f"ray.{name}")


def _worker() -> Any:
    return _module("_private.worker").global_worker


@contextmanager
def _needed_to(purpose: str) -> Iterator[None]:
    try:
        yield
    except _ABSENT as error:
        version = import_module("ray").__version__
        raise RayflowError(
            f"this rayflow cannot {purpose} on Ray {version} ({error}); upgrade rayflow, or use an older Ray"
        ) from error


def _replace(owner: Any, name: str, value: Any) -> None:
    getattr(owner, name)  # Setting a name that Ray no longer has would do nothing.
    setattr(owner, name, value)


# A private Ray


def use_loopback() -> None:
    """Must run before Ray is imported. `_node_ip_address` would be rewritten to the outside address."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


def check_loopback() -> None:
    """Raises, before anything listens, unless `use_loopback` has had its effect."""
    with _needed_to("keep a private cluster on loopback"):
        if (address := _module("util").get_node_ip_address()) not in ("127.0.0.1", "::1"):
            raise AttributeError(f"it would listen on {address}")


def silence_helpers() -> None:
    """Keeps Ray from starting its dashboard, which asks the cloud metadata addresses in any case."""
    with _needed_to("keep a private cluster from calling out"):
        _replace(node := _module("_private.node").Node, "start_api_server", lambda *_, **__: None)
    for method in ("start_monitor", "start_log_monitor"):  # They have nothing to do here.
        with suppress(*_ABSENT):
            _replace(node, method, lambda *_, **__: None)
    # Where `ray[default]` is installed, the node's agent would load it all and serve HTTP, for nobody.
    with suppress(*_ABSENT):
        _replace(
            _module("_private.utils"), "get_dashboard_dependency_error", lambda: ImportError("not wanted")
        )


def use_own_worker_script() -> None:
    with suppress(*_ABSENT):
        script = str(Path(__file__).with_name("start_worker.py"))
        _replace(_module("_private.ray_constants"), "SETUP_WORKER_FILENAME", script)


# The cluster that this process has joined


def was_started_here() -> bool:
    """Whether the cluster ends with this process."""
    with _needed_to("tell who started the cluster"):
        return bool((node := _worker().node) and node.is_head())


def temp_folder() -> Path:
    with _needed_to("find its node's folder"):
        context = import_module("ray").get_runtime_context()
        is_public = hasattr(context, "get_temp_dir")
        return Path(context.get_temp_dir() if is_public else _worker().node.get_temp_dir_path())


def raylet_socket() -> str:
    with _needed_to("watch its node"):
        return str(_worker().node.raylet_socket_name)


def lost_nodes() -> dict[str, float]:
    """When Ray gave up each node that had stopped answering. Those that were shut down are not among them."""
    with _needed_to("tell when a node was lost"):
        reasons = _module("core.generated.common_pb2").NodeDeathInfo
        return {
            node.node_id.hex(): node.end_time_ms / 1000
            for node in _worker().gcs_client.get_all_node_info().values()
            if node.end_time_ms
            and node.death_info.reason in (reasons.UNSPECIFIED, reasons.UNEXPECTED_TERMINATION)
        }


def error_output_of(pid: int) -> str:
    """What a worker of this node has written to its standard error."""
    with suppress(*_ABSENT, OSError):
        for path in Path(_worker().node.get_logs_dir_path()).glob(f"worker-*-{pid}.err"):
            return path.read_text(errors="replace")
    return ""


def implicit_resource(name: str) -> str:
    """The full name of a resource that every node has one of, without declaring it."""
    with _needed_to("limit the tasks on a node"):
        return f"{_module('_raylet').IMPLICIT_RESOURCE_PREFIX}{name}"


def upload_package(uri: str, data: bytes) -> None:
    with _needed_to("send its code to a cluster"):
        packaging = _module("_private.runtime_env.packaging")
        packaging.pin_runtime_env_uri(uri)
        if not packaging.package_exists(uri):
            packaging.upload_package_to_gcs(uri, data)


# Before joining one


def local_address() -> str:
    """The address that `auto` stands for. Raises `ConnectionError` if no Ray is running here."""
    with suppress(*_ABSENT):
        return str(_module("_private.services").canonicalize_bootstrap_address("auto"))
    return "auto"


def other_versions(address: str) -> tuple[str, str] | None:
    """The cluster's versions of Ray and Python, if this process cannot join it for them."""
    with suppress(*_ABSENT):
        client = _module("_raylet").GcsClient(address=address)
        theirs = _module("_common.usage.usage_lib").get_cluster_metadata(client)
        try:
            _module("_private.utils").check_version_info(theirs, address)
        except RuntimeError:
            return theirs["ray_version"], theirs["python_version"]
    return None


# In a worker that runs users' code


def run_setup_hook(key: str) -> None:
    """Runs the job's own `worker_process_setup_hook`, whose place `SETUP_HOOK_VARIABLE` has taken."""
    with _needed_to("run the job's setup hook"):
        if problem := _module("_private.runtime_env.setup_hook").load_and_execute_setup_hook(key):
            raise RayflowError(problem)


def before_each_load(notice: Callable[[str], None]) -> None:
    """From now on, passes on the module of each task or actor, before this worker loads its code."""

    def noticing(load: Callable[..., Any]) -> Callable[..., Any]:
        def notice_and_load(job_id: Any, descriptor: Any, *args: Any, **options: Any) -> Any:
            notice(descriptor.module_name)
            return load(job_id, descriptor, *args, **options)

        return notice_and_load

    with _needed_to("give a step's Ray tasks the app's code"):
        manager = _worker().function_actor_manager
        manager.get_execution_info = noticing(manager.get_execution_info)
        manager.load_actor_class = noticing(manager.load_actor_class)


def silence_progress_bars() -> None:
    """On a worker they print lines of JSON, for a driver to draw."""
    os.environ.setdefault("RAY_DATA_DISABLE_PROGRESS_BARS", "1")
    with suppress(*_ABSENT):
        _replace(_module("experimental.tqdm_ray").tqdm, "_dump_state", lambda *_, **__: None)


def watch_submissions(on_task: Callable[[Any], None], on_actor: Callable[[Any], None]) -> None:
    """From now on, passes on each new task's refs, and the id of each new actor that is not detached."""

    def watched(kind: Any, notice: Callable[[Any, dict[str, Any]], None]) -> None:
        submit = kind._remote

        @functools.wraps(submit)
        def submit_and_notice(*args: Any, **options: Any) -> Any:
            notice(made := submit(*args, **options), options)
            return made

        kind._remote = submit_and_notice

    def notice_actor(actor: Any, options: dict[str, Any]) -> None:
        if options.get("lifetime") != "detached" and not options.get("get_if_exists"):
            on_actor(actor._actor_id)  # The handle would keep an actor alive that its user has dropped.

    with _needed_to("end the Ray tasks that a step starts"):
        watched(_module("remote_function").RemoteFunction, lambda refs, _: on_task(refs))
        watched(_module("actor").ActorClass, notice_actor)


def kill_actor(actor_id: Any) -> None:
    with _needed_to("end the actors that a step starts"), suppress(ValueError):  # It is gone already.
        _worker().core_worker.kill_actor(actor_id, True)
