"""Reads `<sla:info>` of coordinators, workflows and actions, and the properties that disable alerts."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from rayflow.model.element import Element
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.graph import Action
from rayflow.model.run import RunSpec
from rayflow.model.schedule import Coordinator
from rayflow.model.sla import SLA_MISSES, AlertKind, Sla, read_contacts
from rayflow.model.slot import Slot
from rayflow.oozie import el
from rayflow.oozie.coordinator.fields import whole_number
from rayflow.oozie.coordinator.times import read_time
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.workflow.functions import app_path, properties_of, property_functions
from rayflow.oozie.xml_schema import ElementRule, check_element

_MET_EVENTS = ("START_MET", "END_MET", "DURATION_MET")
_READ = (
    "nominal-time", "should-start", "should-end", "max-duration",
    "alert-events", "alert-contact", "notification-msg", "upstream-apps",
)  # fmt: skip
_ONLY_RECORDED = (
    "app-name", "parent-client-id", "parent-sla-id", "dev-contact", "qa-contact", "se-contact",
    "alert-frequency", "alert-percentage",
)  # fmt: skip
"""Elements of schema 0.1 that Oozie stores for other programs, and never acts on."""
_SCHEMA = {"info": ElementRule(" ".join(f"{tag}?" for tag in _READ + _ONLY_RECORDED), ordered=False)}


def check_slas(root: Element, diagnostics: Diagnostics) -> None:
    """Checks the `<sla:info>` of a coordinator or a workflow, and those of its actions."""
    for info in (info for holder in (root, *root.all("action")) for info in holder.all("info")):
        check_element(info, _SCHEMA, diagnostics)
        if ignored := [f"<sla:{tag}>" for tag in _ONLY_RECORDED if info.find(tag)]:
            diagnostics.warn(info, f"nothing acts on {', '.join(ignored)}, here or in Oozie")
        events = info.value("alert-events")
        if info.value("alert-contact") and not events:
            diagnostics.warn(info, "<sla:alert-contact> gets no alerts without <sla:alert-events>")
        for name in () if "${" in events else _comma_list(events.upper()):
            if name in _MET_EVENTS:
                diagnostics.warn(info, f"no alert is sent for {name}; as in Oozie, only misses are sent")
            elif name not in SLA_MISSES:
                hint = did_you_mean(name, SLA_MISSES)
                diagnostics.warn(
                    info, f"{name} is no alert event, and is taken for END_MISS as in Oozie{hint}"
                )


def _comma_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def read_sla(info: Element, evaluate: Callable[[str], str]) -> Sla:
    """Reads schema 0.1 or 0.2. As in Oozie, an SLA without `<alert-events>` is tracked but alerts nobody."""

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

    names = _comma_list(text("alert-events").upper())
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
    """Oozie accepts any text here, so a bad address is kept, and shows up as a failed delivery."""
    try:
        return read_contacts(text)
    except InputError:
        return tuple(_comma_list(text))


def slas_of_run(spec: RunSpec, run_id: str) -> dict[str, Sla]:
    """The run's SLAs by action, the workflow's own under "". As in Oozie, they are fixed at submission."""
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


_SLOTS = "oozie.sla.disable.alerts"
_COORDINATORS = f"{_SLOTS}.coord"
_OLDER_THAN = (f"{_SLOTS}.older.than", "oozie.sla.disable.alert.older.than")
"""In hours. It keeps a coordinator that catches up from sending a mail for each old slot."""
_DEFAULT_HOURS = 48


def are_alerts_disabled(coordinator: Coordinator, coordinator_id: str, slot: Slot, now: datetime) -> bool:
    """Raises `InputError` for a malformed property."""
    properties, hours = coordinator.properties, _DEFAULT_HOURS if coordinator.sla else 0
    for name in _OLDER_THAN[::-1]:
        if text := properties.get(name, "").strip():
            try:
                hours = whole_number(text)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
    is_old = 0 < hours < (now - slot.nominal_time) // timedelta(hours=1)
    names, ranges = (_comma_list(properties.get(name, "")) for name in (_COORDINATORS, _SLOTS))
    matching = [part for part in ranges if _includes(part, slot)]  # A list, so that every part is checked.
    return is_old or coordinator.name in names or coordinator_id in names or bool(matching)


def _includes(part: str, slot: Slot) -> bool:
    if numbers := re.fullmatch(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?", part):
        return int(numbers[1]) <= slot.number <= int(numbers[2] or numbers[1])
    first, ranged, last = part.partition("::")
    if ranged:
        start, end = read_time(first), read_time(last)
        return start <= slot.nominal_time <= end
    if part.upper() != "ALL":
        raise InputError(f"{_SLOTS} takes ALL, numbers such as 1,3-4 or times such as A::B, not {part!r}")
    return True
