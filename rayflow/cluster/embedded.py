"""A private Ray: it listens only on loopback, prints nothing, and contacts nothing outside."""

import logging
import os
import secrets
from pathlib import Path

from rayflow.cluster import ray_internals


def prepare_environment() -> None:
    """Must run before Ray is imported."""
    ray_internals.use_loopback()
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
        # The node's agent would measure every worker each five seconds, for a dashboard that is not there.
        "REPORTER_UPDATE_INTERVAL_MS": "86400000",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def start(folder: Path, cpus: int | None) -> None:
    import ray

    ray_internals.check_loopback()
    ray_internals.silence_helpers()
    ray_internals.use_own_worker_script()
    ray.init(
        address="local",
        num_cpus=cpus,
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=str(folder),
    )
