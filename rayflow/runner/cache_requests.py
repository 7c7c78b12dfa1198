"""Answers tasks' requests about cached values, each within the cache that its run belongs to."""

from typing import Any

from rayflow.protocol.cache_messages import AddCached, AskUnpurged, CacheRequest, FindCached
from rayflow.runner.run_context import RunContext
from rayflow.store import cache, retention


async def answer(run: RunContext, request: CacheRequest) -> Any:
    root = run.live_runs.get(run.row.root_id, run)
    scope = cache.scope_of(root.row, root.spec.source.app if root.spec.source else None)
    match request:
        case FindCached(key):
            return await run.runner.read(lambda connection: cache.find(connection, scope, key))
        case AddCached(key, content, made_at, replaces):
            return await run.commit(lambda c: cache.add(c, run.id, scope, key, content, made_at, replaces))
        case AskUnpurged(run_ids):
            return await run.runner.read(lambda connection: retention.existing(connection, run_ids))
