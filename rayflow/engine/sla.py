"""Checks a run or a slot against its SLA."""

from datetime import datetime, timedelta

from rayflow.model.clock import TICK
from rayflow.model.sla import AlertKind, Sla


def check_sla(
    sla: Sla, now: datetime, *, started_at: datetime | None, ended_at: datetime | None, succeeded: bool
) -> tuple[list[AlertKind], datetime | None]:
    """Returns the limits that are missed, and when the next will be, unless the work starts or ends first.

    As in Oozie, work that ends without succeeding misses its end, however early that is.
    """
    assert sla.nominal_time, "an SLA is judged only once it has a nominal time"
    missed, pending = [], []
    for kind, origin, seconds, reached in (
        (AlertKind.START_MISS, sla.nominal_time, sla.should_start, started_at),
        (AlertKind.END_MISS, sla.nominal_time, sla.should_end, ended_at if succeeded else None),
        (AlertKind.DURATION_MISS, started_at, sla.max_duration, ended_at),
    ):
        if origin is None or seconds is None:
            continue
        limit = origin + timedelta(seconds=seconds)
        if reached and reached <= limit:
            continue
        if reached or ended_at or now > limit:
            missed.append(kind)
        else:
            pending.append(limit + TICK)
    return missed, min(pending, default=None)
