"""Holds the values of one batch of a `map`, from when each item ends until its row is sent.

A small value is stored in its subtask's ledger row. Larger ones go into a pack file, which is durable before
the rows that point into it are sent.
"""

import pickle
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from secrets import token_hex
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rayflow.actions.cache.item_values import ItemCache, ItemCall
from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import hooks
from rayflow.actions.steps import map_pages
from rayflow.actions.steps.step import serialized
from rayflow.authoring.attempt_secrets import masked
from rayflow.store import values
from rayflow.store.arrow_io import sparse_bytes, texts

SCALARS = frozenset({int, float, bool, str, bytes, type(None)})
_INLINE = 256
_SHOWN = 160


class MapResultWriter:
    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self._entries: dict[int, bytes] = {}
        self._pack: tuple[str, IO[bytes]] | None = None
        self._lock = threading.Lock()
        self._cache: ItemCache | None = None
        self._calls: dict[int, ItemCall] = {}

    def caching(self, cache: ItemCache, index: int, item: Any) -> AbstractContextManager[None]:
        """Wraps an item's call and its `put`, so that its row has what a later run finds it by."""
        self._cache, self._calls[index] = cache, ItemCall()
        return cache.calling(self._ctx, item, self._calls[index])

    def put(self, index: int, value: Any, name: str) -> str | None:
        """Returns what the subtask's record shows as its result."""
        is_scalar = type(value) in SCALARS
        if mentions := call.mentions if (call := self._calls.get(index)) else None:
            mentions.notice_texts(value)
        entry = (
            pickle.dumps(value)
            if is_scalar
            else map_pages.encode(serialized(self._ctx, value, name, mentions))
        )
        if len(entry) > _INLINE:
            self._entries[index] = self.spill(entry)
            is_text = type(value) is str
            return (
                masked(value[: 2 * _SHOWN])[:_SHOWN]
                if is_text
                else f"<{type(value).__name__}, {len(entry):,} bytes>"
            )
        self._entries[index] = entry
        return None if value is None else masked(str(value) if is_scalar else repr(value))[:_SHOWN]

    def spill(self, entry: bytes) -> bytes:
        with self._lock:
            if self._pack is None:
                self._pack = (name := f"pack-{token_hex(8)}"), (self._ctx.scratch / name).open("w+b")
            name, file = self._pack
            offset = file.tell()
            file.write(entry)
        return map_pages.pointer(name, offset, entry)

    def upload(self) -> None:
        with self._lock:
            pack, self._pack = self._pack, None
        if pack:
            ctx, (name, file) = self._ctx, pack
            with file:
                file.seek(0)
                ctx.storage.upload(f"{values.folder_of(ctx.run_id, ctx.action.name)}/{name}", file)
            (ctx.scratch / name).unlink()

    def columns(
        self, indices: Sequence[int], failures: Mapping[int, hooks.HookFailure]
    ) -> dict[str, pa.Array]:
        """Uploads the pack, and returns the ledger's columns."""
        self.upload()
        for index, failure in failures.items():
            self._entries[index] = failure.entry
        entries = [self._entries.pop(index, b"") for index in indices]
        columns = {"value": sparse_bytes(entries, np.arange(len(entries)), len(entries))}
        return columns | self._cache_columns(self._cache, indices) if self._cache else columns

    def _cache_columns(self, cache: ItemCache, indices: Sequence[int]) -> dict[str, pa.Array]:
        calls = [self._calls.pop(index, None) for index in indices]
        origins = cache.origins(self._ctx, calls)
        keys = {row: call.key for row, call in enumerate(calls) if call and call.key and origins[row]}
        if not keys:
            return {}
        return {
            "cache_key": sparse_bytes(list(keys.values()), np.array(list(keys), np.intp), len(indices)),
            "cache_origin": texts(origins).dictionary_encode(),
        }
