"""A workflow as the model's graph. Each action's body holds its pickled call, so no worker traces again."""

import base64
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from rayflow.authoring import constants, fingerprints, references, serialization
from rayflow.authoring.calls import Call, FailureOf, Output
from rayflow.authoring.external_steps import OozieApp
from rayflow.authoring.fingerprints import digest
from rayflow.authoring.needed_files import by_value, is_installed
from rayflow.authoring.processor_action import job_body
from rayflow.authoring.scripts import name_in_script
from rayflow.authoring.transitions import to_graph
from rayflow.authoring.value_uses import Use, ValueUses
from rayflow.authoring.workflows import Workflow, located
from rayflow.model import graph
from rayflow.model.element import TRACED, Element
from rayflow.model.errors import InputError
from rayflow.model.graph import Action
from rayflow.model.options import parse_policy

SCRIPT = "script"
"""The constant that holds what the workflow uses of its script or notebook."""
_INLINE = 2**16
_ITEM_OPTIONS = ("retries", "retry_delay", "retry_backoff", "timeout")
_TAGS = {"workflow": "sub-workflow", "app": "sub-workflow"}


@dataclass(frozen=True, slots=True)
class _Frozen:
    data: bytes
    fingerprint: str
    classes: str
    """A digest of the classes of its containers and records, which the fingerprint leaves out."""
    whole_of: Call | None = None
    """The call, if this is just its output."""


@dataclass
class GraphBuilder:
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
    script: bytes | None = None
    """For a sub-workflow, its parent's: that has all that the body can reach."""
    use: Use = Use.TAKEN
    """For a sub-workflow, what its parent does with its value."""
    _from_script: dict[str, Any] = field(default_factory=dict)
    _constants: dict[str, Element] = field(default_factory=dict)
    _fingerprints: dict[str, str] = field(default_factory=dict)
    """Of the constants, which would be worked out again for each call that is given one."""

    def build(
        self, workflow: Workflow[..., Any], args: Any, kwargs: Mapping[str, Any], nominal_time: datetime
    ) -> graph.WorkflowGraph:
        try:
            trace = workflow._trace(args, kwargs, nominal_time, self._freeze, self.tz)
            action_for = partial(self._action_for, ValueUses(trace, self.use))
        except Exception as error:
            raise located(error, workflow._name) from None
        self.tz = trace.tz
        if self._from_script:
            self._constants[SCRIPT] = self._holding(SCRIPT, self.script or self._pickled_script())
        return replace(to_graph(workflow._name, trace, action_for), constants=self._constants)

    def _pickled_script(self) -> bytes:
        """In one piece, after the body has run: the steps share their globals, as in a direct call."""
        try:
            return by_value(self._from_script)
        except InputError:
            for thing in self._from_script.values():
                by_value(thing)  # Its error names the one that is at fault.
            raise

    def _freeze(self, payload: Any) -> tuple[_Frozen, list[Output[Any]]]:
        found = []

        def notice(thing: Any) -> Any:
            if isinstance(thing, Output):
                found.append(thing)
                return serialization.link, ("output", thing._call.name, thing._path)
            if isinstance(thing, FailureOf):
                return serialization.link, ("failure", thing.name)
            if name := name_in_script(thing):
                self._from_script[name] = thing
                return serialization.link, (SCRIPT, name)
            return self.notice and self.notice(thing)

        split, known = constants.split(payload, notice), fingerprints.Known()
        for thing, name in split.sources:
            if name not in self._constants:
                self._constants[name] = self._holding("constant", split.constants[name])
            if name in self._fingerprints:
                known[id(thing)] = thing, self._fingerprints[name]
        fingerprint = fingerprints.of_call(payload, known)
        self._fingerprints |= {
            name: known[id(thing)][1] for thing, name in split.sources if id(thing) in known
        }
        is_whole = isinstance(payload, Output) and not payload._path
        return _Frozen(
            split.data, fingerprint, fingerprints.of_classes(known), payload._call if is_whole else None
        ), found

    def _action_for(self, uses: ValueUses, call: Call) -> Action:
        attributes = {"does": call.kind, "source": self.source, "module": self.module}
        attributes |= {"reads": " ".join(_steps_behind(call.reads)), "fit": call.payload.fingerprint}
        attributes |= {"handler": call.handler.name} if call.handler else {}
        attributes["classes"] = "".join(each.classes for each in (call.payload, call.items) if each)
        attributes |= {"tz": self.tz} if self.tz else {}
        children = [self._holding("call", call.payload.data)]
        children += (self._holding("branch", branch.result.data) for branch in call.branches)
        options = dict(call.options)
        if cache := options.pop("cache", None):
            attributes["cache"] = json.dumps(cache)
        match call.kind:
            case "map":
                options = {f"subtask_{k}" if k in _ITEM_OPTIONS else k: v for k, v in options.items()}
                attributes |= {"options": json.dumps(options), "items": call.items.fingerprint}
                attributes["fit"] += call.items.fingerprint
                attributes |= {"takes-failures": "yes"} if call.about else {}
                children.append(self._holding("items", call.items.data))
                if (source := call.items.whole_of) and _follows_item_by_item(call, source):
                    attributes["follows"] = source.name
            case "switch":
                attributes["branches"] = " ".join(branch.result.fingerprint for branch in call.branches)
            case "processor":
                children += job_body(self._reference_of(call.about), options, {}).children
            case "external":
                roles = call.about.functions.items()
                children += (Element(role, self._reference_of(function)) for role, function in roles)
                children.append(Element("interval", str(call.about.interval)))
            case "approval" if uses.of(call) is Use.TAKEN:
                attributes["rejection"] = "value"
            case "workflow":
                attributes["use"] = uses.of(call).value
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

    def _holding(self, tag: str, data: bytes) -> Element:
        if len(data) <= _INLINE:
            return Element(tag, base64.b64encode(data).decode(), namespace=TRACED)
        name = f"call-{digest(data)}"
        if self.keep:
            return Element(tag, attributes={"key": self.keep(name, data)})
        self.files[f".{name}"] = data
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
        self.files[file := f".{digest(data)}{references.PICKLED}"] = data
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


def _follows_item_by_item(call: Call, source: Call) -> bool:
    """Whether a rerun of that map's failed items changes the same items of this one, and no others."""
    return source.kind == "map" and not (source.handler or call.about) and call.reads.count(source) == 1


def with_params(body: Element, params: Mapping[str, Any]) -> Element:
    """A processor's body, once the values of its params are known."""
    return replace(body, children=(*body.children, *job_body("", {}, params).all("param")))
