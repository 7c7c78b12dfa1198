"""coordinator.xml, turned into the model."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

from rayflow.model.clock import FIRST_YEAR, PROCESSING_ZONE, Period, Unit, read_processing_zone, same_clock
from rayflow.model.cron import Dialect, read_cron
from rayflow.model.dataset import Junction, Logic
from rayflow.model.element import Element
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.schedule import Coordinator, Crontab, Order, Periodic, Schedule
from rayflow.model.sla import ALERT_CONTACTS, read_contacts
from rayflow.model.slot import Slot
from rayflow.model.units import format_time
from rayflow.oozie.coordinator.datasets import DatasetCatalog, Fetch, read_events, read_logic
from rayflow.oozie.coordinator.fields import FieldReader, not_empty, periods, whole_number
from rayflow.oozie.coordinator.functions import ACTION_SIGNATURES
from rayflow.oozie.coordinator.instances import InstanceResolver
from rayflow.oozie.coordinator.partition_functions import OF_INPUTS, OF_OUTPUTS
from rayflow.oozie.coordinator.sla import are_alerts_disabled
from rayflow.oozie.coordinator.slots import configuration_of, sla_of, without_waiting
from rayflow.oozie.coordinator.times import read_time, zone_written

LOCAL_CRON = "rayflow.cron.local"
_SERVERS_ZONE = "oozie.processing.timezone"
_HIGHEST_THROTTLE = 500


def read_definition(
    root: Element, fields: FieldReader, fetch: Fetch | None, site_zone: str = "UTC"
) -> Coordinator | None:
    """Returns None if there are errors, or if the file is only being checked."""
    fields.processing_zone = _processing_zone(root, fields, site_zone)
    name = fields.read(root, "name", str)
    schedule = _schedule(root, fields)
    controls = _controls(root.find("controls") or Element("controls"), fields)
    catalog = DatasetCatalog(fetch)
    catalog.add(root.find("datasets") or Element("datasets"), fields)
    inputs = read_events(root.find("input-events"), "data-in", catalog, fields)
    outputs = read_events(root.find("output-events"), "data-out", catalog, fields)
    logic = read_logic(root.find("input-logic"), inputs, fields)
    action = root.find("action") or Element("action")
    workflow = action.find("workflow") or Element("workflow")
    app_path = fields.read(workflow.find("app-path"), None, not_empty)
    configuration = _configuration(workflow, {*inputs, *_part_names(logic)}, outputs, fields)
    if sla := action.find("info"):
        parts = [replace(c, text=fields.first_pass(c, ACTION_SIGNATURES) or "") for c in sla.children]
        sla = replace(sla, children=tuple(parts))
    if fields.checking or fields.diagnostics.errors or not schedule or not app_path:
        return None
    schedule = replace(
        schedule,
        inputs=tuple(filter(None, inputs.values())),
        outputs=tuple(filter(None, outputs.values())),
        logic=logic,
        **controls,
    )
    coordinator = Coordinator(name or "", schedule, fields.properties, app_path, configuration, sla)
    try:
        return _check_first_slot(coordinator, root, fields)
    except OverflowError:
        fields.diagnostics.error(root, "its times or its datasets' lie too near the year 1 or 9999", "E1003")
        return None


def _processing_zone(root: Element, fields: FieldReader, site_zone: str) -> str:
    """The zone that a job was written for. Its start shows it, since Oozie accepts only its own offset."""
    chosen = fields.read(root, "start", zone_written) or "UTC"
    if asked := fields.properties.get(PROCESSING_ZONE):
        try:
            return read_processing_zone(asked)
        except InputError as error:
            fields.diagnostics.error(None, f"{PROCESSING_ZONE}: {error}")
    elif chosen == "UTC" != site_zone:
        chosen = site_zone
        message = f"its start is in UTC, but the setting site.processing_timezone puts it in {chosen}"
        fields.diagnostics.warn(root, f"{message}; set {PROCESSING_ZONE} to say which zone is meant")
    elif (ignored := fields.properties.get(_SERVERS_ZONE, chosen).strip()) != chosen:
        message = f"{_SERVERS_ZONE}={ignored} has no effect in a job, so times are in {chosen}"
        fields.diagnostics.warn(root, f"{message}; write the start with its offset, or set {PROCESSING_ZONE}")
    return chosen


def _schedule(root: Element, fields: FieldReader) -> Schedule | None:
    start, end = fields.read(root, "start", read_time), fields.time(root, "end")
    zone_name, processing = fields.zone(root), fields.processing_zone
    local = fields.properties.get(LOCAL_CRON, "").strip().lower() == "true"

    def timetable(text: str, unit: Period) -> Periodic | Crontab:
        if len(text.split()) < 2:
            return Periodic(periods(text, unit))
        read_cron(text, Dialect.QUARTZ)
        return Crontab(
            " ".join(text.split()), Dialect.QUARTZ, zone_name if local and zone_name else processing
        )

    frequency = fields.period(root, "frequency", timetable)
    if isinstance(frequency, Crontab) and zone_name and not same_clock(frequency.zone, zone_name):
        fields.diagnostics.warn(
            root,
            f"cron is matched in {processing}, not in {zone_name}; "
            f"set {LOCAL_CRON}=true to use that zone's clock",
        )
    if start and start.year < FIRST_YEAR:
        fields.diagnostics.error(root, f"start: a schedule has no times before {FIRST_YEAR}", "E1003")
    elif start and end and end <= start:
        message = f"the end, {format_time(end)}, is not after the start, {format_time(start)}"
        fields.diagnostics.error(root, message, "E1003")
    elif start and end and zone_name and frequency:
        schedule = Schedule(frequency, zone_name, start, end, processing_zone=processing)
        if isinstance(frequency, Periodic) or schedule.next_time(start):
            return schedule
        span = f"from {format_time(start)} until {format_time(end)}"
        fields.diagnostics.error(root, f"frequency: '{frequency.expression}' never fires {span}", "E1003")
    return None


def _controls(controls: Element, fields: FieldReader) -> dict[str, Any]:
    def number(tag: str, default: int) -> int:
        value = fields.read(controls.find(tag), None, lambda text: whole_number(text) if text else None)
        return default if value is None else value

    def minutes(text: str, unit: Period) -> int | None:
        scale = {Unit.DAY: 1440, Unit.WEEK: 7 * 1440, Unit.MONTH: 30 * 1440}.get(unit.unit, 1)
        return whole_number(text) * scale if text else None

    timeout = fields.period(controls.find("timeout"), None, minutes)
    timeout = 120 if timeout is None else timeout
    concurrency, throttle = number("concurrency", 1), number("throttle", 12)
    return {
        # Oozie times out once the whole minutes that have passed exceed the value.
        "timeout": 60.0 * (timeout + 1) if 0 <= timeout < 10**8 else None,
        "concurrency": None if concurrency < 0 else concurrency,
        "throttle": throttle if 1 <= throttle <= _HIGHEST_THROTTLE else _HIGHEST_THROTTLE,
        "order": fields.read(controls.find("execution"), None, _order) or Order.FIFO,
    }


def _order(text: str) -> Order:
    if text and text not in Order.__members__:
        raise InputError(f"{text!r} is not one of {', '.join(Order)}{did_you_mean(text.upper(), Order)}")
    return Order(text or Order.FIFO)


def _part_names(logic: Logic | None) -> list[str]:
    parts = logic.parts if isinstance(logic, Junction) else ()
    below = [name for part in parts for name in _part_names(part)]
    return [logic.name, *below] if logic and logic.name else below


def _configuration(
    workflow: Element, inputs: Collection[str], outputs: Collection[str], fields: FieldReader
) -> dict[str, str]:
    configuration = {}
    functions = {**fields.functions, **ACTION_SIGNATURES}
    for entry in (entry for block in workflow.all("configuration") for entry in block.all("property")):
        name, value = fields.read(entry.find("name"), None, str), entry.find("value")
        if value is None or not (used := fields.calls(value, value.text, functions)):
            continue
        for function, tag, known in (
            *((each, "data-in", inputs) for each in ("coord:dataIn", *OF_INPUTS)),
            *((each, "data-out", outputs) for each in ("coord:dataOut", *OF_OUTPUTS)),
        ):
            for event in used.first_arguments(function):
                if event not in known:
                    message = f"there is no <{tag}> named '{event}'{did_you_mean(event, known)}"
                    fields.diagnostics.error(value, message, "E1004")
        fields.are_set(value, used.certain)
        if name:
            configuration[name] = value.text.strip()
    return configuration


def _check_first_slot(coordinator: Coordinator, root: Element, fields: FieldReader) -> Coordinator | None:
    """Evaluates the first slot, so that what would fail in every slot is refused now."""
    schedule = coordinator.schedule
    try:
        contacts = read_contacts(fields.properties.get(ALERT_CONTACTS, ""))
    except InputError as error:
        fields.diagnostics.error(None, f"{ALERT_CONTACTS}: {error}")
        return None
    if time := next(schedule.nominal_times(), None):
        _check_first_instances(coordinator, root, time, fields)
        try:
            if not fields.diagnostics.errors:
                slot = without_waiting(coordinator, Slot(1, time))
                configuration_of(coordinator, slot, "")
                if sla_of(coordinator, slot, ""):
                    are_alerts_disabled(coordinator, "", slot, time)  # It checks the properties.
        except InputError as error:
            fields.diagnostics.error(root.find("action"), str(error), "E1004")
    return replace(coordinator, schedule=replace(schedule, contacts=contacts))


def _check_first_instances(
    coordinator: Coordinator, root: Element, time: datetime, fields: FieldReader
) -> None:
    schedule = coordinator.schedule
    blocks = root.all("input-events") + root.all("output-events")
    elements = [element for block in blocks for element in block.children]
    for element, selection in zip(elements, schedule.inputs + schedule.outputs, strict=True):
        try:
            instances = InstanceResolver(coordinator, selection, Slot(1, time))
            instances.select()
            instances.uri(time)
        except InputError as error:
            fields.diagnostics.error(element, str(error), "E1010")
