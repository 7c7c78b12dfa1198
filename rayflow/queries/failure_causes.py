"""A run's failed subtasks, grouped by cause."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.queries.responses import FailureCause
from rayflow.queries.subtasks import SavedFanOut, fan_outs_of, reload_after_merge
from rayflow.store import checksums
from rayflow.store.arrow_io import keep, numpy_of, read_parquet, take
from rayflow.store.storage import Storage
from rayflow.store.store import Store

VARYING_PARTS = r"0x[0-9a-f]+|[0-9a-f]{8,}|\d+(\.\d+)?|'[^']*'|\"[^\"]*\""
_MOST_CAUSES = 1_000


def failures(store: Store, run_id: str) -> list[FailureCause]:
    """Failures by cause, commonest first. Errors that differ only in numbers and quotes are one cause."""
    groups = []
    for fan_out in fan_outs_of(store, run_id):
        while True:
            try:
                groups += _causes(store.storage, fan_out)
                break
            except FileNotFoundError:
                fan_out = reload_after_merge(store, run_id, fan_out)
    return sorted(groups, key=lambda group: -group["count"])


def _causes(storage: Storage, fan_out: SavedFanOut) -> list[FailureCause]:
    causes: dict[tuple[str, str] | None, FailureCause] = {}
    mask = fan_out.masker.text
    for segment in fan_out.saved.added:
        if segment.round == fan_out.saved.state.round and segment.succeeded < segment.rows:
            data = checksums.load_parquet(storage.read, segment.key)
            for row, count in group_by_error(read_parquet(data, ["id", "name", "task", "error"])):
                key = (row["name"], row["pattern"])
                has_own_row = key in causes or len(causes) < _MOST_CAUSES
                fresh: FailureCause = {
                    "id": "",
                    "action": fan_out.action,
                    "name": mask(row["name"]) if has_own_row else "",
                    "cause": mask(row["error"]) if has_own_row else "other causes",
                    "count": 0,
                    "example": {"id": row["id"], "task": mask(row["task"])},
                }
                causes.setdefault(key if has_own_row else None, fresh)["count"] += count
    return list(causes.values())


def group_by_error(table: pa.Table) -> list[tuple[dict[str, Any], int]]:
    """Groups failed rows by name and by error less its `VARYING_PARTS`. Gives each first row and count."""
    if not len(table := keep(table, numpy_of(table["error"].is_valid()))):
        return []
    table = table.append_column("pattern", pc.replace_substring_regex(table["error"], VARYING_PARTS, "_"))
    names, patterns = (
        numpy_of(table[column].cast(pa.string()).combine_chunks().dictionary_encode().indices)
        for column in ("name", "pattern")
    )
    kinds = names.astype(np.int64) * len(table) + patterns
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    return list(zip(take(table, firsts).to_pylist(), counts.tolist(), strict=True))
