"""Code on its way in, from any entrance: what was sent, and what was found in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rayflow.model.graph import WorkflowGraph
from rayflow.model.parameter import Parameter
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
    """Where the snapshot's root was. If it is set, no job.properties is read."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    workdir: str | None = None
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    graph: str | None = None
    """Another snapshot, whose `GRAPH_FILE` is a `TracedRun`. If it is set, no user code is imported."""
    fallback_mounts: Mapping[str, str] = field(default_factory=dict)
    """Mounts from the uploader's settings. They may name a laptop's folders, so they rank lowest."""
    properties: Mapping[str, str] = field(default_factory=dict)
    """The values from an Oozie app's properties file. Inspecting the app moves them into `params`."""
    priority: int | None = None
    no_cache: bool = False


@dataclass(frozen=True, slots=True)
class DeployOptions:
    """The options that a version was deployed with."""

    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    mounts: Mapping[str, str] = field(default_factory=dict)
    fallback_mounts: Mapping[str, str] = field(default_factory=dict)
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    timing: Mapping[str, Any] = field(default_factory=dict)
    declares: tuple[str, ...] = ()
    priority: int | None = None


@dataclass(frozen=True, slots=True)
class TracedRun:
    """The graph of one run of a Python target, as traced in the submitter's process."""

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
    """The parameters that the app declares. A trigger-only token may set no others."""
    schedule: Schedule | None = None
    """None for a coordinator or a bundle too, which have their own."""
    declared: tuple[Parameter, ...] = ()
    """What the code says of its parameters. Empty for a version that an earlier release deployed."""

    @property
    def has_slots(self) -> bool:
        """Whether it is a coordinator or a bundle, which start workflows and are never run themselves."""
        return self.kind in ("coordinator", "bundle")

    @property
    def clock(self) -> str:
        """The zone of a nominal time that is given without an offset."""
        return self.schedule.clock if self.schedule else "UTC"
