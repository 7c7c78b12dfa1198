"""What a workflow's expressions can see while it runs, and the evaluation of its nodes."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property

from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.hive import partitions
from rayflow.model.clock import PROCESSING_ZONE, format_in, read_processing_zone
from rayflow.model.element import Element
from rayflow.model.errors import ActionError, DefinitionError, InputError, RayflowError
from rayflow.model.graph import Action, Decision
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.site import Site
from rayflow.oozie import el
from rayflow.oozie.apps import name_node_of
from rayflow.oozie.el import ELError, Function, Functions, Value
from rayflow.oozie.properties import (
    configuration_element,
    parse_configuration,
)
from rayflow.oozie.taint.guard import TaintGuard
from rayflow.oozie.workflow.functions import (
    RUN_FUNCTIONS,
    app_path,
    functions_without_run,
    properties_of,
    property_functions,
)

_TASK_COUNTERS = ("org.apache.hadoop.mapred.Task$Counter", "org.apache.hadoop.mapreduce.TaskCounter")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


@dataclass(kw_only=True)
class WorkflowScope:
    """Evaluates for one attempt. Every method raises `ELError` for an expression that has no value."""

    run_id: str
    spec: RunSpec
    run_number: int
    last_error_node: str | None
    record: Callable[[str], NodeRecord | None]
    files: Files
    callback_url: Callable[[], str] | None = None
    site_zone: str = "UTC"
    site: Site = Site()
    app: AppFiles | None = None
    fetch_secret: Callable[[str], str] | None = None

    def __post_init__(self) -> None:
        self._properties = properties_of(self.spec)
        self._has_references = el.Reference in map(type, self._properties.values())
        self.record = cache(self.record)

    @cached_property
    def _functions(self) -> Functions:
        calls: Mapping[str, Callable[..., Value]] = {
            "wf:id": lambda: self.run_id,
            "wf:name": lambda: self.spec.workflow.name,
            "wf:appPath": lambda: app_path(self.spec),
            "wf:run": lambda: self.run_number,
            "wf:lastErrorNode": lambda: self.last_error_node,
            "wf:callback": self._callback,
            "wf:transition": lambda node: self._record_of(node).transition,
            "wf:errorCode": lambda node: self._record_of(node).error_code,
            "wf:errorMessage": lambda node: self._record_of(node).error,
            "wf:actionData": self._data,
            "wf:actionExternalId": self._external_id,
            "wf:actionExternalStatus": lambda node: self._record_of(node).external_status,
            "wf:actionTrackerUri": self._tracker,
            "hadoop:counters": self._counters,
            "hcat:exists": self._has_partition,
        }
        files = self.files.with_default(default_fs(self.spec, None))
        return {
            **functions_without_run(self._properties, files, self.app),
            **{name: Function(calls[name], takes) for name, takes in RUN_FUNCTIONS.items()},
            "timestamp": Function(self._timestamp),
            el.SECRET: Function(self._secret, (str,)),
        }

    def _has_partition(self, uri: str) -> bool:
        try:
            partitions.Partition.parse(uri.strip())
            return partitions.exists(self.site, self.files, uri.strip())
        except RayflowError as error:
            raise ELError(str(error)) from None

    def render(self, template: str) -> str:
        return el.render(template, self._properties, self._functions) if "${" in template else template

    def render_with_references(self, template: str) -> str:
        if "${" not in template:
            return template
        # Most expressions only name a property, which takes far less time than making the functions does.
        may_call = "(" in template or self._has_references
        return el.render_with_references(template, self._properties, self._functions if may_call else {})

    def reveal(self, text: str) -> str:
        return el.reveal(text, self._functions) if isinstance(text, el.Reference) else text

    def decide(self, decision: Decision) -> str:
        """As in Oozie, every case is evaluated, so a broken one fails the run whichever is true."""
        chosen = [case.to for case in decision.cases if self.render(case.when).strip() == "true"]
        return chosen[0] if chosen else decision.default

    def evaluate_action(self, action: Action, read: Callable[[str], bytes]) -> Element:
        """The evaluated body, with its job-xml files merged into one `<configuration>`.

        Secrets are still references: see `with_secrets`. Raises `ActionError` if one of those files cannot
        be read, and `ForbiddenError` if a trigger-only token's value is where it may not be.
        """
        if not action.templated:
            return action.body
        if guard := self.guard(read):
            guard.check(action)
        body, layers = action.body.map_text(self.render_with_references), []
        for path in body.values("job-xml"):
            entries = self._job_xml(self.reveal(path), read)
            try:
                render = self.render_with_references
                layers.append({render(name): render(value).strip() for name, value in entries.items()})
            except ELError:
                # Such a file may hold Hadoop's own variables, as in ${user.name}. Oozie then evaluates none.
                layers.append({name: el.reference_in(value) for name, value in entries.items()})
                continue
            if guard:
                guard.check(action, entries)
        layers.append(body.properties())
        # Oozie's reader passes over a property with an empty value.
        merged = {name: value for layer in layers for name, value in layer.items() if name and value}
        others = (child for child in body.children if child.tag != "configuration")
        return replace(body, children=(*others, configuration_element(merged)))

    def with_secrets(self, body: Element) -> Element:
        """Fills in the secrets. A sub-workflow's properties keep references, for its own attempts."""
        if body.tag != "sub-workflow":
            return body.map_text(self.reveal)
        parts = (
            each if each.tag == "configuration" else each.map_text(self.reveal) for each in body.children
        )
        return replace(body, children=tuple(parts))

    def guard(self, read: Callable[[str], bytes]) -> TaintGuard | None:
        """Returns None for a run that has no value from a trigger-only token."""
        if not self.spec.triggered:
            return None
        return TaintGuard(self.spec, self.render_with_references, lambda path: self._job_xml(path, read))

    def _secret(self, name: str) -> Value:
        if not self.fetch_secret:
            return el.BASIC[el.SECRET].call(name)
        try:
            return self.fetch_secret(name)
        except InputError as error:  # The expression is valid, and a retry may find the secret.
            raise ActionError("JA018", str(error)) from None

    def _job_xml(self, path: str, read: Callable[[str], bytes]) -> dict[str, str]:
        try:
            entries = parse_configuration(read(path), path)
        except (OSError, DefinitionError) as error:
            code = "JA008" if isinstance(error, FileNotFoundError) else "JA009"
            raise ActionError(code, f"<job-xml>{path}</job-xml>: {error}") from None
        if own := [name for name in entries if name.startswith("rayflow.")]:
            remedy = "put it in the action's <configuration>"
            problem = f"<job-xml>{path}</job-xml> is read too late to set {own[0]}"
            raise ActionError("JA009", f"{problem}; {remedy}")
        return entries

    def _record_of(self, node: str) -> NodeRecord:
        return (self.record(node) if node in self.spec.workflow.nodes else None) or NodeRecord(node, "")

    def _timestamp(self) -> str:
        zone = read_processing_zone(str(self.spec.params.get(PROCESSING_ZONE) or self.site_zone))
        return format_in(datetime.now(UTC).replace(second=0, microsecond=0), zone)

    def _data(self, node: str) -> Mapping[str, str]:
        record = self._record_of(node)
        return _Captured(node, record.data) if record.kind in ("java", "shell", "ssh") else record.data

    def _external_id(self, node: str) -> str | None:
        """Oozie gives a dash for a node that starts no job."""
        record = self._record_of(node)
        return record.external_id or ("-" if record.status.ended else None)

    def _callback(self, status: str) -> str:
        url = self.callback_url() if self.callback_url else ""
        return url and f"{url}?status={status}"

    def _tracker(self, name: str) -> str | None:
        node = self.spec.workflow.nodes.get(name)
        if not self._record_of(name).status.ended:
            return None
        if not isinstance(node, Action):
            return "-"
        if node.kind == "sub-workflow":
            return "local"
        template = "".join(map(node.body.value, ("resource-manager", "job-tracker", "host")))
        return (
            el.render_with_references(template, self._properties, property_functions(self._properties)) or "-"
        )

    def _counters(self, node: str) -> Value:
        if not (counters := self._record_of(node).counters):
            raise ELError(f"the action '{node}' has no Hadoop counters")
        # RECORDS is the name that this group had before Hadoop 2.
        tasks = next((counters[group] for group in _TASK_COUNTERS if group in counters), {})
        return {**dict.fromkeys(_TASK_COUNTERS, tasks), **counters}


class _Captured(Mapping[str, str]):
    """A program's captured output. An entry that was not UTF-8 has lost characters, and cannot be read."""

    def __init__(self, node: str, entries: Mapping[str, str]) -> None:
        self._node, self._entries = node, entries

    def __getitem__(self, name: str) -> str:
        is_garbled = "\ufffd" in name + self._entries.get(name, "")
        if is_garbled or (
            name not in self._entries and any(self._may_have_been(name, each) for each in self)
        ):
            raise ELError(
                f"'{name}' in the output of '{self._node}' was not UTF-8, and has lost characters; "
                "print it as UTF-8 or with \\uXXXX escapes"
            )
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    @staticmethod
    def _may_have_been(name: str, captured: str) -> bool:
        return "\ufffd" in captured and _NOT_ASCII.sub("?", captured) == _NOT_ASCII.sub("?", name)


def default_fs(spec: RunSpec, body: Element | None) -> str | None:
    """The name node that a path without a scheme belongs to. `body` is an evaluated one."""
    return (body and body.value("name-node")) or name_node_of(spec.code.app_uri, spec.params)
