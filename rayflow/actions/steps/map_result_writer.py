"""Holds the values of one batch of a `map`, from when each item ends until its row is sent.

A small value is stored in its subtask's ledger row. Larger ones go into a pack file, which is durable before
the rows that point into it are sent.
"""

import pickle
import threading
from collections.abc import Mapping, Sequence
from secrets import token_hex
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import hooks
from rayflow.actions.steps import map_pages
from rayflow.actions.steps.step import serialized
from rayflow.authoring.attempt_secrets import masked
from rayflow.store import values
from rayflow.store.arrow_io import sparse_bytes

SCALARS = frozenset({int, float, bool, str, bytes, type(None)})
_INLINE = 256
_SHOWN = 160


class MapResultWriter:
    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self._entries: dict[int, bytes] = {}
        self._pack: tuple[str, IO[bytes]] | None = None
        self._lock = threading.Lock()

    def put(self, index: int, value: Any, name: str) -> str | None:
        """Returns what the subtask's record shows as its result."""
        is_scalar = type(value) in SCALARS
        entry = pickle.dumps(value) if is_scalar else map_pages.encode(serialized(self._ctx, value, name))
        if len(entry) > _INLINE:
            self._entries[index] = self._spill(entry)
            is_text = type(value) is str
            return (
                masked(value[: 2 * _SHOWN])[:_SHOWN]
                if is_text
                else f"<{type(value).__name__}, {len(entry):,} bytes>"
            )
        self._entries[index] = entry
        return None if value is None else masked(str(value) if is_scalar else repr(value))[:_SHOWN]

    def _spill(self, entry: bytes) -> bytes:
        with self._lock:
            if self._pack is None:
                self._pack = (name := f"pack-{token_hex(8)}"), (self._ctx.scratch / name).open("w+b")
            name, file = self._pack
            offset = file.tell()
            file.write(entry)
        return map_pages.pointer(name, offset, entry)

    def columns(
        self, indices: Sequence[int], failures: Mapping[int, hooks.HookFailure]
    ) -> dict[str, pa.Array]:
        """Uploads the pack, and returns the ledger's columns."""
        with self._lock:
            pack, self._pack = self._pack, None
        if pack:
            ctx, (name, file) = self._ctx, pack
            with file:
                file.seek(0)
                ctx.storage.upload(f"{values.folder_of(ctx.run_id, ctx.action.name)}/{name}", file)
            (ctx.scratch / name).unlink()
        for index, failure in failures.items():
            self._entries[index] = failure.entry
        entries = [self._entries.pop(index, b"") for index in indices]
        return {"value": sparse_bytes(entries, np.arange(len(entries)), len(entries))}
