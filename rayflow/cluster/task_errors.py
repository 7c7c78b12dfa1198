"""Ray's errors for a task that returned nothing, in words for users."""

import re

import ray

from rayflow.model.errors import describe_missing_package
from rayflow.model.fanout import Pin


def describe(error: ray.exceptions.RayError, at: Pin | None) -> str:
    """Why the task ended, as a clause about it. `at` is where it began, if it did."""
    where = f" on {at.host}" if at else ""
    match error:
        case ray.exceptions.OutOfMemoryError():
            return f"Ray ended its worker{where} because the node ran out of memory"
        case ray.exceptions.NodeDiedError():
            return f"its node died{where}"
        case ray.exceptions.WorkerCrashedError():
            return f"its worker died{where}"
        case ray.exceptions.TaskCancelledError():  # It can also be a `RayTaskError`, without its fields.
            return "it was cancelled"
        case ray.exceptions.RayTaskError():
            if not at and (address := re.search(r"\bip=([\w.:]+)", str(error))):  # Only its text says so.
                where = f" on {address[1]}"
            met = f"its worker{where} met {type(error.cause).__name__}: {error.cause}"
            return describe_missing_package(str(error), f"its worker{where}") or met
    return f"{type(error).__name__}: {str(error).strip()[-600:]}"
