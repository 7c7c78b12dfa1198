"""The parameters of a rerun, and Oozie's two properties that say which nodes it skips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rayflow.model.errors import InputError
from rayflow.model.run import RunSpec
from rayflow.oozie import el
from rayflow.oozie.properties import naming_secrets

_FAILED = "oozie.wf.rerun.failnodes"
_SKIP = "oozie.wf.rerun.skip.nodes"


class RerunOptions(NamedTuple):
    failed: bool
    skip: list[str]
    params: dict[str, Any]
    """The parameters without the two rerun properties, which must not affect the next rerun."""


def read_rerun(failed: bool, skip: Sequence[str], params: Mapping[str, Any]) -> RerunOptions:
    """Combines the flags `failed` and `skip` with the two rerun properties in `params`."""
    others = dict(params)
    if _FAILED in others and _SKIP in others:
        raise InputError(f"a rerun takes {_FAILED} or {_SKIP}, not both [E0404]")
    only_failed = str(others.pop(_FAILED, "false")).strip().lower()
    if only_failed not in ("true", "false"):
        raise InputError(f"{_FAILED} is true or false, not {only_failed!r}")
    if failed and _FAILED in params and only_failed == "false":
        raise InputError(f"--failed contradicts {_FAILED}=false; give one of them")
    # Skipping only ":start:", or only ",", is how people ask Oozie to run everything again.
    listed = [name.strip() for name in str(others.pop(_SKIP, "")).split(",")]
    names = [name for name in listed if name not in ("", ":start:")]
    return RerunOptions(failed or only_failed == "true", [*skip, *names], others)


def as_typed(params: Mapping[str, Any]) -> dict[str, Any]:
    """Recognises `${secret('NAME')}` in the values that an admin gives a rerun."""
    return {
        name: el.reference_in(value) if isinstance(value, str) else value for name, value in params.items()
    }


def with_params(spec: RunSpec, params: Mapping[str, Any]) -> RunSpec:
    """The same spec with some parameters replaced. The new values are an admin's, so they are not tainted."""
    named = (
        *(name for name in spec.workflow.secret_properties if name not in params),
        *naming_secrets(params),
    )
    if triggered := spec.triggered:
        marked = {name: is_plain for name, is_plain in triggered.properties.items() if name not in params}
        triggered = replace(triggered, properties=marked)
    workflow = replace(spec.workflow, secret_properties=named)
    return replace(spec, workflow=workflow, params={**spec.params, **params}, triggered=triggered)
