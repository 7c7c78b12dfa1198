"""Resolves the runs of deployed apps: for a trigger, for a schedule's slot, and for a rerun."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from rayflow.model.errors import ForbiddenError, InputError, did_you_mean
from rayflow.model.run import RunSpec, Source, Triggered
from rayflow.model.schedule import Coordinator
from rayflow.model.slot import Slot
from rayflow.model.values import as_properties, without_nulls
from rayflow.oozie.properties import with_references
from rayflow.oozie.taint.guard import texts_in
from rayflow.oozie.taint.propagation import MARKER, as_triggered, markers_for, tainted_properties
from rayflow.oozie.taint.sinks import SETTINGS, TaintSink, is_word, mentions, worst_sink
from rayflow.store import apps, schedules
from rayflow.store.apps import Version
from rayflow.submission import coordinator_runs
from rayflow.submission.requests import Submission
from rayflow.submission.resolve import Resolver


@dataclass(frozen=True, slots=True)
class SlotStart:
    """What is needed to resolve a slot's run, which happens outside the schedule's transaction."""

    schedule_id: str
    definition: Coordinator
    template: RunSpec
    """The schedule's, at the slot's time."""
    slot: Slot
    triggered_run: RunSpec | None = None
    """The former run of a slot that a trigger made. Only that holds the trigger's parameters."""


class RunSpecTemplate:
    """An app that is resolved once with markers for its parameters, so that a trigger only fills them in.

    `evaluated` has the templates that went into the graph as it was read, if they are known.
    """

    def __init__(self, spec: RunSpec, marks: Mapping[str, str], evaluated: Collection[str] | None) -> None:
        self._spec, self._marks = spec, marks
        self._marked = {name: text for name, text in spec.params.items() if MARKER in str(text)}
        self.is_exact = not (
            evaluated is None
            or MARKER in repr(spec.workflow)
            or any(name.startswith(SETTINGS) or "${" in text for name, text in self._marked.items())
            or (self._marked and any(mentions(template, self._marked) for template in evaluated))
        )
        """Whether `fill` gives just what reading the app with those values would."""

    @cached_property
    def _tainted(self) -> dict[str, list[str]]:
        return tainted_properties(self._spec.workflow, self._spec.params, self._marks)

    @cached_property
    def _worst_sinks(self) -> dict[str, TaintSink]:
        sinks = {}
        for name in self._marks:
            properties = [each for each, held in self._tainted.items() if name in held]
            sinks[name] = worst_sink(self._spec.workflow, properties)
        return sinks

    def triggered(self, params: Mapping[str, Any]) -> Triggered:
        """For the run of an Oozie app that has these values from a trigger-only token."""
        words = {name: is_word(value) for name, value in as_properties(params).items()}
        return as_triggered(self._tainted, words)

    def objection(self, params: Mapping[str, Any]) -> str | None:
        """Why a trigger-only token may not give an Oozie app these values."""
        for name, value in as_properties(params).items():
            if why := self._worst_sinks[name].objection(value):
                return f"a trigger-only token may not give '{name}' this value: {why}"
        return None

    def fill(self, params: Mapping[str, Any], at: datetime, source: Source) -> RunSpec:
        """For an Oozie app, `params` must be text."""
        values = {self._marks[name].replace(MARKER, ""): value for name, value in params.items()}
        filled = {name: _filled(text.split(MARKER), values) for name, text in self._marked.items()}
        merged = {**self._spec.params, **filled}
        is_marked = source.restricted and not self._spec.workflow.result_of
        triggered = self.triggered(params) if is_marked else self._spec.triggered
        return replace(
            self._spec, params=merged, nominal_time=at, data_time=at, source=source, triggered=triggered
        )


def _filled(pieces: list[str], values: Mapping[str, Any]) -> Any:
    """`pieces` alternate between plain text and keys of `values`. A lone key keeps its value's type."""
    if len(pieces) == 3 and not pieces[0] and not pieces[2]:
        return values[pieces[1]]
    return "".join(values[piece] if at % 2 else piece for at, piece in enumerate(pieces))


def for_trigger(
    resolver: Resolver, version: Version, params: Mapping[str, Any], at: datetime, *, restricted: bool = False
) -> RunSpec:
    """With `restricted`, the values come from a trigger-only token."""
    triggered = _check_restricted(resolver, version, params) if restricted else None
    spec = _resolve(resolver, version, params, at, source_of(version, params, restricted=restricted))
    return replace(spec, triggered=triggered)


def for_rerun(resolver: Resolver, version: Version, earlier: RunSpec, params: Mapping[str, Any]) -> RunSpec:
    """Moves a run to this version. What a trigger-only token had set is checked again against it."""
    source = earlier.source
    assert source
    kept = {name: source.params[name] for name in source.restricted if name not in params}
    restricted = without_nulls(kept)
    triggered = _check_restricted(resolver, version, restricted)
    # An earlier rerun's -D may have named a secret.
    named = [n for n in earlier.workflow.secret_properties if source.params.get(n) == earlier.params[n]]
    merged = without_nulls({**with_references(source.params, named), **params})
    fresh = replace(source_of(version, merged), restricted=tuple(restricted))
    spec = _resolve(resolver, version, merged, earlier.nominal_time, fresh)
    return replace(spec, data_time=earlier.data_time, triggered=triggered)


def for_slot(resolver: Resolver, start: SlotStart) -> RunSpec:
    """Every slot takes the version that its schedule has now, whether the clock or a trigger made it."""
    template, earlier, source = start.template, start.triggered_run, start.template.source
    if start.definition.app_path and not earlier:
        return coordinator_runs.spec_of_slot(
            resolver, start.schedule_id, start.definition, template, start.slot
        )
    if not (source and source.app and source.version) or (earlier and not earlier.source):
        return earlier or template
    with resolver.store.database.read() as connection:
        version = apps.get(connection, source.app, source.version)
    if earlier:
        return for_rerun(resolver, version, earlier, {})
    spec = _resolve(resolver, version, {}, template.nominal_time, source)
    return replace(spec, data_time=template.data_time)


def template_for(resolver: Resolver, version: Version, names: tuple[str, ...]) -> RunSpecTemplate:
    """Raises `InputError` if the app cannot be read with just any values for these parameters."""
    marks, evaluated = markers_for(names), list[str]()
    if version.manifest.kind == "coordinator":
        return RunSpecTemplate(_resolve(resolver, version, marks, datetime.now(UTC), None), marks, None)
    spec = resolver.resolve(Submission(version.package), version.manifest, marks, evaluated)
    return RunSpecTemplate(spec, marks, evaluated)


def source_of(version: Version, params: Mapping[str, Any] = {}, *, restricted: bool = False) -> Source:
    names = tuple(params) if restricted else ()
    return Source(version.app, dict(params), app=version.app, version=version.number, restricted=names)


def _resolve(
    resolver: Resolver, version: Version, params: Mapping[str, Any], at: datetime, source: Source | None
) -> RunSpec:
    if not version.manifest.has_slots:
        return resolver.resolve(Submission(version.package, source, at), version.manifest, params)
    with resolver.store.database.read() as connection:
        schedule_id = schedules.of_app(connection, version.app)
    assert schedule_id, "a purge keeps the schedule of a deployed app"
    return replace(coordinator_runs.spec_for_trigger(resolver, schedule_id, params, at), source=source)


def _check_restricted(resolver: Resolver, version: Version, params: Mapping[str, Any]) -> Triggered | None:
    """Refuses values that a trigger-only token may not set. The rest are marked, for workers to check."""
    allowed = version.manifest.parameters
    for name in (each for each in params if each not in allowed):
        raise ForbiddenError(
            f"a trigger-only token may set only the parameters that {version.app} declares "
            f"({', '.join(allowed) or 'none'}), not {name!r:.100}{did_you_mean(name[:100], allowed)}"
        )
    if params and version.manifest.kind in ("workflow", "coordinator"):
        try:
            template = template_for(resolver, version, tuple(params))
        except InputError:
            _resolve(resolver, version, params, datetime.now(UTC), None)  # Raises any other fault.
            raise ForbiddenError(
                f"a trigger-only token may not set rayflow's own settings, such as retries, "
                f"and {version.app} takes one from {' or '.join(params)}"
            ) from None
        if objection := template.objection(params):
            raise ForbiddenError(objection)
        return template.triggered(params)
    texts = tuple(dict.fromkeys(texts_in(list(params.values())))) if version.manifest.kind == "python" else ()
    return Triggered(texts=texts) if texts else None
