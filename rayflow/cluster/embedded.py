"""A private Ray: it listens only on loopback, prints nothing, and contacts nothing outside.

Its use of Ray's internals is in this file and `setup_worker.py`, and tests pin the effect.
"""

import logging
import os
import secrets
from pathlib import Path


def prepare_environment() -> None:
    """Must run before Ray is imported."""
    # Ray's only switch for binding to loopback. `_node_ip_address` is rewritten to the outside address.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Other users of this machine can reach loopback too. Its own token is written to no file.
    os.environ["RAY_AUTH_MODE"] = "token"
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    os.environ.pop("RAY_ADDRESS", None)
    defaults = {
        "RAY_process_group_cleanup_enabled": "1",
        # Ray ends the idle workers beyond one per CPU after a second, and a stream of light actions would
        # pay for new processes again and again.
        "RAY_idle_worker_killing_time_threshold_ms": "10000",
        # Ray lowers a worker's priority once it has started. In a burst, the workers that are still starting
        # then starve those that have work, and that backlog makes Ray start more.
        "RAY_worker_niceness": str(os.nice(0)),
        "RAY_task_events_report_interval_ms": "0",
        "RAY_enable_metrics_collection": "0",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def silence_helpers() -> None:
    """Keeps Ray from starting its dashboard, which queries the cloud metadata addresses whatever its settings
    say, and its autoscaler and log monitor, which have nothing to do here."""
    from ray._private import utils
    from ray._private.node import Node

    for method in ("start_api_server", "start_monitor", "start_log_monitor"):
        setattr(Node, method, lambda *_, **__: None)
    # Where `ray[default]` is installed, the node's agent would load it all and serve HTTP, for nobody.
    utils.get_dashboard_dependency_error = lambda: ImportError("not wanted")


def use_own_worker_script() -> None:
    from ray._private import ray_constants

    ray_constants.SETUP_WORKER_FILENAME = str(Path(__file__).with_name("setup_worker.py"))


def start(folder: Path, cpus: int | None) -> None:
    import ray

    silence_helpers()
    use_own_worker_script()
    ray.init(
        address="local",
        num_cpus=cpus,
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=str(folder),
    )


def was_started_here() -> bool:
    """Whether the cluster that this process is connected to ends with it."""
    from ray._private.worker import global_worker

    return bool(global_worker.node and global_worker.node.is_head())
