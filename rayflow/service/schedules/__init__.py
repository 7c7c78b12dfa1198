"""Durable schedules: starting, controlling and showing them, and the timekeeper that runs them."""

from rayflow.model.run import is_schedule
from rayflow.service.schedules.backfills import backfill
from rayflow.service.schedules.blueprints import (
    Blueprint,
    deploy,
    describe_update,
    of_app,
    of_run,
    read_app,
    start,
    update,
)
from rayflow.service.schedules.control import (
    change,
    forget,
    ignore_slots,
    kill,
    kill_slots,
    path_ready,
    rerun,
    rerunning,
    resume,
    suspend,
    trigger,
)
from rayflow.service.schedules.preparing import spec_for_trigger
from rayflow.service.schedules.timekeeper import Timekeeper
from rayflow.service.schedules.views import (
    alerts,
    describe,
    listing,
    next_times,
    slas,
    slots,
    slots_json,
    summary_of,
)
from rayflow.store.schedules import deployed

__all__ = [
    "Blueprint",
    "Timekeeper",
    "alerts",
    "backfill",
    "change",
    "deploy",
    "deployed",
    "describe",
    "describe_update",
    "forget",
    "ignore_slots",
    "is_schedule",
    "kill",
    "kill_slots",
    "listing",
    "next_times",
    "of_app",
    "of_run",
    "path_ready",
    "read_app",
    "rerun",
    "rerunning",
    "resume",
    "slas",
    "slots",
    "slots_json",
    "spec_for_trigger",
    "start",
    "summary_of",
    "suspend",
    "trigger",
    "update",
]  # fmt: skip
