"""A workflow as the model's graph. Each action's body holds its pickled call, so no worker traces again."""

import base64
import dataclasses
import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from itertools import repeat
from pathlib import Path, PurePath
from typing import Any

from rayflow.authoring import parcels, references
from rayflow.authoring.calls import Call, FailureOf, Output
from rayflow.authoring.jobs import job_body
from rayflow.authoring.outside import OozieApp
from rayflow.authoring.packing import by_value, is_installed
from rayflow.authoring.wiring import wire
from rayflow.authoring.workflows import Workflow, located
from rayflow.model import graph
from rayflow.model.element import Element
from rayflow.model.graph import TRACED, Action
from rayflow.model.options import parse_policy

_INLINE = 2**16
_ITEM_OPTIONS = ("retries", "retry_delay", "retry_backoff", "timeout")
_TAGS = {"workflow": "sub-workflow", "app": "sub-workflow"}
_PLAIN = (str, bytes, int, float, date, timedelta, Decimal, PurePath, range, Enum)


@dataclass(frozen=True, slots=True)
class _Frozen:
    data: bytes
    fingerprint: str


@dataclass
class Drafter:
    """Traces a workflow whose files are under `root`."""

    root: Path
    source: str
    """The reference of what a worker must import before it can read a call, if anything."""
    place_app: Callable[[OozieApp], str]
    """Gives an app's path in the snapshot, or its URI."""
    keep: Callable[[str, bytes], str] | None = None
    """Stores a large call, and gives its key. Without it, the call goes into `files`."""
    notice: Callable[[Any], Any] | None = None
    files: dict[str, Path | bytes] = field(default_factory=dict)
    """What the snapshot needs beside the code."""
    module: str = ""
    """The name that the source's module has here."""
    tz: str | None = None
    """The zone of the schedule that the run belongs to, where that is not the workflow's own."""

    def draft(
        self, workflow: Workflow[..., Any], args: Any, kwargs: Mapping[str, Any], nominal_time: datetime
    ) -> graph.Workflow:
        try:
            trace = workflow._trace(args, kwargs, nominal_time, self._freeze, self.tz)
        except Exception as error:
            raise located(error, workflow._name) from None
        return wire(workflow._name, trace, self._action_for)

    def _freeze(self, payload: Any) -> tuple[_Frozen, list[Output[Any]]]:
        found = []

        def notice(thing: Any) -> Any:
            if isinstance(thing, Output):
                found.append(thing)
                return parcels.link, ("output", thing._call.name, thing._path)
            if isinstance(thing, FailureOf):
                return parcels.link, ("failure", thing.name)
            return self.notice and self.notice(thing)

        data = parcels.flatten(parcels.wrap(payload, notice))
        return _Frozen(data, _outline((payload,), {})), found

    def _action_for(self, call: Call) -> Action:
        attributes = {"does": call.kind, "source": self.source, "module": self.module}
        attributes |= {"reads": " ".join(_steps_behind(call.reads)), "fit": call.payload.fingerprint}
        attributes |= {"handler": call.handler.name} if call.handler else {}
        children = [self._holding("call", call.payload)]
        children += (self._holding("branch", branch.result) for branch in call.branches)
        options = dict(call.options)
        match call.kind:
            case "map":
                options = {f"subtask_{k}" if k in _ITEM_OPTIONS else k: v for k, v in options.items()}
                attributes |= {"options": json.dumps(options), "items": call.items.fingerprint}
                attributes["fit"] += call.items.fingerprint
                children.append(self._holding("items", call.items))
            case "processor":
                children += job_body(self._reference_of(call.about), options, {}).children
            case "external":
                roles = call.about.functions.items()
                children += (Element(role, self._reference_of(function)) for role, function in roles)
                children.append(Element("interval", str(call.about.interval)))
            case "workflow" if call.about:
                attributes["tz"] = call.about
            case "app":
                children.append(Element("app-path", self.place_app(call.about)))
        return Action(
            call.name,
            Element(_TAGS.get(call.kind, call.kind), "", attributes, tuple(children), TRACED),
            ok="",
            error=None,
            policy=parse_policy(options, cpus=1 if call.kind in ("step", "map", "processor") else 0),
            templated=False,
            waits=call.kind not in ("step", "switch", "return"),
            imports_code=True,
        )

    def _holding(self, tag: str, frozen: _Frozen) -> Element:
        if len(frozen.data) <= _INLINE:
            return Element(tag, base64.b64encode(frozen.data).decode())
        name = f"call-{_digest(frozen.data)}"
        if self.keep:
            return Element(tag, attributes={"key": self.keep(name, frozen.data)})
        self.files[f".{name}"] = frozen.data
        return Element(tag, attributes={"file": f".{name}"})

    def _reference_of(self, thing: Any) -> str:
        """For what a worker loads by itself, with no call to read: a processor, or a poll."""
        name, module = getattr(thing, "__qualname__", "<"), sys.modules.get(getattr(thing, "__module__", ""))
        if module and module.__name__ != "__main__" and getattr(module, name, None) is thing:
            path = Path(getattr(module, "__file__", None) or "/").absolute()
            if path.is_relative_to(self.root) and not is_installed(path):
                return f"{path.relative_to(self.root)}:{name}"
            return f"{module.__name__}:{name}"
        data = by_value(thing)
        self.files[file := f".{_digest(data)}{references.PICKLED}"] = data
        return f"{file}:it"


def _steps_behind(calls: list[Call]) -> Iterator[str]:
    """The steps whose values can end up standing for those calls'."""
    seen, pending = set(calls), list(calls)
    while pending:
        if (call := pending.pop()).kind == "step":
            yield call.name
        behind = (call.handler, *(read for branch in call.branches for read in branch.reads))
        pending += (new := {each for each in behind if each} - seen)
        seen |= new


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def _outline(value: Any, known: dict[int, tuple[Any, str]]) -> str:
    """What a rerun compares a call's arguments by. Unlike a pickle, it is the same in every process.

    `known` has each container met so far, and keeps it alive so that no other gets its id.
    """
    if isinstance(value, _PLAIN):
        return f"{type(value).__name__} {value!s}"
    if isinstance(value, Output):
        return f"<{value._call.name} {_outline(value._path, known)}>"
    if id(value) in known:
        return known[id(value)][1]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts: Iterable[Any] = (
            (each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value)
        )
    elif isinstance(value, dict | list | tuple | set | frozenset):
        parts = value.items() if isinstance(value, dict) else value
    else:
        return type(value).__name__
    known[id(value)] = value, "itself"
    outlines = list(map(_outline, parts, repeat(known)))
    digest = _digest(repr(sorted(outlines) if isinstance(value, set | frozenset) else outlines).encode())
    known[id(value)] = value, digest
    return digest


def with_params(body: Element, params: Mapping[str, Any]) -> Element:
    """A processor's body, once the values of its params are known."""
    return replace(body, children=(*body.children, *job_body("", {}, params).all("param")))
