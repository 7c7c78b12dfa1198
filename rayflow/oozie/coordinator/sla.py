"""`<sla:info>`, of a coordinator's action, a workflow or a workflow's action."""

import math
from collections.abc import Callable
from dataclasses import replace

from rayflow.model.element import Element
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.graph import Action
from rayflow.model.run import RunSpec
from rayflow.model.sla import SLA_MISSES, AlertKind, Sla, read_contacts
from rayflow.oozie import el
from rayflow.oozie.coordinator.times import read_time
from rayflow.oozie.findings import Findings
from rayflow.oozie.scope import app_path, properties_of, property_functions
from rayflow.oozie.shapes import Shape, check_shape

_MET_EVENTS = ("START_MET", "END_MET", "DURATION_MET")
_READ = (
    "nominal-time", "should-start", "should-end", "max-duration",
    "alert-events", "alert-contact", "notification-msg", "upstream-apps",
)  # fmt: skip
_ONLY_RECORDED = (
    "app-name", "parent-client-id", "parent-sla-id", "dev-contact", "qa-contact", "se-contact",
    "alert-frequency", "alert-percentage",
)  # fmt: skip
"""Of schema 0.1. Oozie stores them for other programs to read, and acts on none."""
_SHAPES = {"info": Shape(" ".join(f"{tag}?" for tag in _READ + _ONLY_RECORDED), ordered=False)}


def check_slas(root: Element, findings: Findings) -> None:
    """Of a coordinator or a workflow: its own `<sla:info>`, and its actions'."""
    for info in (info for holder in (root, *root.all("action")) for info in holder.all("info")):
        check_shape(info, _SHAPES, findings)
        if idle := [f"<sla:{tag}>" for tag in _ONLY_RECORDED if info.find(tag)]:
            findings.warn(info, f"nothing acts on {', '.join(idle)}, here or in Oozie")
        events = info.value("alert-events")
        if info.value("alert-contact") and not events:
            findings.warn(info, "<sla:alert-contact> hears of nothing without <sla:alert-events>")
        for name in () if "${" in events else _event_names(events):
            if name in _MET_EVENTS:
                findings.warn(info, f"nobody is told of {name}; as in Oozie, only misses are sent")
            elif name not in SLA_MISSES:
                hint = did_you_mean(name, SLA_MISSES)
                findings.warn(info, f"{name} is no alert event, and is taken for END_MISS as in Oozie{hint}")


def _event_names(text: str) -> list[str]:
    return [name.strip().upper() for name in text.split(",") if name.strip()]


def read_sla(info: Element, evaluate: Callable[[str], str]) -> Sla:
    """Both schemas, 0.1 and 0.2. Without `<alert-events>` it is tracked and nobody is told, as in Oozie."""

    def text(tag: str) -> str:
        return evaluate(info.value(tag)).strip()

    def seconds(tag: str) -> float | None:
        if not (written := text(tag)):
            return None
        try:
            minutes = float(written)
        except ValueError:
            minutes = math.nan
        if not 0 <= minutes < 1e8:
            raise InputError(f"<sla:{tag}> must be minutes, such as ${{2 * HOURS}}, not {written!r}")
        return minutes * 60

    names = _event_names(text("alert-events"))
    # Oozie takes an event that it does not know for END_MISS, and mails only misses.
    kinds = [AlertKind(n) if n in SLA_MISSES else AlertKind.END_MISS for n in names if n not in _MET_EVENTS]
    nominal_time = text("nominal-time")
    return Sla(
        should_start=seconds("should-start"),
        should_end=seconds("should-end"),
        max_duration=seconds("max-duration") or None,
        nominal_time=read_time(nominal_time) if nominal_time else None,
        alert_on=tuple(dict.fromkeys(kinds)),
        contacts=_contacts(text("alert-contact")) if kinds else (),
        message=text("notification-msg"),
        upstream=text("upstream-apps"),
    )


def _contacts(text: str) -> tuple[str, ...]:
    """Oozie takes any text here. What is no address shows as a delivery that failed."""
    try:
        return read_contacts(text)
    except InputError:
        return tuple(filter(None, map(str.strip, text.split(","))))


def slas_of_run(spec: RunSpec, run_id: str) -> dict[str, Sla]:
    """By action, with the workflow's own under the empty name. As in Oozie, they are fixed at submission."""
    workflow, properties = spec.workflow, properties_of(spec)
    infos = {"": workflow.sla, **{n.name: n.sla for n in workflow.nodes.values() if isinstance(n, Action)}}
    functions = {
        **property_functions(properties),
        "wf:id": el.Function(lambda: run_id),
        "wf:name": el.Function(lambda: workflow.name),
        "wf:appPath": el.Function(lambda: app_path(spec)),
    }
    found = {}
    for name, info in infos.items():
        if info:
            sla = read_sla(info, lambda text: el.render(text, properties, functions))
            found[name] = replace(sla, nominal_time=sla.nominal_time or spec.nominal_time)
    return found
