"""What is known of a Python target before it has any parameter values."""

from dataclasses import dataclass
from typing import Any

from rayflow.authoring.parameters import parameters_of
from rayflow.authoring.schedule_flags import schedule_from_flags
from rayflow.authoring.workflows import as_workflow
from rayflow.model.parameter import Parameter
from rayflow.model.schedule import Schedule


@dataclass(frozen=True, slots=True)
class Manifest:
    name: str
    parameters: tuple[Parameter, ...] = ()
    schedule: Schedule | None = None
    traced: bool = False
    """Whether it is a workflow, whose graph is worked out for each run. A processor takes any parameters."""


def describe(thing: Any, **flags: Any) -> Manifest:
    """With the flags of a deployment's schedule."""
    if (workflow := as_workflow(thing)) is None:
        return Manifest(thing.__name__, schedule=schedule_from_flags(**flags))
    schedule = schedule_from_flags(workflow._timing, workflow._wait_for, **flags)
    parameters = parameters_of(workflow.function, workflow._signature)
    return Manifest(workflow._name, parameters, schedule, traced=True)
