"""Keys, named secrets and the secrets of each run. `store/migrations/clear_secrets.py` encrypts the rest."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "data_keys",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("encrypted", sa.Text, nullable=False),
    )
    op.create_table(
        "named_secrets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    op.create_table(
        "run_secrets",
        sa.Column("root_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("secrets", sa.Text, nullable=False),
    )
    op.add_column("tokens", sa.Column("held_by", sa.Text))
    # The last run that may have secrets in the clear. A store that was never opened has none.
    op.execute(
        "INSERT INTO counters (name, value) SELECT 'clear secrets until', value FROM counters "
        "WHERE name = 'serial' AND EXISTS (SELECT 1 FROM counters WHERE name = 'storage')"
    )
