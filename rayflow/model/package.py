"""Code on its way in, from any entrance: what was sent, and what was found in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rayflow.model.graph import WorkflowGraph
from rayflow.model.run import Source
from rayflow.model.schedule import Schedule

Kind = Literal["workflow", "coordinator", "bundle", "processor", "python"]
GRAPH_FILE = "graph.json"


@dataclass(frozen=True, slots=True)
class Package:
    """A snapshot, and how to run it."""

    snapshot: str
    target: str = "."
    """A TARGET inside the snapshot."""
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    uri: str | None = None
    """Where the snapshot's root stood. With it, no job.properties is read."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    workdir: str | None = None
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    graph: str | None = None
    """Another snapshot, whose `GRAPH_FILE` is a `TracedRun`. With it, nothing needs to be imported."""
    fallback_mounts: Mapping[str, str] = field(default_factory=dict)
    """From the uploader's settings. They may name folders that only a laptop has, so they give way."""
    properties: Mapping[str, str] = field(default_factory=dict)
    """What an Oozie app's properties file gives. Once it is inspected, these are among the `params`."""


@dataclass(frozen=True, slots=True)
class DeployOptions:
    """What a version was deployed with, beside its files."""

    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    mounts: Mapping[str, str] = field(default_factory=dict)
    fallback_mounts: Mapping[str, str] = field(default_factory=dict)
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    timing: Mapping[str, Any] = field(default_factory=dict)
    declares: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TracedRun:
    """One run of a Python target, as its submitter's own process worked it out."""

    workflow: WorkflowGraph
    params: Mapping[str, Any]
    source: Source | None


@dataclass(frozen=True, slots=True)
class Manifest:
    kind: Kind
    name: str
    entry: str
    """The definition's file name, or the reference to the Python object, in `folder`."""
    folder: str = ""
    parameters: tuple[str, ...] = ()
    """Those that it declares: all that a trigger-only token may set."""
    schedule: Schedule | None = None
    """None for a coordinator or a bundle too, which have their own."""

    @property
    def has_slots(self) -> bool:
        """Whether it is a coordinator or a bundle, which start workflows and are never run themselves."""
        return self.kind in ("coordinator", "bundle")

    @property
    def clock(self) -> str:
        """The zone of a nominal time that is given without an offset."""
        return self.schedule.clock if self.schedule else "UTC"
