"""A schedule that is resolved, and ready to be stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from rayflow.engine.coordinator_events import TakenOver
from rayflow.files.filesystem import Files
from rayflow.model.errors import Problem
from rayflow.model.graph import WorkflowGraph
from rayflow.model.ids import JobKind
from rayflow.model.run import Code, RunSpec, Source
from rayflow.model.schedule import Coordinator, Schedule
from rayflow.oozie.coordinator.loading import files_of


@dataclass(frozen=True, slots=True)
class ScheduleSpec:
    """A coordinator or a bundle. A schedule from Python or from flags is a coordinator too."""

    template: RunSpec
    """What its slots' runs start from. It has a graph only if that is the same for every slot."""
    definition: Coordinator | None
    """None for a bundle."""
    members: tuple["ScheduleSpec", ...] = ()
    kick_off: datetime | None = None
    warnings: tuple[Problem, ...] = ()
    take_over: TakenOver | None = None
    """How a coordinator that is being deployed starts."""

    @classmethod
    def of_run(cls, spec: RunSpec, schedule: Schedule, *, traced: bool = False) -> Self:
        """Each slot runs `spec` at its own time. With `traced`, each resolves the deployed code anew."""
        properties = {name: value for name, value in spec.params.items() if isinstance(value, str)}
        return cls(spec, Coordinator(spec.workflow.name, schedule, properties, traced=traced))

    @staticmethod
    def template_of(
        name: str,
        params: Mapping[str, Any],
        code: Code,
        mounts: Mapping[str, str],
        source: Source | None,
        workdir: str | None,
    ) -> RunSpec:
        """A template with no graph."""
        now = datetime.now(UTC).replace(microsecond=0)
        return RunSpec(WorkflowGraph(name, "", {}), params, code, now, now, mounts, source, workdir)

    @property
    def kind(self) -> JobKind:
        return JobKind.COORDINATOR if self.definition else JobKind.BUNDLE

    @property
    def name(self) -> str:
        return self.template.workflow.name

    def named(self, name: str) -> Self:
        template = replace(self.template, workflow=replace(self.template.workflow, name=name))
        return replace(
            self, template=template, definition=self.definition and replace(self.definition, name=name)
        )


def files_for(definition: Coordinator, template: RunSpec) -> Files:
    return files_of(template.code.app_uri, definition.properties, Files(template.mounts))


def timed(spec: RunSpec, definition: Coordinator, nominal_time: datetime) -> RunSpec:
    data_time = nominal_time + timedelta(seconds=definition.schedule.data_offset)
    return replace(spec, nominal_time=nominal_time, data_time=data_time, zone=definition.schedule.zone)
