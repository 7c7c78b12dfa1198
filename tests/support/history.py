"""Runs, ledgers and slots that are written straight into a store, as if they had happened."""

import time
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.authoring.processor_action import lone_job
from rayflow.model.element import Element
from rayflow.model.fanout import Counts, FanOutJob, FanOutState
from rayflow.model.graph import Action, End, Fork, Join, Kill, WorkflowGraph
from rayflow.model.options import JobOptions, Mode
from rayflow.model.records import NodeRecord, RunState
from rayflow.model.run import Code, RunSpec
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.store import fanouts, ledger, run_writes
from rayflow.store.arrow_io import MOMENT, REPEATED_TEXT
from rayflow.store.storage import node_folder

FAILS_EVERY = 50_000


def shell(name, ok):
    body = Element("shell", children=(Element("exec", "load.sh"), Element("argument", f"${{day}}/{name}")))
    return Action(name, body, ok, "fail")


def workflow(name, *nodes):
    nodes = [*nodes, Kill("fail", "it failed"), End("end")]
    return WorkflowGraph(name, nodes[0].name, {node.name: node for node in nodes})


def chain(name, length):
    names = [*(f"step-{at}" for at in range(length)), "end"]
    return workflow(name, *(shell(names[at], names[at + 1]) for at in range(length)))


def fork(name, width):
    paths = tuple(f"table-{at}" for at in range(width))
    return workflow(name, Fork("split", paths), *(shell(path, "join") for path in paths), Join("join", "end"))


def spec_of(graph, **params):
    at = datetime.fromtimestamp(int(time.time()) // 60 * 60, UTC)
    return RunSpec(graph, params, Code("none", "file:///app"), at, at)


def ended_run(connection, spec, *, error=None, seconds=60.0, ago=0.0, **options):
    """Each action took an equal share of the time, and with `error` the last one failed."""
    run_id = run_writes.create(connection, run_writes.new_id(connection), spec, user="ana", **options).id
    actions = [node for node in spec.workflow.nodes.values() if isinstance(node, Action)]
    start, each = time.time() - ago - seconds, seconds / len(actions)
    records = [
        NodeRecord(
            action.name,
            action.kind,
            ActionStatus.ERROR if (has_failed := error and action is actions[-1]) else ActionStatus.OK,
            attempts=1,
            started_at=start + at * each,
            ended_at=start + (at + 1) * each,
            host="worker-1",
            transition=action.error if has_failed else action.ok,
            error=error if has_failed else None,
        )
        for at, action in enumerate(actions)
    ]
    run_writes.save_records(connection, run_id, records)
    status = RunStatus.FAILED if error else RunStatus.SUCCEEDED
    run_writes.save_state(connection, run_id, RunState(status, status, error, None, start, start + seconds))
    run_writes.update(connection, run_id, created_at=start)
    return run_id


def records(ids, start):
    """Subtask `n` starts `n` tenths of a millisecond in, has the label `order=o-n`, and may fail."""
    size, text = len(ids), pa.array(ids).cast(pa.string())
    has_failed = ids % FAILS_EVERY == 0

    def coded(codes, values):
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), pa.array(values)).cast(REPEATED_TEXT)

    def worded(before, after=""):
        return pc.binary_join_element_wise(before, text, after, "")

    columns = {
        "id": pa.array(ids),
        "parent_id": pa.array(np.zeros(size, np.int64)),
        "name": coded(ids % 100 == 1, ["order", "page"]),
        "status": coded(has_failed, ["SUCCEEDED", "FAILED"]),
        "task": worded("{'order': ", "}"),
        "labels": pa.MapArray.from_arrays(
            np.arange(size + 1, dtype=np.int32), pa.repeat("order", size), worded("o-")
        ),
        "result": pc.if_else(has_failed, None, worded("checked ")),
        "error": pc.if_else(has_failed, worded("ValueError: order ", " has no total"), None),
        "attempts": pa.array(np.ones(size, np.int32)),
        "node": coded(ids // 1000 % 4, [f"{at}f3a91c07" for at in range(4)]),
        "host": coded(ids // 1000 % 4, [f"worker-{at}" for at in range(4)]),
        "started_at": pa.array(int(start * 1e6) + ids * 100, MOMENT),
        "duration_us": pa.array(np.random.default_rng(ids[0]).lognormal(6, 0.8, size).astype(np.int64)),
    }
    arrays = [columns[f.name] if f.name in columns else pa.nulls(size, f.type) for f in ledger.SCHEMA]
    return pa.table(arrays, schema=ledger.SCHEMA)


def ended_fan_out(store, total, rows=ledger.SEGMENT_ROWS):
    """A run of the one action "scan", with a ledger of `records`."""
    failed, seconds = total // FAILS_EVERY, total / 10_000
    with store.database.write() as connection:
        spec = spec_of(lone_job("scan", "scan.py:Scan", {}))
        run_id = ended_run(connection, spec, error=f"{failed} subtasks failed", seconds=seconds)
    folder, start = node_folder(run_id, "scan"), time.time() - seconds
    segments = [
        ledger.write_segment(store.storage, folder, 0, [part])
        for first in range(1, total + 1, rows)
        for part in ledger.split_outliers(records(np.arange(first, min(first + rows, total + 1)), start))
    ]
    job = FanOutJob("scan.py:Scan", Mode.MAP, {}, JobOptions(), folder)
    state = FanOutState(job, counts=Counts(total, total - failed, failed))
    with store.database.write() as connection:
        fanouts.save(connection, run_id, "scan", fanouts.Checkpoint(state, added=segments))
    return run_id
