"""What each element of a coordinator and of a bundle may hold."""

import re

from rayflow.model.element import Element
from rayflow.oozie.coordinator.sla import check_slas
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.xml_schema import COMMON, ElementRule, Schema, check_element

_LIMITS = "name? min? wait?"
_LOGIC = "and|or|combine|data-in*"
SCHEMA: Schema = {
    **COMMON,
    "coordinator-app": ElementRule(
        "parameters? controls? datasets? input-events? input-logic? output-events? action",
        "name frequency start end timezone",
    ),
    "coordinator-app/controls": ElementRule("timeout? concurrency? execution? throttle?"),
    "datasets": ElementRule("include* dataset|async-dataset*"),
    "dataset": ElementRule("uri-template done-flag?", "name frequency initial-instance timezone"),
    "async-dataset": ElementRule("uri-template", "name sequence-type initial-version"),
    "input-events": ElementRule("data-in*"),
    "input-events/data-in": ElementRule("instance* start-instance? end-instance?", "name dataset"),
    "input-logic": ElementRule(_LOGIC),
    "and": ElementRule(_LOGIC, _LIMITS),
    "or": ElementRule(_LOGIC, _LIMITS),
    "combine": ElementRule("data-in*", _LIMITS),
    "data-in": ElementRule(attributes=f"dataset {_LIMITS}"),
    "output-events": ElementRule("data-out*"),
    "data-out": ElementRule("instance", "name dataset nocleanup?"),
    "action": ElementRule("workflow info?"),
    "workflow": ElementRule("app-path configuration?"),
    "bundle-app": ElementRule("parameters? controls? coordinator+", "name"),
    "bundle-app/controls": ElementRule("kick-off-time?"),
    "coordinator": ElementRule("app-path configuration?", "name critical? enabled?"),
}
_NAMESPACES = {
    "coordinator-app": (r"uri:oozie:coordinator:0\.[1-5]", "uri:oozie:coordinator:0.5"),
    "bundle-app": (r"uri:oozie:bundle:0\.[12]", "uri:oozie:bundle:0.2"),
}


def check_schema(root: Element, diagnostics: Diagnostics) -> None:
    if root.tag in _NAMESPACES:
        pattern, newest = _NAMESPACES[root.tag]
        if not re.fullmatch(pattern, root.namespace):
            found = f"the namespace '{root.namespace}'" if root.namespace else "a file without a namespace"
            diagnostics.warn(root, f'Oozie does not accept {found}; write xmlns="{newest}"')
    check_element(root, SCHEMA, diagnostics)
    check_slas(root, diagnostics)
