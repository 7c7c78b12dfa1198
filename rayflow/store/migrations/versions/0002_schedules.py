"""Schedules, their slots, SLAs and the outbox."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _reference(name: str, table: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


def _create_log(name: str, *columns: sa.Column[Any]) -> None:
    serial = sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)
    op.create_table(name, serial, *columns, sqlite_autoincrement=True)


def upgrade() -> None:
    op.create_table(
        "schedules",
        _reference("id", "runs"),
        *_required(sa.Integer, "revision"),
        *_required(sa.Boolean, "retired"),
        *_required(sa.Text, "progress"),
        *_optional(sa.Text, "app", "tended_by"),
        *_optional(sa.Double, "wake_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("schedules_by_app", "schedules", ["app"], unique=True)
    op.create_index("schedules_by_wake", "schedules", ["wake_at"])
    op.create_index("schedules_by_keeper", "schedules", ["tended_by"])
    op.create_table(
        "coordinators",
        _reference("id", "schedules"),
        *_required(sa.Text, "definition"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "slots",
        _reference("schedule_id", "schedules"),
        *_required(sa.BigInteger, "number"),
        *_required(sa.Double, "nominal_time"),
        *_required(sa.Text, "status", "phase", "slot"),
        *_optional(sa.Text, "run_id"),
        *_optional(sa.Double, "ended_at"),
        sa.PrimaryKeyConstraint("schedule_id", "number"),
    )
    op.create_index("slots_by_time", "slots", ["schedule_id", "nominal_time"])
    op.create_index("slots_by_phase", "slots", ["schedule_id", "phase", "nominal_time", "number"])
    op.create_index("slots_by_run", "slots", ["run_id"])
    op.create_table("duties", *_required(sa.Text, "name", "owner"), sa.PrimaryKeyConstraint("name"))
    _create_log("notices", *_required(sa.Text, "uri"), *_required(sa.Double, "created_at"))
    op.create_table(
        "watches",
        _reference("run_id", "runs"),
        *_required(sa.Text, "scope", "seen"),
        *_required(sa.Boolean, "of_run", "of_actions"),
        sa.PrimaryKeyConstraint("run_id"),
    )
    _create_log("changes", *_required(sa.Text, "run_id", "scope", "node", "status"))
    op.create_table(
        "slas",
        _reference("run_id", "runs"),
        *_required(sa.Text, "part", "scope", "name", "sla", "missed"),
        *_required(sa.Boolean, "succeeded"),
        *_optional(sa.Double, "started_at", "ended_at", "check_at"),
        sa.PrimaryKeyConstraint("run_id", "part"),
    )
    op.create_index("slas_by_check", "slas", ["check_at"])
    _create_log(
        "deliveries",
        _reference("run_id", "runs"),
        *_required(sa.Text, "scope", "contact", "route"),
        *_required(sa.Double, "created_at"),
        *_required(sa.Integer, "attempts"),
        *_optional(sa.Text, "alert", "error"),
        *_optional(sa.Double, "due_at"),
    )
    op.create_index("deliveries_by_due", "deliveries", ["due_at"])
    op.create_index("deliveries_by_run", "deliveries", ["run_id", "due_at"])
