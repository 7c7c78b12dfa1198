"""Evaluates a coordinator's outputs, properties and SLA for one slot, and plans many slots for a dry run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count, islice
from typing import Any

from rayflow.files.errors import FilesError
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.model.sla import Sla
from rayflow.model.slot import Slot
from rayflow.model.units import format_time
from rayflow.oozie import el
from rayflow.oozie.coordinator.functions import anywhere, to_the_minute
from rayflow.oozie.coordinator.input_readiness import Exists, SlotInputs
from rayflow.oozie.coordinator.instances import InstanceResolver, Search
from rayflow.oozie.coordinator.partition_functions import partition_functions
from rayflow.oozie.coordinator.sla import read_sla
from rayflow.oozie.properties import with_references

_MOST_LOOKS = 10_000
"""The most paths that a dry run checks. A search for absent data goes back to the initial instance."""


def outputs_of(coordinator: Coordinator, slot: Slot) -> dict[str, list[str]]:
    outputs = {}
    for selection in coordinator.schedule.outputs:
        instances = InstanceResolver(coordinator, selection, slot)
        chosen = instances.select()
        if any(isinstance(each, Search) for each in chosen):
            raise InputError(f"the output '{selection.name}' cannot be named by coord:latest or coord:future")
        outputs[selection.name] = [instances.uri(each) for each in chosen if isinstance(each, datetime)]
    return outputs


def configuration_of(coordinator: Coordinator, slot: Slot, coordinator_id: str) -> dict[str, str]:
    """The action's own properties. The workflow gets them on top of the coordinator's."""
    own = coordinator.properties.keys() - coordinator.literal
    properties = with_references(coordinator.properties, own)
    functions = _functions(replace(coordinator, properties=properties), slot, coordinator_id)
    configuration = {}
    for name, template in coordinator.configuration.items():
        try:
            configuration[name] = el.render_with_references(template, properties, functions)
        except el.ELError as error:
            raise InputError(f"the property '{name}': {error}") from None
    return configuration


def sla_of(coordinator: Coordinator, slot: Slot, coordinator_id: str) -> Sla | None:
    sla = coordinator.schedule.sla
    if coordinator.sla:
        functions = _functions(coordinator, slot, coordinator_id)
        sla = read_sla(coordinator.sla, lambda text: el.render(text, coordinator.properties, functions))
    return sla and replace(sla, nominal_time=sla.nominal_time or slot.nominal_time)


def without_waiting(coordinator: Coordinator, slot: Slot, exists: Exists | None = None) -> Slot:
    """Returns the slot with the inputs that exist now. Without `exists`, all named ones are assumed to."""
    needs = SlotInputs(coordinator, slot)
    searches = any(isinstance(each, Search) for named in needs.named.values() for each in named)
    # Only a search or a choice among inputs depends on what is there.
    if exists and (searches or coordinator.schedule.logic):
        return replace(slot, inputs=needs.assess(exists, waited=math.inf).inputs)
    fixed = {
        name: tuple(each for each in named if isinstance(each, str)) for name, named in needs.named.items()
    }
    return replace(slot, inputs={n: uris for n, uris in fixed.items() if len(uris) == len(needs.named[n])})


def plan(
    coordinator: Coordinator, *, now: datetime, limit: int = 50, exists: Exists | None = None
) -> list[dict[str, Any]]:
    """The first slots, as JSON. A search that `exists` cannot settle is shown as it was written."""
    coordinator.schedule.check_unambiguous()
    coordinator = replace(coordinator, schedule=coordinator.schedule.starting(now))
    actions, looks = [], count()

    def bounded(uri: str) -> bool:
        if not exists or next(looks) > _MOST_LOOKS:
            raise FilesError("too many paths for a dry run")
        return exists(uri)

    for number, time in enumerate(islice(coordinator.schedule.nominal_times(), limit), 1):
        slot = Slot(number, time, created_at=max(time, now))
        try:
            try:
                slot = without_waiting(coordinator, slot, bounded)
            except FilesError:
                slot, exists = without_waiting(coordinator, slot), None
            actions.append(
                {
                    "number": number,
                    "nominal_time": format_time(time),
                    "inputs": _shown_inputs(coordinator, slot),
                    "outputs": outputs_of(coordinator, slot),
                    "properties": configuration_of(coordinator, slot, "dry-run-C"),
                }
            )
        except (InputError, OverflowError) as error:
            raise InputError(f"{coordinator.name}, at {format_time(time)}: {error}") from None
    return actions


def _shown_inputs(coordinator: Coordinator, slot: Slot) -> Mapping[str, Sequence[str]]:
    return {
        name: [each if isinstance(each, str) else each.text for each in named]
        for name, named in SlotInputs(coordinator, slot).named.items()
    }


def _functions(coordinator: Coordinator, slot: Slot, coordinator_id: str) -> el.Functions:
    zone, outputs = coordinator.schedule.processing_zone, outputs_of(coordinator, slot)

    def data_in(event: str) -> str:
        # What Oozie gives for a branch of the input logic that was not met. Workflows test for it.
        return ",".join(slot.inputs[event]) if event in slot.inputs else f"${{coord:dataIn('{event}')}}"

    return {
        **anywhere(coordinator.properties, zone),
        **partition_functions(slot.inputs, outputs),
        "coord:name": el.Function(lambda: coordinator.name),
        "coord:actionId": el.Function(lambda: f"{coordinator_id}@{slot.number}"),
        "coord:nominalTime": el.Function(lambda: to_the_minute(slot.nominal_time, zone)),
        "coord:actualTime": el.Function(lambda: to_the_minute(slot.created_at or slot.nominal_time, zone)),
        "coord:dataIn": el.Function(data_in, (str,)),
        "coord:dataOut": el.Function(lambda event: ",".join(outputs.get(event, ())), (str,)),
    }
