"""A processor as an action of the model."""

import inspect
import json
from collections.abc import Mapping, Sequence, Sized
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from typing import Any

from rayflow.authoring.processor import MapJobProcessor, Processor
from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.model.graph import Action, End, WorkflowGraph
from rayflow.model.options import JOB_OPTIONS, JobOptions, Mode, parse_job_options, parse_policy
from rayflow.model.pool import Pool


def check_processor(thing: Any, options: JobOptions) -> Mode:
    """Returns the mode that it will run in."""
    if not (isinstance(thing, type) and issubclass(thing, Processor)):
        name = getattr(thing, "__name__", f"{thing!r:.60}")
        raise InputError(f"{name} is not a class derived from rayflow.Processor or rayflow.MapJobProcessor")
    for hook, wanted in {"on_open": ["ctx"], "on_close": ["ctx"], "process_batch": ["ctx", "tasks"]}.items():
        try:
            inspect.signature(getattr(thing, hook)).bind("self", *wanted)
        except TypeError:
            called = f"{thing.__name__}.{hook}(self, {', '.join(wanted)})"
            raise InputError(f"rayflow calls {called}; if that method is no hook, rename it") from None
    has_batches = thing.process_batch is not Processor.process_batch
    if options.batch and not has_batches:
        raise InputError(f"the option batch would have no effect: {thing.__name__} has no process_batch")
    if thing.process is Processor.process and not (has_batches and options.mode is Mode.SHARDING):
        raise InputError(f"{thing.__name__} has no process(self, ctx)")
    can_map = issubclass(thing, MapJobProcessor)
    if options.mode is Mode.MAP and not can_map:
        raise InputError(f"the mode map needs a rayflow.MapJobProcessor, and {thing.__name__} is not one")
    return options.mode or (Mode.MAP if can_map else Mode.STANDALONE)


def plain_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Checked, and as JSON values."""
    parse_policy(options), parse_job_options(options)
    given = {name: value for name, value in options.items() if value is not None}
    plain: dict[str, Any] = json.loads(json.dumps(given, default=_plain_option))
    return plain


def _plain_option(value: Any) -> Any:
    if isinstance(value, Pool):
        return asdict(value)
    return value.total_seconds() if isinstance(value, timedelta) else str(value)


def plain_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON values. A date or a path becomes its text, which would not do for a table or a set."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | range):
            return list(value)  # As the results of a map are.
        if isinstance(value, Sized):
            kind = type(value).__name__
            raise InputError(f"these params are JSON, and '{name}' holds a {kind}; pass a list or a path")
        return str(value)

    try:
        return {name: json.loads(json.dumps(v, default=partial(plain, name))) for name, v in params.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"the parameters cannot be stored as JSON: {error}") from None


def job_body(reference: str, options: Mapping[str, Any], params: Mapping[str, Any] | None) -> Element:
    """With no params of its own, it takes the run's."""
    children = [Element("class", reference)]
    children += (_holding(name.replace("_", "-"), value) for name, value in plain_options(options).items())
    children += (_holding("param", value, name=name) for name, value in plain_params(params or {}).items())
    return Element("processor", attributes={"params": "run"} if params is None else {}, children=(*children,))


def lone_job(name: str, reference: str, options: Mapping[str, Any]) -> WorkflowGraph:
    body, policy = job_body(reference, options, None), parse_policy(options, cpus=1)
    end = End(f"{name}.end")
    action = Action(name, body, end.name, None, policy, templated=False, waits=True, imports_code=True)
    return WorkflowGraph(name, name, {name: action, end.name: end}, result_of=name)


def options_in(body: Element) -> JobOptions:
    given = {child.tag.replace("-", "_"): _value(child) for child in body.children}
    return parse_job_options({name: v for name, v in given.items() if name in JOB_OPTIONS and v != ""})


def params_in(body: Element, of_run: Mapping[str, Any]) -> dict[str, Any]:
    own = {param.attributes["name"]: _value(param) for param in body.all("param")}
    return {**of_run, **own} if body.attributes.get("params") == "run" else own


def _holding(tag: str, value: Any, **attributes: str) -> Element:
    if isinstance(value, str) and value == value.strip():
        return Element(tag, value, attributes)
    return Element(tag, json.dumps(value), {**attributes, "json": "true"})


def _value(element: Element) -> Any:
    return json.loads(element.text) if "json" in element.attributes else element.text.strip()
