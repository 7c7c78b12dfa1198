"""Takes a task's progress, reports and checks to its runner. What is said often goes once a second."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ray

from rayflow.model.errors import InputError
from rayflow.model.reports import MOST_PER_ACTION, Check, Content, Entry, Progress, Report
from rayflow.protocol.messages import SaveReports

_SECONDS = 1.0


class ReportSender:
    def __init__(self, ask: Callable[[Any], Any], *, has_items: bool) -> None:
        """With `has_items`, the task is a batch of a fan-out, whose progress is its count of subtasks."""
        self._ask, self._has_items = ask, has_items
        self._progress: tuple[float, float | None] | None = None
        self._counts: dict[tuple[str, bool], list[int]] = {}
        """By name and `warn`: the calls that failed and that passed, since the last message."""
        self._has_failed: set[tuple[str, bool]] = set()
        self._item = threading.local()
        self._timer: threading.Timer | None = None
        self._counting, self._sending = threading.Lock(), threading.Lock()

    def progress(self, done: float, total: float | None) -> None:
        if not self._has_items:
            self._progress = done, total
            self._send_soon()
        elif (now := time.monotonic()) >= vars(self._item).setdefault("due", now + _SECONDS):
            self._item.due = now + 5 * _SECONDS
            print(f"Progress: {Progress(done, total)}")

    def report(self, report: Report, content: Content) -> None:
        self._send((replace(report, made_at=time.time()), content))

    def check(self, name: str, passed: bool, warn: bool) -> None:
        with self._counting:
            if (counts := self._counts.get(key := (name, warn))) is None:
                if len(self._counts) >= MOST_PER_ACTION:
                    raise InputError(f"an action can have {MOST_PER_ACTION:,} differently named checks")
                counts = self._counts[key] = [0, 0]
            counts[passed] += 1
        if passed or key in self._has_failed:
            self._send_soon()
        else:
            self._has_failed.add(key)
            self._send()

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        self._send_quietly()

    def _send_soon(self) -> None:
        if not self._timer:
            self._timer = timer = threading.Timer(_SECONDS, self._send_quietly)
            timer.daemon = True
            timer.start()

    def _send_quietly(self) -> None:
        """Only progress and further counts wait for this, and the task's outcome must not depend on them."""
        self._timer = None
        with suppress(InputError, OSError, ray.exceptions.RayError):
            self._send()

    def _send(self, *more: tuple[Entry, Content]) -> None:
        with self._sending:
            with self._counting:
                counts, self._counts = self._counts, {}
            progress, self._progress = self._progress, None
            entries: list[tuple[Entry, Content]] = [(Progress(*progress), None)] if progress else []
            entries += (
                (Check(name, passed, failed, warn), None) for (name, warn), (failed, passed) in counts.items()
            )
            if (entries or more) and (refusal := self._ask(SaveReports((*entries, *more)))):
                raise refusal
