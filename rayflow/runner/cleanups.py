"""The workers that have setups to undo. Their run ends only when they have done so, or are gone."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from rayflow.protocol.messages import CleanupEnded

_POLL = 1.0
_SILENCE = 10.0
"""Seconds without a poll, after which a worker counts as dead."""


@dataclass
class _Holder:
    node: str
    say: Callable[[str], None]
    heard_at: float = field(default_factory=time.monotonic)


class Cleanups:
    def __init__(self) -> None:
        self._holders: dict[int, _Holder] = {}
        self._errors: list[str] = []
        self.is_due = asyncio.Event()

    def add(self, holder: int, node: str, say: Callable[[str], None]) -> None:
        """`say` appends to that node's log, and blocks."""
        self._holders[holder] = _Holder(node, say)

    async def poll(self, holder: int) -> bool:
        if known := self._holders.get(holder):
            known.heard_at = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.is_due.wait(), _POLL)
        return self.is_due.is_set()

    async def on_end(self, ended: CleanupEnded) -> None:
        if known := self._holders.get(ended.holder):
            if ended.output:
                await asyncio.to_thread(known.say, ended.output)
            if ended.error:
                self._errors.append(f"{known.node}: its clean-up failed: {ended.error}")
            del self._holders[ended.holder]

    async def wait(self, seconds: float) -> str | None:
        """Returns an error, if a clean-up failed or took longer than that."""
        deadline = time.monotonic() + seconds
        while living := [h for h in self._holders.values() if time.monotonic() - h.heard_at < _SILENCE]:
            if time.monotonic() > deadline:
                return f"{living[0].node}: its clean-up did not end within {seconds:g} seconds"
            await asyncio.sleep(0.01)
        return next(iter(self._errors), None)
