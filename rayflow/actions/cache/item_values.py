"""The cache of one map: finds the values of its items, and in the end offers its own to later runs."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import takewhile
from time import time
from typing import Any, cast

import numpy as np
import pyarrow as pa

from rayflow.actions.cache.call import CachedCall, say_why_not
from rayflow.actions.cache.contents import SIZE, UncacheableError
from rayflow.actions.cache.file_states import FileStates
from rayflow.actions.cache.found_files import FoundFiles
from rayflow.actions.cache.item_index import (
    PART,
    UNREADABLE,
    IndexWriter,
    Indices,
    ItemIndex,
    KeySet,
    distinct,
    keys_of,
)
from rayflow.actions.cache.mentions import Mentions
from rayflow.actions.context import ActionContext
from rayflow.authoring import run_reads
from rayflow.model.cache import CachedItems, CacheEntry, Origin
from rayflow.model.fanout import CHUNK_SIZE
from rayflow.protocol.cache_messages import AddCached, AskUnpurged, FindCached
from rayflow.store import values
from rayflow.store.arrow_io import keep, numpy_of, repeated

LEDGER_COLUMNS = ["id", "status", "cache_key", "cached_from", "value", "result", "cache_origin"]
_NO_KEY = bytes(SIZE)
_MOST_INDEXES = 8
_LEAST_TAKEN_OVER = 2**21
"""An index keeps this many values that its run had no use for, or as many as the run has of its own."""


@dataclass(slots=True)
class ItemCall:
    """What is learnt of an item while it runs."""

    mentions: Mentions = field(default_factory=Mentions)
    key: bytes | None = None
    """It has one afterwards, if its value may be reused."""
    found: FoundFiles | None = None


class ItemCache:
    """One for a map in each worker. Raises `UncacheableError` only as it is made."""

    def __init__(self, ctx: ActionContext, function: Callable[..., Any], fixed: Any) -> None:
        self.call = CachedCall(ctx, function, fixed)
        self._states = FileStates(ctx.files)
        # The files that items name may be written by the earlier map while this one runs.
        self._listed = FileStates(ctx.files, lists="follows" not in ctx.action.body.attributes)
        self._indexes: list[tuple[CacheEntry, ItemIndex, KeySet]] | None = None
        self._stands: dict[str, bool] = {}
        self._has_said_why = self._has_said_change = False

    def find(self, ctx: ActionContext, items: Sequence[Any]) -> Iterator[tuple[Indices, pa.Table]]:
        """Some places in `items`, each time with those items' rows of `PART`, and their `cache_key`."""
        if self._indexes is None:
            self._indexes = [
                (entry, index, KeySet(index.keys)) for entry, index in _readable(ctx, _entries(ctx))
            ]
        if not self._indexes:
            return
        self._listed.remembered.clear()
        keys, left = keys_of(b"".join(map(self._key_for_lookup, items))), np.arange(len(items))
        for entry, index, known in self._indexes:
            places = known.places_of(keys[left])
            found, left = left[places >= 0], left[places < 0]
            for chosen, rows in index.rows_at(ctx.storage, places[places >= 0]):
                origins, codes = distinct(rows["cache_origin"])
                if (stands := np.array([self._origin_stands(ctx, each) for each in origins])[codes]).any():
                    ctx.secrets.learn(entry.secrets)
                    at = found[chosen[stands]]
                    yield at, keep(rows, stands).append_column("cache_key", _as_column(keys[at].tobytes()))

    def _key_for_lookup(self, item: Any) -> bytes:
        try:
            return self.call.item_key(item, self._listed)[0]
        except UncacheableError:  # The batch that runs it says why.
            return _NO_KEY

    def _origin_stands(self, ctx: ActionContext, origin: str) -> bool:
        shared, _, own = origin.partition("\n")
        if shared not in self._stands:
            self._stands[shared] = self.call.stands(ctx, origin_of(shared))
            self._say_change(ctx, None if self._stands[shared] else self.call.change_since(origin_of(shared)))
        if not (own and self._stands[shared]):
            return self._stands[shared]
        self._say_change(ctx, change := self.call.change_among(json.loads(own), self._listed))
        return change is None

    def _say_change(self, ctx: ActionContext, change: str | None) -> None:
        if change and not self._has_said_change:
            self._has_said_change = True
            ctx.say(f"An item runs again, since {change}")

    @contextmanager
    def calling(self, ctx: ActionContext, item: Any, call: ItemCall) -> Iterator[None]:
        """Wraps an item's call and the pickling of its value, which fills `call.mentions`."""
        key, files, reads = None, dict[str, str](), run_reads.counts.copy()
        try:
            key, files = self.call.item_key(item, self._states)
        except UncacheableError as error:
            self._say_why_not(ctx, error)
        with self.call.watching(found := self.call.no_files_yet(files)):
            yield
        try:
            call.mentions.check()
            if reads != run_reads.counts:
                self.call.check_reads(run_reads.since(reads))
            for name in (name for name, state in files.items() if self._states.of(name) != state):
                raise UncacheableError(f"{name}, which an item names, has changed while that item ran")
        except UncacheableError as error:
            self._say_why_not(ctx, error)
        else:
            call.key, call.found = key, found

    def origins(self, ctx: ActionContext, calls: Sequence[ItemCall | None]) -> list[str | None]:
        """For the ledger rows of items that have just run. An item that cannot be reused has none."""
        own = [self._own_files(ctx, call) if call else None for call in calls]
        try:
            shared = json.dumps(asdict(self.call.origin(ctx, {})))
        except UncacheableError as error:
            self._say_why_not(ctx, error)
            return [None] * len(calls)
        return [None if each is None else f"{shared}\n{json.dumps(each)}" if each else shared for each in own]

    def _own_files(self, ctx: ActionContext, call: ItemCall) -> dict[str, str] | None:
        """Its outputs are looked at only now, so that no item waits for its files' clock to tick."""
        try:
            return self.call.states_of(call.found, call.mentions.files) if call.key and call.found else None
        except UncacheableError as error:
            self._say_why_not(ctx, error)
            return None

    def _say_why_not(self, ctx: ActionContext, error: UncacheableError) -> None:
        if not self._has_said_why:
            self._has_said_why = True
            say_why_not(ctx, error)


def origin_of(text: str) -> Origin:
    """Without the item's own files."""
    return _parsed(text.partition("\n")[0])


@lru_cache(64)
def _parsed(origin: str) -> Origin:
    return Origin(**json.loads(origin))


def offer(ctx: ActionContext, successes: Iterable[pa.Table]) -> Counter[str]:
    """Takes the ledger's `LEDGER_COLUMNS`. Returns how many of its values came from each earlier run."""
    folder, sources = values.folder_of(ctx.run_id, ctx.action.name), Counter[str]()
    writer = IndexWriter(ctx.storage, f"{folder}/index")
    for table in successes:
        runs, codes = distinct(table["cached_from"].drop_null())
        sources.update(dict(zip(runs, np.bincount(codes).tolist(), strict=True)))
        has_key = numpy_of(table["cache_key"].is_valid())
        if len(table := table if has_key.all() else keep(table, has_key)):
            rows = table.append_column("folder", repeated(folder, len(table))).select(PART.names)
            writer.add(keys_of(_joined(table["cache_key"])), rows)
    if writer.size:
        earlier = _to_replace(_entries(ctx), writer.size)
        _take_over(ctx, earlier, writer)
        ctx.runner.ask(AddCached(_name(ctx), writer.close(), time(), tuple(each.id for each in earlier)))
    return sources


def _to_replace(entries: list[CacheEntry], size: int) -> list[CacheEntry]:
    """A small map does not copy a far larger index. Older ones stay too, or they would hide that one."""
    most_parts = 1 + 4 * size // CHUNK_SIZE
    small = list(takewhile(lambda each: len(cast(CachedItems, each.content).parts) <= most_parts, entries))
    return small if len(entries) - len(small) < _MOST_INDEXES else entries


def _take_over(ctx: ActionContext, earlier: list[CacheEntry], writer: IndexWriter) -> None:
    """Adds the values of other items, newest first, while the last run to use them is not purged."""
    most = writer.size + max(writer.size, _LEAST_TAKEN_OVER)
    for entry, index in _readable(ctx, earlier):
        others = np.flatnonzero(KeySet(writer.keys).places_of(index.keys) < 0)[: most - writer.size]
        for chosen, rows in index.rows_at(ctx.storage, others):
            folders, codes = distinct(rows["folder"])
            holders = [values.run_of(f"{each}/value") or "" for each in folders]
            unpurged = ctx.runner.ask(AskUnpurged(tuple(holders))) or ()
            if (is_kept := np.array([each in unpurged for each in holders])[codes]).any():
                ctx.secrets.learn(entry.secrets)
                writer.add(index.keys[others[chosen[is_kept]]], keep(rows, is_kept))


def _name(ctx: ActionContext) -> str:
    """All maps of one step share an index. The keys tell their code and their arguments apart."""
    return "map " + re.sub(r"-\d+$", "", ctx.action.name)


def _entries(ctx: ActionContext) -> list[CacheEntry]:
    return ctx.runner.ask(FindCached(_name(ctx))) or []


def _readable(ctx: ActionContext, entries: list[CacheEntry]) -> Iterator[tuple[CacheEntry, ItemIndex]]:
    for entry in entries:
        assert isinstance(entry.content, CachedItems)
        try:
            index = ItemIndex(ctx.storage, entry.content)
        except UNREADABLE as error:
            ctx.say(f"Some cached values cannot be read, and are passed over: {error}")
        else:
            yield entry, index


def _as_column(keys: bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(np.arange(0, len(keys) + 1, SIZE)), pa.py_buffer(keys)]
    return pa.Array.from_buffers(pa.large_binary(), len(keys) // SIZE, buffers)


def _joined(keys: pa.ChunkedArray) -> pa.Buffer:
    array = pa.concat_arrays(keys.chunks)  # Its data then starts with its first key.
    return array.buffers()[2][: len(array) * SIZE]
