"""What is known of a Python target before it has any parameter values."""

import inspect
from dataclasses import dataclass
from typing import Any

from rayflow.authoring.schedules import schedule_from_flags
from rayflow.authoring.workflows import as_workflow
from rayflow.model.schedule import Schedule
from rayflow.model.secret_detection import is_secret
from rayflow.model.secret_masking import HIDDEN


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str | None
    required: bool
    default: str | None
    """As it is written in Python."""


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
    declared = workflow._signature.parameters.values()
    named = (each for each in declared if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    return Manifest(workflow._name, tuple(map(_parameter, named)), schedule, traced=True)


def _parameter(each: inspect.Parameter) -> Parameter:
    hint, required = each.annotation, each.default is each.empty
    kind = None if hint is each.empty else hint if isinstance(hint, str) else inspect.formatannotation(hint)
    default = HIDDEN if is_secret(each.name) else f"{each.default!r:.200}"
    return Parameter(each.name, kind, required, None if required else default)
