"""The last step of the way in: a resolved job is written to the store."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from rayflow.model.run import RunSpec
from rayflow.schedules import lifecycle, operations
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import run_writes, runs


@dataclass(frozen=True, slots=True)
class NewJob:
    spec: RunSpec | ScheduleSpec
    user: str
    owner: str | None = None
    """The process that runs it to its end. With None it queues for any gateway."""
    held: bool = False
    """Whether it waits for `resume` before it starts."""
    schedule_id: str | None = None
    """For a trigger: the schedule whose concurrency limit it waits for."""


def enqueue(connection: sa.Connection, jobs: Sequence[NewJob]) -> list[runs.RunRow]:
    """Returns their rows, in order. Plain runs are written together, since triggers come in bursts."""
    rows, plain = {}, {}
    for index, job in enumerate(jobs):
        if isinstance(job.spec, ScheduleSpec):
            job_id = lifecycle.start(connection, job.spec, user=job.user, owner=job.owner, held=job.held)
            rows[index] = runs.get(connection, job_id)
        elif job.schedule_id:
            rows[index] = operations.trigger(connection, job.schedule_id, job.spec, user=job.user)
        else:
            plain[index] = job.spec, job.user, job.owner, job.held
    rows.update(zip(plain, run_writes.create_all(connection, list(plain.values())), strict=True))
    return [rows[index] for index in range(len(jobs))]
