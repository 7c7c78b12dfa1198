"""The tables of tokens, apps and outside jobs. A change here needs a revision in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

from rayflow.model.package import Choices, Manifest, Package
from rayflow.store.codec import Model
from rayflow.store.tables import metadata


def _run_id(**options: Any) -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), **options)


tokens = sa.Table(
    "tokens",
    metadata,
    # Never used twice, since the record of who did what has only this name.
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("app", sa.Text),
    # For a gateway's first token, that gateway's host and home folder.
    sa.Column("origin", sa.Text),
    # For a first token, until when each gateway that has it is taken to be running. Null once it is revoked.
    sa.Column("held_by", Model(dict[str, float])),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
)

apps = sa.Table(
    "apps",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # The version that new runs take. After a rollback it is not the highest, and 0 is none.
    sa.Column("version", sa.Integer, nullable=False),
)

app_versions = sa.Table(
    "app_versions",
    metadata,
    sa.Column("app", sa.Text, sa.ForeignKey("apps.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("package", Model(Package), nullable=False),
    sa.Column("manifest", Model(Manifest), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("choices", Model(Choices)),
)

# Idempotency keys. One lasts as long as its run.
request_keys = sa.Table(
    "request_keys",
    metadata,
    # The app that was triggered, or empty for an upload.
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    _run_id(nullable=False),
    sa.Column("digest", sa.Text),
    sa.Index("request_keys_by_run", "run_id"),
)

# The latest attempt of each action that has a callback URL or an outside job.
outside_jobs = sa.Table(
    "outside_jobs",
    metadata,
    _run_id(primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("run_number", sa.Integer, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("job", Model(dict[str, Any])),
    sa.Column("answer", Model(dict[str, Any])),
)

# Where callbacks can be sent. Each gateway renews its `started_at`, and the newest is handed out.
gateways = sa.Table(
    "gateways",
    metadata,
    sa.Column("url", sa.Text, primary_key=True),
    sa.Column("started_at", sa.Double, nullable=False),
)

# Who changed what, where the subject is not a run: a run's changes are in `commands`.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)
