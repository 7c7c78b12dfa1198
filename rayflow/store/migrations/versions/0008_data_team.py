"""Dataset versions, cached values, reports, approvals, earlier rounds, and the index of parameters."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    _add_search()
    _add_reports()
    _add_datasets()
    _add_cache()


def _add_search() -> None:
    serial, of_run = (
        sa.BigInteger().with_variant(sa.Integer, "sqlite"),
        sa.ForeignKey("runs.serial", ondelete="CASCADE"),
    )
    op.create_table(
        "param_index",
        sa.Column("serial", serial, of_run, primary_key=True, autoincrement=False),
        sa.Column("digests", sa.Text, nullable=False),
    )
    # `store/migrations/index_params.py` fills it, since that can need the key.
    op.execute(
        "INSERT INTO counters (name, value) SELECT 'index params until', value FROM counters "
        "WHERE name = 'serial' AND value > 0"
    )
    op.create_table(
        "past_rounds",
        _run_id(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
    )
    op.create_index("past_rounds_by_status", "past_rounds", ["status", "run_id"])
    op.create_table(
        "past_fan_outs",
        _run_id(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("counts", sa.Text, nullable=False),
        sa.Column("ledger", sa.Text, nullable=False),
    )


def _add_cache() -> None:
    op.create_table(
        "cache_entries",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("made_at", sa.Double, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("cache_entries_by_key", "cache_entries", ["key"])
    op.create_index("cache_entries_by_run", "cache_entries", ["run_id"])


def _add_reports() -> None:
    op.add_column("watches", sa.Column("lineage", sa.Text))
    op.create_table(
        "reports",
        _run_id(),
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("is_warning", sa.Boolean, nullable=False),
        sa.Column("entry", sa.Text, nullable=False),
        sa.Column("content", sa.Text),
    )
    op.create_index("reports_by_warning", "reports", ["run_id", "is_warning"])
    op.create_table(
        "approvals",
        _run_id(),
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double),
        sa.Column("is_open", sa.Boolean, nullable=False),
        sa.Column("answer", sa.Text),
    )
    op.create_index("approvals_by_state", "approvals", ["is_open", "asked_at"])


def _add_datasets() -> None:
    def instance() -> list[sa.schema.SchemaItem]:
        names = (sa.Column(name, sa.Text, primary_key=True) for name in ("dataset", "label"))
        return [*names, sa.Column("time", sa.Double, nullable=False)]

    def flags(*names: str) -> list[sa.schema.SchemaItem]:
        return [sa.Column(name, sa.Boolean, nullable=False) for name in names]

    def schedule_id() -> sa.Column[str]:
        of_schedule = sa.ForeignKey("schedules.id", ondelete="CASCADE")
        return sa.Column("schedule_id", sa.Text, of_schedule, primary_key=True)

    op.create_table(
        "dataset_instances",
        *instance(),
        sa.Column("version", sa.Integer, nullable=False),
        *flags("is_done"),
        sa.Column("modified", sa.Double),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("run_id", sa.Text),
    )
    op.create_table(
        "dataset_writes",
        _run_id(),
        *instance(),
        *flags("is_backfill", "no_cache"),
        sa.Column("version", sa.Integer),
    )
    op.create_index("dataset_writes_by_dataset", "dataset_writes", ["dataset", "version"])
    op.create_table(
        "dataset_links",
        schedule_id(),
        sa.Column("dataset", sa.Text, primary_key=True),
        sa.Column("is_output", sa.Boolean, primary_key=True),
        sa.Column("since", sa.Double, nullable=False),
    )
    op.create_index("dataset_links_by_dataset", "dataset_links", ["dataset"])
    op.create_table(
        "dataset_arrivals",
        schedule_id(),
        *instance(),
        *flags("is_backfill", "no_cache"),
        sa.Column("version", sa.Integer, primary_key=True),
        *flags("is_noticed"),
    )
