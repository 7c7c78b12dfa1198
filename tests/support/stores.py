"""Runs to put in a store."""

from datetime import UTC, datetime

from rayflow.model.run import Code, RunSpec
from rayflow.store import runs
from tests.support.machines import act, graph

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
SPEC = RunSpec(graph(act("a")), {}, Code("snapshot", "file:///apps/test"), NOON, NOON)


def new_run(database, spec=SPEC, **options):
    with database.write() as connection:
        return runs.create(connection, runs.new_id(connection), spec, user="ana", **options)


def read(database, function, *arguments, **options):
    with database.read() as connection:
        return function(connection, *arguments, **options)


def write(database, function, *arguments, **options):
    with database.write() as connection:
        return function(connection, *arguments, **options)
