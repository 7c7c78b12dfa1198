"""What each element of a coordinator and of a bundle may hold."""

import re

from rayflow.model.element import Element
from rayflow.oozie.coordinator.sla import check_slas
from rayflow.oozie.findings import Findings
from rayflow.oozie.shapes import COMMON, Shape, Shapes, check_shape

_LIMITS = "name? min? wait?"
_LOGIC = "and|or|combine|data-in*"
SHAPES: Shapes = {
    **COMMON,
    "coordinator-app": Shape(
        "parameters? controls? datasets? input-events? input-logic? output-events? action",
        "name frequency start end timezone",
    ),
    "coordinator-app/controls": Shape("timeout? concurrency? execution? throttle?"),
    "datasets": Shape("include* dataset|async-dataset*"),
    "dataset": Shape("uri-template done-flag?", "name frequency initial-instance timezone"),
    "async-dataset": Shape("uri-template", "name sequence-type initial-version"),
    "input-events": Shape("data-in*"),
    "input-events/data-in": Shape("instance* start-instance? end-instance?", "name dataset"),
    "input-logic": Shape(_LOGIC),
    "and": Shape(_LOGIC, _LIMITS),
    "or": Shape(_LOGIC, _LIMITS),
    "combine": Shape("data-in*", _LIMITS),
    "data-in": Shape(attributes=f"dataset {_LIMITS}"),
    "output-events": Shape("data-out*"),
    "data-out": Shape("instance", "name dataset nocleanup?"),
    "action": Shape("workflow info?"),
    "workflow": Shape("app-path configuration?"),
    "bundle-app": Shape("parameters? controls? coordinator+", "name"),
    "bundle-app/controls": Shape("kick-off-time?"),
    "coordinator": Shape("app-path configuration?", "name critical? enabled?"),
}
_NAMESPACES = {
    "coordinator-app": (r"uri:oozie:coordinator:0\.[1-5]", "uri:oozie:coordinator:0.5"),
    "bundle-app": (r"uri:oozie:bundle:0\.[12]", "uri:oozie:bundle:0.2"),
}


def check_schema(root: Element, findings: Findings) -> None:
    if root.tag in _NAMESPACES:
        pattern, newest = _NAMESPACES[root.tag]
        if not re.fullmatch(pattern, root.namespace):
            found = f"the namespace '{root.namespace}'" if root.namespace else "a file without a namespace"
            findings.warn(root, f'Oozie does not accept {found}; write xmlns="{newest}"')
    check_shape(root, SHAPES, findings)
    check_slas(root, findings)
