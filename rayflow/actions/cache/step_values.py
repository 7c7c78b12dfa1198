"""The cached value of one call of a step. A run that reuses it saves a copy, and is then its holder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rayflow.actions import pickle_parts
from rayflow.actions.cache.call import CachedCall, say_why_not
from rayflow.actions.cache.contents import UncacheableError
from rayflow.actions.cache.mentions import Mentions
from rayflow.actions.cache.named_files import READ_BYTES
from rayflow.actions.context import ActionContext
from rayflow.authoring import run_reads
from rayflow.authoring.serialization import Serialized
from rayflow.model.cache import CachedValue, CacheEntry, Origin
from rayflow.model.errors import RayflowError
from rayflow.protocol.cache_messages import AddCached, FindCached
from rayflow.store import checksums, values


class StepCache:
    """Raises `UncacheableError` only as it is made."""

    def __init__(self, ctx: ActionContext, function: Callable[..., Any], arguments: Any) -> None:
        self._ctx, self._call = ctx, CachedCall(ctx, function, arguments)
        self._key = f"step {self._call.key.hex()}"
        self._found: list[CacheEntry] = ctx.runner.ask(FindCached(self._key)) or []
        self._origin: Origin | None = None
        self.cached_from: str | None = None

    def earlier_value(self) -> Serialized | None:
        """Only the newest counts: an older one is what `--no-cache` or a change has replaced."""
        ctx, entry = self._ctx, next(iter(self._found), None)
        if ctx.spec.no_cache or not (entry and isinstance(cached := entry.content, CachedValue)):
            return None
        if not self._call.stands(ctx, cached.origin):
            if change := self._call.change_since(cached.origin):
                ctx.say(f"It runs again, since {change}")
            return None
        try:
            packed = Serialized(*values.load(ctx.storage.read, cached.folder))
            if _checksums(packed) != cached.checksums:
                return None
            ctx.secrets.learn(entry.secrets)  # First, so that the copy is encrypted.
            packed = pickle_parts.copied(ctx.storage, packed, values.folder_of(ctx.run_id, ctx.action.name))
        except (OSError, RayflowError) as error:  # It was purged this moment, or is damaged.
            ctx.say(f"The cached value cannot be read, so the step runs: {error}")
            return None
        ctx.say(f"Reused the value of {cached.origin.run_id}")
        self._origin, self.cached_from = cached.origin, cached.origin.run_id
        return packed

    @contextmanager
    def calling(self, mentions: Mentions) -> Iterator[None]:
        """Wraps the call and the pickling of its value, which fills `mentions`."""
        before, found = run_reads.counts.copy(), self._call.no_files_yet()
        with self._call.watching(found):
            yield
        try:
            self._call.check_reads(run_reads.since(before))
            mentions.check()
            states = self._call.states_of(found, mentions.files, reads=READ_BYTES)
            self._origin = self._call.origin(self._ctx, states)
        except UncacheableError as error:
            say_why_not(self._ctx, error)

    def offer(self, folder: str, packed: Serialized) -> None:
        """Call it once the value is saved there."""
        if origin := self._origin:
            value, replaced = CachedValue(folder, _checksums(packed), origin), [e.id for e in self._found]
            self._ctx.runner.ask(AddCached(self._key, value, origin.made_at, tuple(replaced)))


def _checksums(packed: Serialized) -> tuple[int, ...]:
    return tuple(map(checksums.of, (packed.pickled, *packed.tables)))
