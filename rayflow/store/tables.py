"""Every SQL table. A change here needs a revision in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

from rayflow.model.approval import Answer
from rayflow.model.fanout import AttemptHistory, Chunk, Counts, FanOutState, PastFanOut
from rayflow.model.named_secret import NamedSecret
from rayflow.model.pool import Pool
from rayflow.model.records import NodeRecord, PastRound, RunState
from rayflow.model.reports import Content, Entry
from rayflow.model.sla import AlertKind, Sla
from rayflow.store.column_types import EncryptableText, JsonModel

metadata = sa.MetaData()
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _table(name: str, *parts: sa.schema.SchemaItem, **options: Any) -> sa.Table:
    return sa.Table(name, metadata, *parts, **options)


def _reference(name: str, table: str, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


# Runs

counters = _table(
    "counters",
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

owners = _table(
    "owners",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("born", sa.Double, nullable=False),
    sa.Column("is_runner", sa.Boolean, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

runs = _table(
    "runs",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("serial", sa.BigInteger, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("nominal_time", sa.Double, nullable=False),
    # The workflow or schedule that started it.
    sa.Column("parent_id", sa.Text),
    # The top-level run, which shares its owner with its sub-workflows. For that run, its own id.
    sa.Column("root_id", sa.Text, nullable=False),
    # How many times it was rerun.
    sa.Column("number", sa.Integer, nullable=False),
    # Submitted, but not to be started until it is released.
    sa.Column("held", sa.Boolean, nullable=False),
    sa.Column("owner", sa.Text),
    sa.Column("epoch", sa.Integer, nullable=False),
    # `status` and `ended_at` repeat parts of `state`, to be searched by.
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("state", JsonModel(RunState), nullable=False),
    sa.Column("waiting_for", JsonModel(tuple[str, ...])),
    # As `RunSpec.rank`.
    sa.Column("rank", sa.Integer, nullable=False, server_default="0"),
    # The last owner that was lost, and the process that gives it a runner apart since it may be the cause.
    sa.Column("lost_by", sa.Text),
    sa.Column("isolated_by", sa.Text),
    sa.Index("runs_by_name", "name", "serial"),
    sa.Index("runs_by_status", "status", "serial"),
    sa.Index("runs_by_parent", "parent_id"),
    sa.Index("runs_by_root", "root_id"),
    sa.Index("runs_by_owner", "ended_at", "owner", "held", "serial"),
)


# Apart from `runs`, because it is large and that row is rewritten at every commit.
specs = _table(
    "specs",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("spec", JsonModel("rayflow.model.run:RunSpec"), nullable=False),
)

# What runs are found by. See `param_index.py`.
param_index = _table(
    "param_index",
    sa.Column(
        "serial",
        _SERIAL,
        sa.ForeignKey("runs.serial", ondelete="CASCADE"),
        primary_key=True,
        autoincrement=False,
    ),
    sa.Column("digests", sa.Text, nullable=False),
)

past_rounds = _table(
    "past_rounds",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    # Repeats a part of `outcome`, to be searched by.
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("outcome", JsonModel(PastRound), nullable=False),
    sa.Index("past_rounds_by_status", "status", "run_id"),
)

nodes = _table(
    "nodes",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("record", JsonModel(NodeRecord), nullable=False),
)

# The progress, reports and checks of each action's latest attempt.
reports = _table(
    "reports",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    # A digest of the name, which is itself encrypted in a run that has secrets.
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False),
    # Repeats a part of `entry`, so that a list of runs reads nothing else.
    sa.Column("is_warning", sa.Boolean, nullable=False),
    sa.Column("entry", JsonModel(Entry), nullable=False),
    sa.Column("content", JsonModel(Content)),
    sa.Index("reports_by_warning", "run_id", "is_warning"),
)

# The latest question of each approval.
approvals = _table(
    "approvals",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("question", JsonModel(str), nullable=False),
    sa.Column("asked_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("answer", JsonModel(Answer)),
    sa.Index("approvals_by_state", "is_open", "asked_at"),
)

commands = _table(
    "commands",
    sa.Column("id", sa.Integer, primary_key=True),
    _reference("run_id", "runs", nullable=False),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("arguments", JsonModel(dict[str, Any]), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("done", sa.Boolean, nullable=False),
    sa.Column("reply", JsonModel(Any)),
    sa.Index("commands_by_run", "run_id"),
    sa.Index("commands_to_do", "done", "id"),
    sqlite_autoincrement=True,
)

fan_outs = _table(
    "fan_outs",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("state", JsonModel(FanOutState), nullable=False),
    sa.Column("running", JsonModel(dict[int, tuple[str, str, float]]), nullable=False),
)


def _of_a_fan_out() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.ForeignKeyConstraint(["run_id", "node"], ["fan_outs.run_id", "fan_outs.node"], ondelete="CASCADE"),
    ]


# Only chunks with open or failed subtasks have a row. Masks are deflated and in base 64.
chunks = _table(
    "chunks",
    *_of_a_fan_out(),
    sa.Column("chunk", JsonModel(Chunk), nullable=False),
    sa.Column("open", JsonModel(list[tuple[AttemptHistory, str]]), nullable=False),
    sa.Column("failed", JsonModel(dict[int, str]), nullable=False),
)

segments = _table(
    "segments",
    *_of_a_fan_out(),
    sa.Column("round", sa.Integer, nullable=False),
    sa.Column("rows", sa.Integer, nullable=False),
    sa.Column("succeeded", sa.Integer, nullable=False),
    sa.Column("first_id", sa.BigInteger, nullable=False),
    sa.Column("last_id", sa.BigInteger, nullable=False),
)

past_fan_outs = _table(
    "past_fan_outs",
    _reference("run_id", "runs", primary_key=True),
    # As in `past_rounds`.
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("counts", JsonModel(Counts), nullable=False),
    sa.Column("ledger", JsonModel(PastFanOut), nullable=False),
)

# Where later runs find a step's value, or the values of a map, among this run's files.
cache_entries = _table(
    "cache_entries",
    sa.Column("id", _SERIAL, primary_key=True),
    _reference("run_id", "runs", nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("made_at", sa.Double, nullable=False),
    sa.Column("content", JsonModel("rayflow.model.cache:Cached"), nullable=False),
    sa.Index("cache_entries_by_key", "key"),
    sa.Index("cache_entries_by_run", "run_id"),
    sqlite_autoincrement=True,
)


# Pools

pools = _table(
    "pools",
    sa.Column("name", sa.Text, primary_key=True),
    # The limits that code has given, and the serial number of the newest run that gave any.
    sa.Column("declared", JsonModel(Pool)),
    sa.Column("declared_by", sa.BigInteger, nullable=False),
    # The limits that `rayflow pools set` has given.
    sa.Column("override", JsonModel(Pool)),
    # How far the rate is used up: by tickets that were granted, and by work that has got a worker.
    sa.Column("admitted_until", sa.Double, nullable=False),
    sa.Column("started_until", sa.Double, nullable=False),
    # The apps that were served last, the latest at the end.
    sa.Column("turns", JsonModel(list[str]), nullable=False),
)

# One for each attempt or batch that waits for a pool, or is in it.
pool_tickets = _table(
    "pool_tickets",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("pool", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("app", sa.Text, nullable=False),
    sa.Column("rank", sa.Integer, nullable=False),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("starts", sa.Integer, nullable=False),
    sa.Column("outlives_owner", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("granted", sa.Boolean, nullable=False),
    # Set once its owner is gone: when none of that owner's work can still be running.
    sa.Column("expires_at", sa.Double),
    sa.Index("pool_tickets_by_pool", "pool", "granted", "app", "rank", "created_at"),
)


# Schedules and alerts

# A coordinator or a bundle. Its name, status and owner are in `runs`, and its code in `specs`.
schedules = _table(
    "schedules",
    _reference("id", "runs", primary_key=True),
    sa.Column("app", sa.Text),
    # Counts the changes of the definition, so that work done for an older revision can be discarded.
    sa.Column("revision", sa.Integer, nullable=False),
    # The latest version of its app, or of its bundle, has no such schedule.
    sa.Column("retired", sa.Boolean, nullable=False),
    sa.Column("progress", JsonModel("rayflow.model.slot:CoordinatorProgress"), nullable=False),
    sa.Column("wake_at", sa.Double),
    # The scheduler that is polling for its data or preparing its runs.
    sa.Column("tended_by", sa.Text),
    sa.Index("schedules_by_app", "app", unique=True),
    sa.Index("schedules_by_wake", "wake_at"),
    sa.Index("schedules_by_keeper", "tended_by"),
)

# Apart from `schedules`, because it is large and that row is rewritten for every slot.
coordinators = _table(
    "coordinators",
    _reference("id", "schedules", primary_key=True),
    sa.Column("definition", JsonModel("rayflow.model.schedule:Coordinator"), nullable=False),
)

slots = _table(
    "slots",
    _reference("schedule_id", "schedules", primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    # These five repeat parts of `slot`, to be searched by.
    sa.Column("nominal_time", sa.Double, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("phase", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("ended_at", sa.Double),
    sa.Column("slot", JsonModel("rayflow.model.slot:Slot"), nullable=False),
    sa.Index("slots_by_time", "schedule_id", "nominal_time"),
    sa.Index("slots_by_phase", "schedule_id", "phase", "nominal_time", "number"),
    sa.Index("slots_by_run", "run_id"),
    sa.Index("slots_by_status", "schedule_id", "status", "number"),
)

# Leader election: which row of `owners` has a role that only one process may have at a time.
duties = _table(
    "duties",
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
)

# Paths that users have reported as ready, so that schedulers check them at once.
notices = _table(
    "notices",
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("uri", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)

# The runs whose changes matter to a schedule, an SLA or a listener. Here and below, `scope` is the job
# that was submitted: the bundle, coordinator or workflow at the top.
watches = _table(
    "watches",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("of_run", sa.Boolean, nullable=False),
    sa.Column("of_actions", sa.Boolean, nullable=False),
    # The last status that was acted on, by node. The run's own is under the empty name.
    sa.Column("seen", JsonModel(dict[str, str]), nullable=False),
    # The last OpenLineage event of this round, or empty before the first. Null if the run emits none.
    sa.Column("lineage", sa.Text),
)

# Status changes. A row is written with its change, and deleted when a scheduler has acted on it.
changes = _table(
    "changes",
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)

slas = _table(
    "slas",
    _reference("run_id", "runs", primary_key=True),
    # An action's name or a slot's number. Empty for the run itself.
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("sla", JsonModel(Sla), nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    sa.Column("succeeded", sa.Boolean, nullable=False),
    sa.Column("missed", JsonModel(tuple[AlertKind, ...]), nullable=False),
    sa.Column("check_at", sa.Double),
    sa.Index("slas_by_check", "check_at"),
)

# The outbox. A row stays as the record of what was sent.
deliveries = _table(
    "deliveries",
    sa.Column("id", _SERIAL, primary_key=True),
    _reference("run_id", "runs", nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("contact", EncryptableText, nullable=False),
    # A webhook's host and port, or "mail".
    sa.Column("route", sa.Text, nullable=False),
    # Null for one of Oozie's notifications, which sends nothing but its URL.
    sa.Column("alert", JsonModel(dict[str, Any])),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    # Null once it was delivered or given up.
    sa.Column("due_at", sa.Double),
    sa.Column("error", EncryptableText),
    sa.Index("deliveries_by_due", "due_at"),
    sa.Index("deliveries_by_run", "run_id", "due_at"),
    sqlite_autoincrement=True,
)


# Datasets. `dataset` is a key that `store/datasets.py` makes, and `label` is as `Instance.label`.

# A purge keeps these rows, or old flags would count as new.
dataset_instances = _table(
    "dataset_instances",
    sa.Column("dataset", sa.Text, primary_key=True),
    sa.Column("label", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("is_done", sa.Boolean, nullable=False),
    # When its files were last changed, by their filesystem. Null until a run's version has been looked at.
    sa.Column("modified", sa.Double),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("run_id", sa.Text),
)


def _of_a_version() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("dataset", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        # As in the spec of the run that makes it. They pass on to the runs that it starts.
        sa.Column("is_backfill", sa.Boolean, nullable=False),
        sa.Column("no_cache", sa.Boolean, nullable=False),
    ]


# What each run writes. `version` is set when the run succeeds.
dataset_writes = _table(
    "dataset_writes",
    _reference("run_id", "runs", primary_key=True),
    *_of_a_version(),
    sa.Column("version", sa.Integer),
    sa.Index("dataset_writes_by_dataset", "dataset", "version"),
)

# For each schedule that data starts: those datasets, and the ones that it makes.
dataset_links = _table(
    "dataset_links",
    _reference("schedule_id", "schedules", primary_key=True),
    sa.Column("dataset", sa.Text, primary_key=True),
    sa.Column("is_output", sa.Boolean, primary_key=True),
    sa.Column("since", sa.Double, nullable=False),
    sa.Index("dataset_links_by_dataset", "dataset"),
)

# A row is written with its version, and deleted in the transaction that gives that version a slot.
dataset_arrivals = _table(
    "dataset_arrivals",
    _reference("schedule_id", "schedules", primary_key=True),
    *_of_a_version(),
    sa.Column("version", sa.Integer, primary_key=True),
    # Whether its schedule has been woken for it.
    sa.Column("is_noticed", sa.Boolean, nullable=False),
)


# Tokens, apps and outside jobs

tokens = _table(
    "tokens",
    # Never reused, since the audit trail identifies a token only by this name.
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("app", sa.Text),
    # For a gateway's first token, that gateway's host and home folder.
    sa.Column("origin", sa.Text),
    # For a first token, until when each gateway that has it is taken to be running. Null once it is revoked.
    sa.Column("held_by", JsonModel(dict[str, float])),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
)

apps = _table(
    "apps",
    sa.Column("name", sa.Text, primary_key=True),
    # The version that new runs take. After a rollback it is not the highest, and 0 is none.
    sa.Column("version", sa.Integer, nullable=False),
)

app_versions = _table(
    "app_versions",
    sa.Column("app", sa.Text, sa.ForeignKey("apps.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("package", JsonModel("rayflow.model.package:Package"), nullable=False),
    sa.Column("manifest", JsonModel("rayflow.model.package:Manifest"), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("choices", JsonModel("rayflow.model.package:DeployOptions")),
)

# Idempotency keys. One lasts as long as its run.
request_keys = _table(
    "request_keys",
    # The app that was triggered, or empty for an upload.
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    _reference("run_id", "runs", nullable=False),
    sa.Column("digest", sa.Text),
    sa.Index("request_keys_by_run", "run_id"),
)

# The latest attempt of each action that has a callback URL or an outside job.
outside_jobs = _table(
    "outside_jobs",
    _reference("run_id", "runs", primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("run_number", sa.Integer, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("job", JsonModel(dict[str, Any])),
    sa.Column("answer", JsonModel(dict[str, Any])),
)

# Where callbacks can be sent. Each gateway renews its `started_at`, and the newest is handed out.
gateways = _table(
    "gateways",
    sa.Column("url", sa.Text, primary_key=True),
    sa.Column("started_at", sa.Double, nullable=False),
)

# Who changed what, where the subject is not a run: a run's changes are in `commands`.
audit = _table(
    "audit",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)


# Secrets

# The highest number is the one to encrypt with. See `keyring.py`.
data_keys = _table(
    "data_keys",
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("encrypted", sa.Text, nullable=False),
)

named_secrets = _table(
    "named_secrets",
    sa.Column("name", sa.Text, primary_key=True),
    # Repeats a part of `secret`, so that a list needs no key.
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("secret", JsonModel(NamedSecret), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
)

# What is masked in a run and its sub-workflows. Only a run that has a row here is encrypted.
run_secrets = _table(
    "run_secrets",
    _reference("root_id", "runs", primary_key=True),
    sa.Column("secrets", JsonModel(list[str]), nullable=False),
)
