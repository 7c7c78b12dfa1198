"""Turns a Python workflow or a processor into the graph of one run. This imports and runs users' code."""

import ast
import base64
import inspect
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import cloudpickle

from rayflow.actions.steps.trace_inputs import AppPlacer, params_as_json
from rayflow.authoring import references, unpickling
from rayflow.authoring.graph_builder import GraphBuilder
from rayflow.authoring.needed_files import Packed
from rayflow.authoring.processor import MapJobProcessor
from rayflow.authoring.processor_action import check_processor, lone_job, plain_options, plain_params
from rayflow.authoring.shadowed_modules import own_modules_first
from rayflow.authoring.workflows import Workflow, as_workflow
from rayflow.model.errors import InputError
from rayflow.model.options import check_effect, parse_job_options
from rayflow.model.package import TracedRun
from rayflow.model.run import Source
from rayflow.model.secret_detection import secrets_of
from rayflow.store import secret_scan
from rayflow.store.snapshots import Contents
from rayflow.submission import python_targets
from rayflow.submission.requests import RunRequest, nominal_time

_PICKLED_PARAMS = "pickled-params"
"""In a source's options: the parameters that JSON would not give back as they were."""
_MAX_PICKLED = 2**22


@dataclass(frozen=True, slots=True)
class TracedTarget:
    graph: TracedRun
    contents: Contents
    """The files that the run needs, by their paths below `root`."""
    root: Path
    nominal_time: datetime


def trace(
    request: RunRequest, without: Collection[Path] = (), *, tz: str | None = None, folder: Path | None = None
) -> TracedTarget:
    """`tz` is the zone of a deployment's schedule. For `without` and `folder`, see `python_targets.load`."""
    thing, packed = python_targets.load(request.target, without, folder)
    if workflow := as_workflow(thing):
        return _trace_workflow(workflow, packed, request, without, tz)
    if inspect.isfunction(thing):
        raise InputError(f"{thing.__name__} is a plain function; put @rf.workflow or @rf.step above it")
    options = plain_options(request.options)
    check_job_options(thing, options)
    params = plain_params(request.params)
    source = Source(packed.target, params, options) if packed.target else None
    graph = TracedRun(lone_job(thing.__name__, packed.reference, options), params, source)
    return TracedTarget(graph, packed.contents, packed.root, nominal_time(request.nominal_time))


def check_job_options(processor: Any, options: Mapping[str, Any]) -> None:
    mode = check_processor(processor, parse_job_options(options))
    check_effect(options, mode, can_map=issubclass(processor, MapJobProcessor))


def refuse_job_options(options: Mapping[str, Any]) -> None:
    for name in (name for name, value in options.items() if value is not None and name != _PICKLED_PARAMS):
        raise InputError(f"the option {name} is for a processor; a workflow sets it in @rf.step(...)")


def _trace_workflow(
    workflow: Workflow[..., Any],
    packed: Packed,
    request: RunRequest,
    without: Collection[Path],
    tz: str | None,
) -> TracedTarget:
    at, options = nominal_time(request.nominal_time, workflow._zone(tz)), request.options
    refuse_job_options(options)
    pickled = options.get(_PICKLED_PARAMS)
    earlier = unpickling.loads(base64.b64decode(pickled)) if pickled else {}
    given = workflow._bind({**earlier, **request.params})
    place = references.split(packed.reference)[0]
    is_pickled = place.endswith(references.PICKLED)
    placer = AppPlacer(packed.root, [Path.cwd()], without)
    builder = GraphBuilder(
        packed.root, "" if is_pickled else packed.reference, placer, module=workflow.__module__ or "", tz=tz
    )
    # These come first, since the body may change what it is given.
    params, outputs = in_effect(workflow, given, at, tz), workflow._outputs(at, tz, given)
    source = _source(workflow, packed.target or _target_in_main(workflow), given)
    with own_modules_first(packed.root, python_targets.source_files(packed)):
        graph = replace(builder.build(workflow, (), given, at), outputs=outputs)
    # The graph holds its own pickle of each call, so the workflow's pickle is not needed.
    code = {name: file for name, file in packed.contents.items() if not (is_pickled and name == place)}
    mark = {secret_scan.MARK: b""} if builder.files and secrets_of(params) else {}
    contents = {**code, **placer.files, **builder.files, **mark}
    return TracedTarget(TracedRun(graph, params, source), contents, packed.root, at)


def in_effect(
    workflow: Workflow[..., Any], given: Mapping[str, Any], nominal_time: datetime, tz: str | None = None
) -> dict[str, Any]:
    """All parameters of a run, defaults included, as they are shown to people."""
    return params_as_json({**workflow._defaults(nominal_time, tz), **given})


def _source(workflow: Workflow[..., Any], target: str | None, given: Mapping[str, Any]) -> Source | None:
    if target is None:
        return None
    plain = {
        name: text for name, text in params_as_json(given).items() if _reads_back(workflow, given, name, text)
    }
    if not (rest := {name: value for name, value in given.items() if name not in plain}):
        return Source(target, plain)
    try:
        pickled = cloudpickle.dumps(rest)
    except Exception:  # Only the body used the value. A rerun then keeps this graph.
        return None
    options = {_PICKLED_PARAMS: base64.b64encode(pickled).decode()}
    return Source(target, plain, options) if len(pickled) <= _MAX_PICKLED else None


def _reads_back(workflow: Workflow[..., Any], given: Mapping[str, Any], name: str, text: Any) -> bool:
    try:
        back = workflow._bind({**given, name: text})[name]
    except InputError:
        return False
    return type(back) is type(given[name]) and (back == given[name]) is True


def _target_in_main(workflow: Workflow[..., Any]) -> str | None:
    """A rerun may import a script only if it has a `__main__` guard, or the import would start a run."""
    main, name = sys.modules["__main__"], workflow.__qualname__
    if workflow.__module__ != "__main__" or getattr(main, name, None) is not workflow:
        return None
    path = Path(getattr(main, "__file__", None) or "").absolute()
    if path.suffix == ".py" and path.is_file():
        tests = (node.test for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.If))
        if any("__name__ == '__main__'" in ast.unparse(test) for test in tests):
            return f"{path}:{name}"
    return f"__main__:{name}"
