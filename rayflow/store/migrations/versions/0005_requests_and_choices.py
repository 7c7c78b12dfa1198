"""What a request with an idempotency key asked for, and what a version was deployed with."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("request_keys", sa.Column("digest", sa.Text))
    op.add_column("app_versions", sa.Column("choices", sa.Text))
