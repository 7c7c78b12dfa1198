"""A gateway's triggers and uploads. Those that arrive together share a commit, and are then answered."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from queue import SimpleQueue
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import ConflictError, ForbiddenError, InputError, RayflowError, UnauthorizedError
from rayflow.model.ids import is_schedule
from rayflow.model.run import RunSpec
from rayflow.model.values import as_properties, without_nulls
from rayflow.queries import app_views, jobs, run_views
from rayflow.queries.responses import JobView
from rayflow.schedules import lifecycle
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import apps, idempotency_keys, tokens
from rayflow.store import schedules as schedule_rows
from rayflow.store.apps import Version
from rayflow.store.database import StoreUnavailableError
from rayflow.store.idempotency_keys import KeyUse, ScopedKey
from rayflow.store.tokens import Principal
from rayflow.submission import app_runs
from rayflow.submission.app_runs import RunSpecTemplate
from rayflow.submission.enqueue import NewJob, enqueue
from rayflow.submission.requests import Submission, nominal_time
from rayflow.submission.resolve import Resolver

_BATCH = 200
_BURST, _GATHER_SECONDS, _GATHER_TIMES = 8, 0.002, 6
"""After a commit of that many requests, the next waits so long, so often, while more keep arriving."""
_ENOUGH = 32
"""It waits for no more, so that other requests are read while these are synced."""
_MOST_TEMPLATES = 1_000
_LISTS = "actions waiting_for reports checks warnings approvals earlier_rounds tolerated_below"
_WITHHELD: Any = {"decisions": {}, "result": None, "error": None} | {name: [] for name in _LISTS.split()}
"""A trigger-only token that repeats its request learns the run's status, and nothing that its jobs said."""

Answer = tuple[JobView, bool]
"""The run, and whether this request started it."""


class StaleVersionError(RayflowError):
    """The app was deployed again while the request was on its way. `trigger` starts over."""


@dataclass(frozen=True, slots=True)
class Trigger:
    app: str
    principal: Principal
    params: Mapping[str, Any]
    """A null is left out, so that the deployed value or the default applies."""
    nominal_time: str | None = None
    key: str | None = None
    priority: int | None = None
    """In place of the app's."""
    no_cache: bool = False
    version: int | None = None
    """The version that the values were chosen for. If another serves, the trigger is refused."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "params", without_nulls(self.params))

    def applied_to(self, spec: RunSpec) -> RunSpec:
        spec = replace(spec, no_cache=True) if self.no_cache else spec
        return spec if self.priority is None else replace(spec, priority=self.priority)

    @property
    def claim(self) -> "_Claim | None":
        flags = ["no_cache"] if self.no_cache else []  # So that the digests of earlier requests stand.
        claim = _claim(self.app, self.key, self.params, self.nominal_time, self.priority, *flags)
        return claim and replace(claim, may_read=self.principal.may_read)


@dataclass(frozen=True, slots=True)
class _Claim:
    """An idempotency key, and a digest of the request that it came with."""

    key: ScopedKey
    digest: str
    may_read: bool = True

    def answer(self, connection: sa.Connection, first: KeyUse) -> JobView | ConflictError:
        if first.digest in (None, self.digest):
            run = _described(connection, first.run_id)
            if not self.may_read:
                run.update(_WITHHELD)
            return run
        return ConflictError(
            f"the idempotency key {self.key[1]!r} has started {first.run_id} with other parameters, "
            "other code or another nominal time. Repeat that request as it was, or take a new key"
        )


def _claim(scope: str, key: str | None, *request: Any) -> _Claim | None:
    if key is None:
        return None
    return _Claim((scope, key), hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest())


@dataclass(frozen=True, slots=True)
class _Request:
    spec: RunSpec | ScheduleSpec
    user: str
    version: Version | None
    claim: _Claim | None
    answer: Future[Answer]


class Intake:
    """Its caches of apps and tokens may be out of date, so each commit checks the version and the token."""

    def __init__(
        self, resolver: Resolver, on_runs: Callable[[], None], on_schedules: Callable[[], None]
    ) -> None:
        self._resolver, self._database = resolver, resolver.store.database
        self._on_runs, self._on_schedules = on_runs, on_schedules
        self._requests: SimpleQueue[_Request | None] = SimpleQueue()
        self._templates: dict[tuple[str, ...], tuple[Version, RunSpecTemplate | None]] = {}
        """By the app's name and the names of a trigger's parameters."""
        self.callers: dict[str, Principal] = {}
        """By their tokens' digests, so that `trigger_from_cache` needs no query."""
        self._thread = threading.Thread(target=self._loop, name="rayflow intake", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._requests.put(None)
        self._thread.join()

    def trigger_from_cache(self, trigger: Trigger) -> Future[Answer] | None:
        """Never blocks. If it returns None, or its future raises `StaleVersionError`, call `trigger`."""
        version, template = self._templates.get((trigger.app, *trigger.params), (None, None))
        if not (version and template and trigger.principal.may_trigger(trigger.app)) or trigger.version:
            return None
        restricted, is_xml = not trigger.principal.is_admin, version.manifest.kind == "workflow"
        params = as_properties(trigger.params) if is_xml else trigger.params
        if restricted and (
            trigger.nominal_time
            or trigger.priority is not None
            or trigger.no_cache
            or any(name not in version.manifest.parameters for name in params)
            or (is_xml and template.objection(params))
        ):
            return None
        source = app_runs.source_of(version, trigger.params, restricted=restricted)
        at = nominal_time(trigger.nominal_time, version.manifest.clock)
        spec = trigger.applied_to(template.fill(params, at, source))
        return self._queue(spec, trigger.principal.name, version, trigger.claim)

    def trigger(self, trigger: Trigger) -> Answer:
        principal = trigger.principal
        if not principal.may_trigger(trigger.app):
            raise ForbiddenError(f"the token {principal.name} may not trigger {trigger.app}")
        if (trigger.nominal_time or trigger.priority is not None) and not principal.is_admin:
            raise ForbiddenError("a trigger-only token may not set the nominal time or the priority")
        if trigger.no_cache and not principal.is_admin:
            raise ForbiddenError("a trigger-only token may not set no_cache")
        if earlier := self._answer_to_repeat(trigger.claim):
            return earlier
        while True:
            version = app_views.serving(self._resolver.store, trigger.app)
            if trigger.version not in (None, version.number):
                raise ConflictError(
                    f"Nothing was started: this was for version {trigger.version} of {trigger.app}, "
                    f"and version {version.number} serves now."
                )
            at = nominal_time(trigger.nominal_time, app_views.clock_of(self._resolver.store, version))
            spec = app_runs.for_trigger(
                self._resolver, version, trigger.params, at, restricted=not principal.is_admin
            )
            self._cache_template(version, tuple(trigger.params))
            with suppress(StaleVersionError):
                return self._queue(trigger.applied_to(spec), principal.name, version, trigger.claim).result()

    def submit(self, submission: Submission, user: str, key: str | None) -> Answer:
        """Starts an upload: one run or, for a coordinator or a bundle, its schedule."""
        source = submission.source and asdict(submission.source)
        claim = _claim("", key, asdict(submission.package), source, submission.nominal_time)
        if earlier := self._answer_to_repeat(claim):
            return earlier
        return self._queue(self._resolver.resolve_job(submission, user), user, None, claim).result()

    def _answer_to_repeat(self, claim: _Claim | None) -> Answer | None:
        """A repeat is answered even if the app has changed, and would refuse it now."""
        if claim:
            with self._database.read() as connection:
                for first in idempotency_keys.find(connection, {claim.key}).values():
                    if isinstance(answer := claim.answer(connection, first), ConflictError):
                        raise answer
                    return answer, False
        return None

    def _cache_template(self, version: Version, names: tuple[str, ...]) -> None:
        known = self._templates.get(key := (version.app, *names))
        if version.manifest.kind not in ("workflow", "processor"):
            self._templates.pop(key, None)
        elif not known or known[0].number != version.number:
            template = None
            with suppress(InputError):
                template = app_runs.template_for(self._resolver, version, names)
            if len(self._templates) >= _MOST_TEMPLATES:
                self._templates.clear()
            self._templates[key] = version, template if template and template.is_exact else None

    def _queue(
        self, spec: RunSpec | ScheduleSpec, user: str, version: Version | None, claim: _Claim | None
    ) -> Future[Answer]:
        self._requests.put(request := _Request(spec, user, version, claim, Future()))
        return request.answer

    def _loop(self) -> None:
        batch: list[_Request | None] = []
        while True:
            is_burst, batch = len(batch) >= _BURST, [self._requests.get()]
            if is_burst:
                self._gather()
            while len(batch) < _BATCH and not self._requests.empty():
                batch.append(self._requests.get())
            self._commit([each for each in batch if each and each.answer.set_running_or_notify_cancel()])
            if None in batch:
                return

    def _gather(self) -> None:
        """A commit costs as much as ten requests do, so in a burst it pays to let those on their way join."""
        for _ in range(_GATHER_TIMES):
            before = self._requests.qsize()
            time.sleep(_GATHER_SECONDS)
            if not before < self._requests.qsize() < _ENOUGH:
                return

    def _commit(self, requests: list[_Request]) -> None:
        try:
            with self._database.write() as connection:
                outcomes = _write(connection, requests)
        except Exception as error:
            if len(requests) > 1 and not isinstance(error, StoreUnavailableError):
                for request in requests:  # One bad request must not take the others with it.
                    self._commit([request])
                return
            outcomes = [error] * len(requests)
        for request, outcome in zip(requests, outcomes, strict=True):
            if isinstance(outcome, Exception):
                request.answer.set_exception(outcome)
            else:
                request.answer.set_result(outcome)
                if outcome[0]["parent_id"] or is_schedule(outcome[0]["id"]):
                    self._on_schedules()
        self._on_runs()


def _write(connection: sa.Connection, requests: list[_Request]) -> list[Answer | Exception]:
    schedule_rows.lock(connection)  # Also keeps two gateways from taking one key.
    valid = tokens.still_valid(connection, {each.user for each in requests})
    serving = apps.numbers_serving(connection, {each.version.app for each in requests if each.version})
    schedule_of = {app: lifecycle.of_app(connection, app) for app in serving}
    known = idempotency_keys.find(connection, {each.claim.key for each in requests if each.claim})
    outcomes: dict[int, Answer | Exception] = {}
    new_jobs: dict[int, NewJob] = {}
    first_with: dict[ScopedKey, tuple[int, str]] = {}
    for index, request in enumerate(requests):
        version, claim = request.version, request.claim
        if request.user not in valid:
            outcomes[index] = UnauthorizedError("the token was revoked")
        elif version and serving.get(version.app) != version.number:
            outcomes[index] = StaleVersionError()
        elif claim is None or not (claim.key in known or claim.key in first_with):
            if claim:
                first_with[claim.key] = index, claim.digest
            schedule_id = schedule_of[version.app] if version else None
            new_jobs[index] = NewJob(request.spec, request.user, schedule_id=schedule_id)
    rows = dict(zip(new_jobs, enqueue(connection, list(new_jobs.values())), strict=True))
    fresh = {key: KeyUse(rows[index].id, digest) for key, (index, digest) in first_with.items()}
    idempotency_keys.add(connection, fresh)
    known |= fresh
    for index, request in enumerate(requests):
        if row := rows.get(index):  # A plain run can be described with no query.
            view = _described(connection, row.id) if row.parent_id or row.held else run_views.of_queued(row)
            outcomes[index] = view, True
        elif index not in outcomes and request.claim:
            answer = request.claim.answer(connection, known[request.claim.key])
            outcomes[index] = answer if isinstance(answer, ConflictError) else (answer, False)
    return [outcomes[index] for index in range(len(requests))]


def _described(connection: sa.Connection, run_id: str) -> JobView:
    """The run's view without its parameters and mounts, which a trigger-only token may not read."""
    view = jobs.describe(connection, run_id)
    view["params"] = view["mounts"] = None
    return view
