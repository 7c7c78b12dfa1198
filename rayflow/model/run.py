"""A run as it was submitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rayflow.model.graph import WorkflowGraph

MAX_PRIORITY = 1000
SHARED_VARIABLE = "RAYFLOW_SHARED"
"""Marks a process that serves many attempts, and so is not ended with the one that started it."""
MARK_VARIABLE = "RAYFLOW_ATTEMPT"
"""Set in every process of an attempt, so that leftover processes can be found."""
WORKER_SET_VARIABLE = "RAYFLOW_WORKERS"
"""In the environment of every worker that runs users' Python. See `cluster/worker_sets.py`."""


@dataclass(frozen=True, slots=True)
class Code:
    """The files that a run is pinned to."""

    snapshot: str
    """The content hash of an archive in storage."""
    uri: str
    """Where the archive's root stood when it was taken. Code under this URI is read from the archive."""
    folder: str = ""
    """The app's folder inside the archive: a sub-workflow can share its parent's."""
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    """Ray's runtime environment, for the code's dependencies."""

    @property
    def app_uri(self) -> str:
        return f"{self.uri}/{self.folder}" if self.folder else self.uri


@dataclass(frozen=True, slots=True)
class Source:
    """How a run was asked for, so that a rerun can read its code again."""

    target: str
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    app: str | None = None
    """The deployed app, if this is a run of one. `params` are then only those of the trigger."""
    version: int | None = None
    restricted: tuple[str, ...] = ()
    """Which of `params` came from a trigger-only token."""


@dataclass(frozen=True, slots=True)
class Triggered:
    """The values that a run got from a trigger-only token, which may not choose what runs."""

    properties: Mapping[str, bool] = field(default_factory=dict)
    """An Oozie app's properties that hold such values. True if every such value is a plain word."""
    texts: tuple[str, ...] = ()
    """For a Python workflow, the values themselves."""
    earlier: Mapping[str, bool] = field(default_factory=dict)
    """The `properties` of earlier runs whose outputs this rerun has kept."""

    @property
    def ever(self) -> dict[str, bool]:
        now = {name: is_plain and self.earlier.get(name, True) for name, is_plain in self.properties.items()}
        return {**self.earlier, **now}

    def after(self, before: "Triggered") -> "Triggered":
        return Triggered(self.properties, tuple(dict.fromkeys(self.texts + before.texts)), before.ever)


@dataclass(frozen=True, slots=True)
class RunSpec:
    """Everything that a run needs. Recovery reads this, never the user's files."""

    workflow: WorkflowGraph
    params: Mapping[str, Any]
    """JSON values; for an Oozie app, its resolved properties, all text."""
    code: Code
    nominal_time: datetime
    data_time: datetime
    mounts: Mapping[str, str] = field(default_factory=dict)
    source: Source | None = None
    workdir: str | None = None
    """Where it was submitted from. Python code runs there, on the nodes that have that folder."""
    depth: int = 0
    """How deeply it is nested as a sub-workflow. Zero for a top-level run."""
    zone: str | None = None
    """The time zone of its schedule. A traced workflow's actions each name their own."""
    same_code: bool = False
    """Whether this is a rerun with `--same-code`, in which a Python sub-workflow keeps its graph too."""
    triggered: Triggered | None = None
    priority: int = 0
    """Higher goes first."""
    is_backfill: bool = False
    no_cache: bool = False
    """Whether steps run even if they have a cached value. What they give then takes its place."""

    @property
    def rank(self) -> int:
        """Lower goes first, in the queue, in a pool and on the cluster. A backfill comes after all else."""
        return -self.priority + self.is_backfill * 4 * MAX_PRIORITY

    @property
    def name(self) -> str:
        """The name in lists and alerts. The same code can be deployed under several names."""
        return (self.source and self.source.app) or self.workflow.name


@dataclass(frozen=True, slots=True)
class Attempt:
    """What the runner says when it lets an attempt begin."""

    run_id: str
    run_number: int
    node: str
    number: int
    recovering: bool
    last_error_node: str | None
