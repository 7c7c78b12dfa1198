"""A durable scheduler on Ray. Only the names exported here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rayflow.authoring.context import JobContext, TaskResult
from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult
from rayflow.model.errors import RayflowError

if TYPE_CHECKING:
    from rayflow.api.handle import Run, RunFailed
    from rayflow.api.running import get_run, run, submit

# Loaded on first use: every worker imports this package, and most need none of them.
_LAZY = {
    "Run": "api.handle",
    "RunFailed": "api.handle",
    "get_run": "api.running",
    "run": "api.running",
    "submit": "api.running",
}

__all__ = [
    "JobContext",
    "MapJobProcessor",
    "ProcessResult",
    "Processor",
    "RayflowError",
    "Run",
    "RunFailed",
    "TaskResult",
    "get_run",
    "run",
    "submit",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'rayflow' has no attribute '{name}'")
    return getattr(import_module(f"rayflow.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
