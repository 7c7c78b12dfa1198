"""Code that was uploaded to a gateway: what was sent, and what was found in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rayflow.model.graph import Workflow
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
    """Where the snapshot's root stood. With it, `params` has all that the app's job.properties would give."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    workdir: str | None = None
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    graph: str | None = None
    """Another snapshot, whose `GRAPH_FILE` is a `Traced`. With it, nothing needs to be imported."""


@dataclass(frozen=True, slots=True)
class Traced:
    """One run of a Python target, as its submitter's own process worked it out."""

    workflow: Workflow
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
