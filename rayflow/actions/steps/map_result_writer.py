"""What the items of one batch of a `map` gave, from when they end until their rows are sent.

A small value lies in its subtask's row of the ledger. Larger ones go into a pack that is durable before
their rows are sent, and a row says where.
"""

import pickle
import threading
from collections.abc import Callable, Mapping, Sequence
from secrets import token_hex
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import hooks
from rayflow.actions.steps import map_pages
from rayflow.actions.steps.step import wrapped
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.failure import Failure
from rayflow.model.fanout import short_text
from rayflow.store import values
from rayflow.store.arrow_io import sparse_bytes, texts

SCALARS = frozenset({int, float, bool, str, bytes, type(None)})
RAISED = b"!"
"""Begins the entry of an item that raised. The name of the exception's class follows."""
_INLINE = 256
_SHOWN = 160


class MapResultWriter:
    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self._entries: dict[int, bytes] = {}
        self._tasks: dict[int, str] = {}
        self._pack: tuple[str, IO[bytes]] | None = None
        self._turn = threading.Lock()

    def put(self, index: int, value: Any, name: str) -> str | None:
        """Returns what the subtask's record shows as its result."""
        is_scalar = type(value) in SCALARS
        entry = pickle.dumps(value) if is_scalar else map_pages.encode(wrapped(value, name))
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

    def pass_on(self, index: int, failure: Failure) -> None:
        """For an item that failed in an earlier map."""
        self._entries[index] = pickle.dumps(failure)

    def replace_item(self, index: int, item: Any) -> None:
        """For one that failed in an earlier map, and has a value since a rerun."""
        self._tasks[index] = short_text(masked(str(item)))

    def _spill(self, entry: bytes) -> bytes:
        with self._turn:
            if self._pack is None:
                self._pack = (name := f"pack-{token_hex(8)}"), (self._ctx.scratch / name).open("w+b")
            name, file = self._pack
            offset = file.tell()
            file.write(entry)
        return map_pages.pointer(name, offset, entry)

    def columns(
        self, indices: Sequence[int], failures: Mapping[int, hooks.Failure], tasks: Callable[[], pa.Table]
    ) -> dict[str, pa.Array]:
        """For the ledger. Whatever they point to is in storage. `tasks` gives those items' payloads."""
        with self._turn:
            pack, self._pack = self._pack, None
        if pack:
            ctx, (name, file) = self._ctx, pack
            with file:
                file.seek(0)
                ctx.storage.upload(f"{values.folder_of(ctx.run_id, ctx.action.name)}/{name}", file)
            (ctx.scratch / name).unlink()
        for index, failure in failures.items():
            if not failure.is_final:
                self._entries[index] = b"" if failure.code == hooks.FAILED else RAISED + failure.code.encode()
        entries = [self._entries.pop(index, b"") for index in indices]
        columns = {"value": sparse_bytes(entries, np.arange(len(entries)), len(entries))}
        if self._tasks:
            shown = zip(indices, tasks()["task"].to_pylist(), strict=True)
            columns["task"] = texts([self._tasks.get(index, text) for index, text in shown])
        return columns
