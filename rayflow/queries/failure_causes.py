"""A run's failed subtasks, grouped by cause."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.queries.responses import FailureCause
from rayflow.queries.subtasks import FanOutView, after_a_merge, fan_outs_of
from rayflow.store import checksums
from rayflow.store.arrow_io import keep, numpy_of, read_parquet, take
from rayflow.store.storage import Storage
from rayflow.store.store import Store

PARTICULARS = r"0x[0-9a-f]+|[0-9a-f]{8,}|\d+(\.\d+)?|'[^']*'|\"[^\"]*\""
_MOST_CAUSES = 1_000


def failures(store: Store, run_id: str) -> list[FailureCause]:
    """Commonest first. Errors that differ only in numbers and in what they quote are one cause."""
    groups = []
    for fan_out in fan_outs_of(store, run_id):
        while True:
            try:
                groups += _causes(store.storage, fan_out)
                break
            except FileNotFoundError:
                fan_out = after_a_merge(store, run_id, fan_out)
    return sorted(groups, key=lambda group: -group["count"])


def _causes(storage: Storage, fan_out: FanOutView) -> list[FailureCause]:
    causes: dict[tuple[str, str] | None, FailureCause] = {}
    mask = fan_out.masker.text
    for segment in fan_out.saved.added:
        if segment.round == fan_out.saved.state.round and segment.succeeded < segment.rows:
            table = read_parquet(
                checksums.load_parquet(storage, segment.key), ["id", "name", "task", "error"]
            )
            for row, count in by_shape(keep(table, numpy_of(table["error"].is_valid()))):
                key = (row["name"], row["shape"])
                is_told_apart = key in causes or len(causes) < _MOST_CAUSES
                fresh: FailureCause = {
                    "action": fan_out.action,
                    "name": mask(row["name"]) if is_told_apart else "",
                    "cause": mask(row["error"]) if is_told_apart else "other causes",
                    "count": 0,
                    "example": {"id": row["id"], "task": mask(row["task"])},
                }
                causes.setdefault(key if is_told_apart else None, fresh)["count"] += count
    return list(causes.values())


def by_shape(table: pa.Table) -> list[tuple[dict[str, Any], int]]:
    """The first row of each name and shape of error, and how many are like it."""
    table = table.append_column("shape", pc.replace_substring_regex(table["error"], PARTICULARS, "_"))
    names, shapes = (
        numpy_of(table[column].cast(pa.string()).combine_chunks().dictionary_encode().indices)
        for column in ("name", "shape")
    )
    kinds = names.astype(np.int64) * len(table) + shapes
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    return list(zip(take(table, firsts).to_pylist(), counts.tolist(), strict=True))
