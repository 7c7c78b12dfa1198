"""Pools, the rank by which runs take their turns, and what is known of their runners' crashes."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("runs", sa.Column("rank", sa.Integer, nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("lost_by", sa.Text))
    op.add_column("runs", sa.Column("isolated_by", sa.Text))
    op.create_table(
        "pools",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("declared", sa.Text),
        sa.Column("declared_by", sa.BigInteger, nullable=False),
        sa.Column("override", sa.Text),
        sa.Column("admitted_until", sa.Double, nullable=False),
        sa.Column("started_until", sa.Double, nullable=False),
        sa.Column("turns", sa.Text, nullable=False),
    )
    op.create_table(
        "pool_tickets",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("pool", "owner", "run_id", "node", "app")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("rank", "slots", "starts")),
        sa.Column("outlives_owner", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("granted", sa.Boolean, nullable=False),
        sa.Column("expires_at", sa.Double),
    )
    op.create_index("pool_tickets_by_pool", "pool_tickets", ["pool", "granted", "app", "rank", "created_at"])
