"""The tables of schedules and alerts. A change here needs a revision in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

from rayflow.model.schedule import Coordinator
from rayflow.model.sla import AlertKind, Sla
from rayflow.model.slot import Progress, Slot
from rayflow.store.codec import Model, UsersText
from rayflow.store.tables import metadata


def _reference(name: str, table: str, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


# A coordinator or a bundle. Its name, status and owner are in `runs`, and its code in `specs`.
schedules = sa.Table(
    "schedules",
    metadata,
    _reference("id", "runs", primary_key=True),
    sa.Column("app", sa.Text),
    # Counts the changes of its definition, so that work done for an older one is known for stale.
    sa.Column("revision", sa.Integer, nullable=False),
    # The latest version of its app, or of its bundle, has no such schedule.
    sa.Column("retired", sa.Boolean, nullable=False),
    sa.Column("progress", Model(Progress), nullable=False),
    sa.Column("wake_at", sa.Double),
    # The timekeeper that is looking for its data or preparing its runs.
    sa.Column("tended_by", sa.Text),
    sa.Index("schedules_by_app", "app", unique=True),
    sa.Index("schedules_by_wake", "wake_at"),
    sa.Index("schedules_by_keeper", "tended_by"),
)

# Apart from `schedules`, because it is large and that row is rewritten for every slot.
coordinators = sa.Table(
    "coordinators",
    metadata,
    _reference("id", "schedules", primary_key=True),
    sa.Column("definition", Model(Coordinator), nullable=False),
)

slots = sa.Table(
    "slots",
    metadata,
    _reference("schedule_id", "schedules", primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    # These five repeat parts of `slot`, to be searched by.
    sa.Column("nominal_time", sa.Double, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("phase", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("ended_at", sa.Double),
    sa.Column("slot", Model(Slot), nullable=False),
    sa.Index("slots_by_time", "schedule_id", "nominal_time"),
    sa.Index("slots_by_phase", "schedule_id", "phase", "nominal_time", "number"),
    sa.Index("slots_by_run", "run_id"),
    sa.Index("slots_by_status", "schedule_id", "status", "number"),
)

# Which row of `owners` holds a duty that only one process has at a time.
duties = sa.Table(
    "duties",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
)

# Paths that are said to be ready, until the timekeeper has looked.
notices = sa.Table(
    "notices",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("uri", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)

# The runs whose changes matter to a schedule, an SLA or a listener. Here and below, `scope` is the job
# that was submitted: the bundle, coordinator or workflow at the top.
watches = sa.Table(
    "watches",
    metadata,
    _reference("run_id", "runs", primary_key=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("of_run", sa.Boolean, nullable=False),
    sa.Column("of_actions", sa.Boolean, nullable=False),
    # The last status that was acted on, by node. The run's own is under the empty name.
    sa.Column("seen", Model(dict[str, str]), nullable=False),
)

# Written with the change itself, and deleted with what follows from it.
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)

slas = sa.Table(
    "slas",
    metadata,
    _reference("run_id", "runs", primary_key=True),
    # An action's name or a slot's number. Empty for the run itself.
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("sla", Model(Sla), nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    sa.Column("succeeded", sa.Boolean, nullable=False),
    sa.Column("missed", Model(tuple[AlertKind, ...]), nullable=False),
    sa.Column("check_at", sa.Double),
    sa.Index("slas_by_check", "check_at"),
)

# The outbox. A row stays as the record of what was sent.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    _reference("run_id", "runs", nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("contact", UsersText, nullable=False),
    # A webhook's host and port, or "mail".
    sa.Column("route", sa.Text, nullable=False),
    # Null for one of Oozie's notifications, whose URL says it all.
    sa.Column("alert", Model(dict[str, Any])),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    # Null once it was delivered or given up.
    sa.Column("due_at", sa.Double),
    sa.Column("error", UsersText),
    sa.Index("deliveries_by_due", "due_at"),
    sa.Index("deliveries_by_run", "run_id", "due_at"),
    sqlite_autoincrement=True,
)
