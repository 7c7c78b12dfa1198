"""An index, so that finding the few failed slots of a schedule does not read all the others."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_index("slots_by_status", "slots", ["schedule_id", "status", "number"])
