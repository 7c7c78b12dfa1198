"""Joining a cluster that somebody else started.

Left to itself, Ray retries a wrong address for minutes, and then gives a traceback that names no remedy.
So each way to fail is looked for first, and a test pins each.
"""

import logging
import os
import platform
import socket
from contextlib import suppress
from typing import Any

import psutil

from rayflow.cluster import own_package, ray_internals
from rayflow.model.errors import RayflowError

_CONNECT_SECONDS = 5


def prepare_environment() -> None:
    """Must run before Ray is imported."""
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(_CONNECT_SECONDS))


def join(address: str) -> None:
    import ray

    try:
        found = _find(address)
        if not any(each.info["name"] == "raylet" for each in psutil.process_iter(["name"])):
            raise RayflowError(
                f"{socket.gethostname()} is not one of its nodes. Run this on a node, or give the address "
                f"of Ray's Jobs API: --ray-address http://{address.rpartition(':')[0]}:8265"
            )
        if found != "auto":
            _check_versions(found)
        ray.init(address=found, log_to_driver=False, logging_level=logging.ERROR)
    except (RayflowError, OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise RayflowError(f"cannot join the Ray cluster at {address}: {error}") from None


def wait_for_node_exit() -> None:
    """Blocks until the local node is gone. Ray does not tell a driver, whose calls just time out."""
    with socket.socket(socket.AF_UNIX) as line, suppress(ConnectionError):
        line.connect(ray_internals.raylet_socket())
        line.recv(1)


def _find(address: str) -> str:
    if address == "auto":
        os.environ.pop("RAY_ADDRESS", None)  # It would stand for "auto", and the flag beats it.
        try:
            address = ray_internals.local_address()
        except ConnectionError:
            raise RayflowError(
                "no Ray is running on this host. Start one with `ray start --head`, "
                "or leave the address out to use a private one"
            ) from None
    host, _, port = address.rpartition(":")
    try:
        if host:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise RayflowError(
            f"{error.strerror or error}. Check that its head is up (`ray status`), and its address"
        ) from None
    return address


def _check_versions(address: str) -> None:
    import ray

    try:
        theirs = ray_internals.other_versions(address)
    except ray.exceptions.RpcError:
        raise RayflowError(
            "what listens there is not Ray's head, whose port is 6379 by default. "
            f"If it is the Jobs API, write http://{address}"
        ) from None
    if theirs:
        raise RayflowError(
            f"it runs Ray {theirs[0]} on Python {theirs[1]}, and this is "
            f"Ray {ray.__version__} on Python {platform.python_version()}. "
            "Install rayflow in the environment that `ray start` ran in"
        )


def runtime_env() -> dict[str, Any]:
    """Ships this rayflow to a runner and its tasks. Ray keeps the package while a detached actor uses it."""
    import ray

    package = own_package.own_code()
    ray_internals.upload_package(package.uri, package.data)
    # An actor's list replaces its job's.
    inherited = ray.get_runtime_context().runtime_env.get("py_modules", [])
    return {"py_modules": [package.uri, *(uri for uri in inherited if uri != package.uri)]}


def runner_env(lease: float) -> dict[str, Any]:
    """The runtime environment of a runner, which its tasks inherit.

    Ray learns of a task's end only through the connection to its worker, even once it has given that node up,
    and by default it tries a quiet connection every five minutes. With these, one that a partition has broken
    fails within about a lease, and one to a frozen worker after gRPC's own minute. The pings are answered
    outside Python, so a task that holds the GIL is not taken for dead.
    """
    pings = {"RAY_grpc_client_keepalive_time_ms": lease / 3, "RAY_grpc_client_keepalive_timeout_ms": lease}
    return {
        **runtime_env(),
        "env_vars": {name: str(round(seconds * 1000)) for name, seconds in pings.items()},
    }
