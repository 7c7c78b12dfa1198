"""The tables of runs. A change here needs a revision in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

from rayflow.model.fanout import Chunk, FanOutState, Tally
from rayflow.model.run import NodeRecord, RunSpec, RunState
from rayflow.store.codec import Model

metadata = sa.MetaData()

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

owners = sa.Table(
    "owners",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("born", sa.Double, nullable=False),
    sa.Column("is_runner", sa.Boolean, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("serial", sa.BigInteger, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("nominal_time", sa.Double, nullable=False),
    # The workflow or schedule that started it.
    sa.Column("parent_id", sa.Text),
    # The run whose owner owns this one too: itself, unless it is a sub-workflow.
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
    sa.Column("state", Model(RunState), nullable=False),
    sa.Column("waiting_for", Model(tuple[str, ...])),
    sa.Index("runs_by_name", "name", "serial"),
    sa.Index("runs_by_status", "status", "serial"),
    sa.Index("runs_by_parent", "parent_id"),
    sa.Index("runs_by_root", "root_id"),
    sa.Index("runs_by_owner", "ended_at", "owner", "held", "serial"),
)


def _run_id(**options: Any) -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), **options)


# Apart from `runs`, because it is large and that row is rewritten at every commit.
specs = sa.Table(
    "specs",
    metadata,
    _run_id(primary_key=True),
    sa.Column("spec", Model(RunSpec), nullable=False),
)

nodes = sa.Table(
    "nodes",
    metadata,
    _run_id(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("record", Model(NodeRecord), nullable=False),
)

commands = sa.Table(
    "commands",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _run_id(nullable=False),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("arguments", Model(dict[str, Any]), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("done", sa.Boolean, nullable=False),
    sa.Column("reply", Model(Any)),
    sa.Index("commands_by_run", "run_id"),
    sa.Index("commands_to_do", "done", "id"),
    sqlite_autoincrement=True,
)

fan_outs = sa.Table(
    "fan_outs",
    metadata,
    _run_id(primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("state", Model(FanOutState), nullable=False),
    sa.Column("running", Model(dict[int, tuple[str, str, float]]), nullable=False),
)


def _of_a_fan_out() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.ForeignKeyConstraint(["run_id", "node"], ["fan_outs.run_id", "fan_outs.node"], ondelete="CASCADE"),
    ]


# Only chunks with open or failed subtasks have a row. Masks are deflated and in base 64.
chunks = sa.Table(
    "chunks",
    metadata,
    *_of_a_fan_out(),
    sa.Column("chunk", Model(Chunk), nullable=False),
    sa.Column("open", Model(list[tuple[Tally, str]]), nullable=False),
    sa.Column("failed", Model(dict[int, str]), nullable=False),
)

segments = sa.Table(
    "segments",
    metadata,
    *_of_a_fan_out(),
    sa.Column("round", sa.Integer, nullable=False),
    sa.Column("rows", sa.Integer, nullable=False),
    sa.Column("succeeded", sa.Integer, nullable=False),
    sa.Column("first_id", sa.BigInteger, nullable=False),
    sa.Column("last_id", sa.BigInteger, nullable=False),
)
