"""A durable scheduler on Ray. Only the names exported here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayflow.api.handle import Run, RunFailed
    from rayflow.api.running import connect, get_run, run, runs, submit
    from rayflow.api.secrets import secret
    from rayflow.authoring.approvals import approval
    from rayflow.authoring.branching import switch
    from rayflow.authoring.calls import Output, output
    from rayflow.authoring.context import JobContext, TaskResult
    from rayflow.authoring.datasets import Dataset
    from rayflow.authoring.external_steps import external, job
    from rayflow.authoring.failure import Failure
    from rayflow.authoring.keys import key
    from rayflow.authoring.nominal import nominal_date, nominal_time
    from rayflow.authoring.parquet import parquet
    from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult
    from rayflow.authoring.reporting import check, progress, report
    from rayflow.authoring.results import Results
    from rayflow.authoring.retry_control import Fatal, Retry
    from rayflow.authoring.schedules import Cron, Every, FixedDelay, On, Once
    from rayflow.authoring.steps import Step, step
    from rayflow.authoring.workflows import Workflow, workflow
    from rayflow.model.errors import RayflowError
    from rayflow.model.pool import Pool

# Loaded on first use: every command and worker imports this package, and most need few of them.
_LAZY = {
    "JobContext": "authoring.context",
    "TaskResult": "authoring.context",
    "Failure": "authoring.failure",
    "MapJobProcessor": "authoring.processor",
    "Processor": "authoring.processor",
    "ProcessResult": "authoring.processor",
    "RayflowError": "model.errors",
    "Pool": "model.pool",
    "Run": "api.handle",
    "RunFailed": "api.handle",
    "connect": "api.running",
    "get_run": "api.running",
    "run": "api.running",
    "runs": "api.running",
    "submit": "api.running",
    "secret": "api.secrets",
    "approval": "authoring.approvals",
    "check": "authoring.reporting",
    "progress": "authoring.reporting",
    "report": "authoring.reporting",
    "switch": "authoring.branching",
    "Output": "authoring.calls",
    "output": "authoring.calls",
    "key": "authoring.keys",
    "nominal_date": "authoring.nominal",
    "nominal_time": "authoring.nominal",
    "external": "authoring.external_steps",
    "job": "authoring.external_steps",
    "Step": "authoring.steps",
    "step": "authoring.steps",
    "Workflow": "authoring.workflows",
    "workflow": "authoring.workflows",
    "Results": "authoring.results",
    "parquet": "authoring.parquet",
    "Fatal": "authoring.retry_control",
    "Retry": "authoring.retry_control",
    "Cron": "authoring.schedules",
    "Dataset": "authoring.datasets",
    "Every": "authoring.schedules",
    "FixedDelay": "authoring.schedules",
    "On": "authoring.schedules",
    "Once": "authoring.schedules",
}

__all__ = [
    "Cron",
    "Dataset",
    "Every",
    "Failure",
    "Fatal",
    "FixedDelay",
    "JobContext",
    "MapJobProcessor",
    "On",
    "Once",
    "Output",
    "Pool",
    "ProcessResult",
    "Processor",
    "RayflowError",
    "Results",
    "Retry",
    "Run",
    "RunFailed",
    "Step",
    "TaskResult",
    "Workflow",
    "approval",
    "check",
    "connect",
    "external",
    "get_run",
    "job",
    "key",
    "nominal_date",
    "nominal_time",
    "output",
    "parquet",
    "progress",
    "report",
    "run",
    "runs",
    "secret",
    "step",
    "submit",
    "switch",
    "workflow",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'rayflow' has no attribute '{name}'")
    # Kept, since a processor may ask for `rf.ProcessResult` once for each subtask.
    value = globals()[name] = getattr(import_module(f"rayflow.{_LAZY[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
