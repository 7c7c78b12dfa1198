"""Tokens, apps and their versions, idempotency keys and outside jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _reference(name: str, column: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(column, ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "tokens",
        *_required(sa.Text, "name", "digest", "role", "created_by"),
        *_required(sa.Double, "created_at"),
        *_optional(sa.Text, "app", "origin"),
        *_optional(sa.Double, "revoked_at"),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "apps",
        *_required(sa.Text, "name"),
        *_required(sa.Integer, "version"),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "app_versions",
        _reference("app", "apps.name"),
        *_required(sa.Integer, "number"),
        *_required(sa.Text, "package", "manifest", "user"),
        *_required(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("app", "number"),
    )
    op.create_table(
        "request_keys",
        *_required(sa.Text, "scope", "key"),
        _reference("run_id", "runs.id"),
        sa.PrimaryKeyConstraint("scope", "key"),
    )
    op.create_index("request_keys_by_run", "request_keys", ["run_id"])
    op.create_table(
        "outside_jobs",
        _reference("run_id", "runs.id"),
        *_required(sa.Text, "node", "digest"),
        *_required(sa.Integer, "run_number", "attempt"),
        *_optional(sa.Text, "job", "answer"),
        sa.PrimaryKeyConstraint("run_id", "node"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "gateways",
        *_required(sa.Text, "url"),
        *_required(sa.Double, "started_at"),
        sa.PrimaryKeyConstraint("url"),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "user", "verb", "subject"),
        *_required(sa.Double, "created_at"),
        sqlite_autoincrement=True,
    )
