"""Runs, their owners, nodes, commands and fan-outs."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _of_a_run(*key: str) -> list[sa.schema.SchemaItem]:
    return [
        *_required(sa.Text, "run_id", *key),
        sa.PrimaryKeyConstraint("run_id", *key),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
    ]


def _of_a_fan_out() -> list[sa.schema.SchemaItem]:
    return [
        *_required(sa.Text, "run_id", "node", "key"),
        sa.PrimaryKeyConstraint("run_id", "node", "key"),
        sa.ForeignKeyConstraint(["run_id", "node"], ["fan_outs.run_id", "fan_outs.node"], ondelete="CASCADE"),
    ]


def upgrade() -> None:
    counters = op.create_table(
        "counters", sa.Column("name", sa.Text, primary_key=True), *_required(sa.BigInteger, "value")
    )
    op.bulk_insert(
        counters, [{"name": "serial", "value": 0}, {"name": "store", "value": secrets.randbits(62)}]
    )
    op.create_table(
        "owners",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "machine"),
        *_required(sa.Integer, "pid"),
        *_required(sa.Boolean, "is_runner"),
        *_required(sa.Double, "born", "expires_at"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("serial", sa.BigInteger, nullable=False, unique=True),
        *_required(sa.Text, "name", "user", "root_id", "status"),
        *_required(sa.Double, "created_at", "nominal_time"),
        *_required(sa.Integer, "number", "epoch"),
        *_required(sa.Boolean, "held"),
        sa.Column("parent_id", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("ended_at", sa.Double),
        sa.Column("waiting_for", sa.Text),
        *_required(sa.Text, "state"),
    )
    op.create_index("runs_by_name", "runs", ["name", "serial"])
    op.create_index("runs_by_status", "runs", ["status", "serial"])
    op.create_index("runs_by_parent", "runs", ["parent_id"])
    op.create_index("runs_by_root", "runs", ["root_id"])
    op.create_index("runs_by_owner", "runs", ["ended_at", "owner", "held", "serial"])
    op.create_table("specs", *_of_a_run(), *_required(sa.Text, "spec"))
    op.create_table("nodes", *_of_a_run("name"), *_required(sa.Text, "record"))
    op.create_table(
        "commands",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        *_required(sa.Text, "verb", "arguments", "user"),
        *_required(sa.Double, "created_at"),
        *_required(sa.Boolean, "done"),
        sa.Column("reply", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("commands_by_run", "commands", ["run_id"])
    op.create_index("commands_to_do", "commands", ["done", "id"])
    op.create_table("fan_outs", *_of_a_run("node"), *_required(sa.Text, "state", "running"))
    op.create_table("chunks", *_of_a_fan_out(), *_required(sa.Text, "chunk", "open", "failed"))
    op.create_table(
        "segments",
        *_of_a_fan_out(),
        *_required(sa.Integer, "round", "rows", "succeeded"),
        *_required(sa.BigInteger, "first_id", "last_id"),
    )
