"""A gateway's triggers and uploads. Those that arrive together share one commit, which comes first."""

import hashlib
import json
import threading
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
from rayflow.submission.enqueue import NewJob, enqueue
from rayflow.submission.requests import Submission, nominal_time
from rayflow.submission.resolve import Resolver
from rayflow.submission.run_spec_template import RunSpecTemplate

_BATCH = 200
_MOST_TEMPLATES = 1_000
_WITHHELD: Any = {"actions": [], "decisions": {}, "result": None, "error": None, "waiting_for": []}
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "params", without_nulls(self.params))

    @property
    def claim(self) -> "_Claim | None":
        claim = _claim(self.app, self.key, self.params, self.nominal_time)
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
class _Order:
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
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        self._templates: dict[tuple[str, ...], tuple[Version, RunSpecTemplate | None]] = {}
        """By the app's name and the names of a trigger's parameters."""
        self.callers: dict[str, Principal] = {}
        """By their tokens' digests, so that `trigger_from_cache` needs no query."""
        self._thread = threading.Thread(target=self._loop, name="rayflow intake", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()

    def trigger_from_cache(self, trigger: Trigger) -> Future[Answer] | None:
        """Never blocks. If it returns None, or its future raises `StaleVersionError`, call `trigger`."""
        version, template = self._templates.get((trigger.app, *trigger.params), (None, None))
        if not (version and template and trigger.principal.may_trigger(trigger.app)):
            return None
        restricted, is_xml = not trigger.principal.is_admin, version.manifest.kind == "workflow"
        params = as_properties(trigger.params) if is_xml else trigger.params
        if restricted and (
            trigger.nominal_time
            or any(name not in version.manifest.parameters for name in params)
            or (is_xml and template.objection(params))
        ):
            return None
        source = app_runs.source_of(version, trigger.params, restricted=restricted)
        at = nominal_time(trigger.nominal_time, version.manifest.clock)
        return self._order(template.fill(params, at, source), trigger.principal.name, version, trigger.claim)

    def trigger(self, trigger: Trigger) -> Answer:
        principal = trigger.principal
        if not principal.may_trigger(trigger.app):
            raise ForbiddenError(f"the token {principal.name} may not trigger {trigger.app}")
        if trigger.nominal_time and not principal.is_admin:
            raise ForbiddenError("a trigger-only token may not set the nominal time")
        if earlier := self._earlier(trigger.claim):
            return earlier
        while True:
            version = app_views.serving(self._resolver.store, trigger.app)
            at = nominal_time(trigger.nominal_time, app_views.clock_of(self._resolver.store, version))
            spec = app_runs.for_trigger(
                self._resolver, version, trigger.params, at, restricted=not principal.is_admin
            )
            self._cache_template(version, tuple(trigger.params))
            with suppress(StaleVersionError):
                return self._order(spec, principal.name, version, trigger.claim).result()

    def submit(self, submission: Submission, user: str, key: str | None) -> Answer:
        """Starts an upload: one run or, for a coordinator or a bundle, its schedule."""
        source = submission.source and asdict(submission.source)
        claim = _claim("", key, asdict(submission.package), source, submission.nominal_time)
        if earlier := self._earlier(claim):
            return earlier
        return self._order(self._resolver.resolve_job(submission, user), user, None, claim).result()

    def _earlier(self, claim: _Claim | None) -> Answer | None:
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

    def _order(
        self, spec: RunSpec | ScheduleSpec, user: str, version: Version | None, claim: _Claim | None
    ) -> Future[Answer]:
        self._orders.put(order := _Order(spec, user, version, claim, Future()))
        return order.answer

    def _loop(self) -> None:
        while True:
            batch = [self._orders.get()]
            while len(batch) < _BATCH and not self._orders.empty():
                batch.append(self._orders.get())
            self._commit([each for each in batch if each and each.answer.set_running_or_notify_cancel()])
            if None in batch:
                return

    def _commit(self, orders: list[_Order]) -> None:
        try:
            with self._database.write() as connection:
                outcomes = _write(connection, orders)
        except Exception as error:
            if len(orders) > 1 and not isinstance(error, StoreUnavailableError):
                for order in orders:  # One bad order must not take the others with it.
                    self._commit([order])
                return
            outcomes = [error] * len(orders)
        for order, outcome in zip(orders, outcomes, strict=True):
            if isinstance(outcome, Exception):
                order.answer.set_exception(outcome)
            else:
                order.answer.set_result(outcome)
                if outcome[0]["parent_id"] or is_schedule(outcome[0]["id"]):
                    self._on_schedules()
        self._on_runs()


def _write(connection: sa.Connection, orders: list[_Order]) -> list[Answer | Exception]:
    schedule_rows.lock(connection)  # Also keeps two gateways from taking one key.
    valid = tokens.still_valid(connection, {order.user for order in orders})
    serving = apps.numbers_serving(connection, {order.version.app for order in orders if order.version})
    schedule_of = {app: lifecycle.of_app(connection, app) for app in serving}
    known = idempotency_keys.find(connection, {order.claim.key for order in orders if order.claim})
    outcomes: dict[int, Answer | Exception] = {}
    new_jobs: dict[int, NewJob] = {}
    first_with: dict[ScopedKey, tuple[int, str]] = {}
    for index, order in enumerate(orders):
        version, claim = order.version, order.claim
        if order.user not in valid:
            outcomes[index] = UnauthorizedError("the token was revoked")
        elif version and serving.get(version.app) != version.number:
            outcomes[index] = StaleVersionError()
        elif claim is None or not (claim.key in known or claim.key in first_with):
            if claim:
                first_with[claim.key] = index, claim.digest
            new_jobs[index] = NewJob(
                order.spec, order.user, schedule_id=schedule_of[version.app] if version else None
            )
    rows = dict(zip(new_jobs, enqueue(connection, list(new_jobs.values())), strict=True))
    fresh = {key: KeyUse(rows[index].id, digest) for key, (index, digest) in first_with.items()}
    idempotency_keys.add(connection, fresh)
    known |= fresh
    for index, order in enumerate(orders):
        if row := rows.get(index):  # A plain run can be described with no query.
            outcomes[index] = (
                _described(connection, row.id) if row.parent_id or row.held else run_views.of_queued(row),
                True,
            )
        elif index not in outcomes and order.claim:
            answer = order.claim.answer(connection, known[order.claim.key])
            outcomes[index] = answer if isinstance(answer, ConflictError) else (answer, False)
    return [outcomes[index] for index in range(len(orders))]


def _described(connection: sa.Connection, run_id: str) -> JobView:
    """Without the app's own parameters, which are not for a trigger-only token to read."""
    view = jobs.describe(connection, run_id)
    view["params"] = view["mounts"] = None
    return view
