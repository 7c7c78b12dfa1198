"""The tables of secrets. A change here needs a revision in `migrations/versions`."""

import sqlalchemy as sa

from rayflow.model.named_secret import NamedSecret
from rayflow.store.codec import Model
from rayflow.store.tables import metadata

# The highest number is the one to encrypt with. See `keyring.py`.
data_keys = sa.Table(
    "data_keys",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("encrypted", sa.Text, nullable=False),
)

named_secrets = sa.Table(
    "named_secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # Repeats a part of `secret`, so that a list needs no key.
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("secret", Model(NamedSecret), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
)

# What is masked in a run and its sub-workflows. Only a run that has a row here is encrypted.
run_secrets = sa.Table(
    "run_secrets",
    metadata,
    sa.Column("root_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("secrets", Model(list[str]), nullable=False),
)
