"""Takes triggers and uploads in. Those that come together share a commit, and none is answered before it."""

import hashlib
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from queue import SimpleQueue
from typing import Any

import sqlalchemy as sa

from rayflow.client.local import LocalClient
from rayflow.model.errors import ConflictError, ForbiddenError, InputError, RayflowError, UnauthorizedError
from rayflow.model.ids import is_schedule
from rayflow.model.package import Package
from rayflow.model.run import RunSpec, Source
from rayflow.model.values import as_properties, without_nulls
from rayflow.queries import jobs, run_views
from rayflow.queries.responses import JobView
from rayflow.schedules import lifecycle, operations
from rayflow.schedules.lifecycle import ScheduleSpec
from rayflow.store import apps, request_keys, runs, tokens
from rayflow.store import schedules as schedule_rows
from rayflow.store.apps import Version
from rayflow.store.database import StoreUnavailableError
from rayflow.store.request_keys import Key, Use
from rayflow.store.tokens import Principal
from rayflow.submit import targets
from rayflow.submit.deployments import source_of
from rayflow.submit.run_spec_template import RunSpecTemplate

_BATCH = 200
_MOULDS = 1_000
_UNTOLD: Any = {"actions": [], "decisions": {}, "result": None, "error": None, "waiting_for": []}
"""A trigger-only token that repeats its request learns the run's status, and nothing that its jobs said."""

Answer = tuple[JobView, bool]
"""The run, and whether this request started it."""


class Stale(RayflowError):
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

    key: Key
    digest: str
    may_read: bool = True

    def answer(self, connection: sa.Connection, first: Use) -> JobView | ConflictError:
        if first.digest in (None, self.digest):
            run = _described(connection, first.run_id)
            if not self.may_read:
                run.update(_UNTOLD)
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
    work: RunSpec | ScheduleSpec
    user: str
    version: Version | None
    claim: _Claim | None
    answer: Future[Answer]


class Intake:
    """What it remembers of apps may be out of date, so each commit checks the version and the token."""

    def __init__(
        self, service: LocalClient, on_runs: Callable[[], None], on_schedules: Callable[[], None]
    ) -> None:
        self._on_schedules = on_schedules
        self._service, self._database, self._on_runs = service, service.store.database, on_runs
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        self._moulds: dict[tuple[str, ...], tuple[Version, RunSpecTemplate | None]] = {}
        self.callers: dict[str, Principal] = {}
        """By their tokens' digests, for `hurry`."""
        self._thread = threading.Thread(target=self._loop, name="rayflow intake", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()

    def hurry(self, trigger: Trigger) -> Future[Answer] | None:
        """Never blocks. If it gives None, or an answer that is `Stale`, call `trigger`."""
        version, mould = self._moulds.get((trigger.app, *trigger.params), (None, None))
        if not (version and mould and trigger.principal.may_trigger(trigger.app)):
            return None
        restricted, is_xml = not trigger.principal.is_admin, version.manifest.kind == "workflow"
        params = as_properties(trigger.params) if is_xml else trigger.params
        if restricted and (
            trigger.nominal_time
            or any(name not in version.manifest.parameters for name in params)
            or (is_xml and mould.objection(params))
        ):
            return None
        source = source_of(version, trigger.params, restricted=restricted)
        at = targets.nominal_time(trigger.nominal_time, version.manifest.clock)
        return self._order(mould.cast(params, at, source), version, trigger)

    def trigger(self, trigger: Trigger) -> Answer:
        principal, catalog = trigger.principal, self._service.apps
        if not principal.may_trigger(trigger.app):
            raise ForbiddenError(f"the token {principal.name} may not trigger {trigger.app}")
        if trigger.nominal_time and not principal.is_admin:
            raise ForbiddenError("a trigger-only token may not set the nominal time")
        if earlier := self._earlier(trigger.claim):
            return earlier
        while True:
            version = catalog.serving(trigger.app)
            at = targets.nominal_time(trigger.nominal_time, catalog.clock(version))
            spec = catalog.spec(version, trigger.params, at, restricted=not principal.is_admin)
            self._remember(version, tuple(trigger.params))
            answer = self._order(spec, version, trigger)
            if not isinstance(answer.exception(), Stale):
                return answer.result()

    def submit(
        self, package: Package, source: Source | None, at: str | None, user: str, key: str | None
    ) -> Answer:
        """Starts an upload: one run or, for a coordinator or a bundle, its schedule."""
        claim = _claim("", key, asdict(package), source and asdict(source), at)
        if earlier := self._earlier(claim):
            return earlier
        packages = self._service.apps.packages
        packages.check_mounts(package)
        package, manifest = packages.inspect(package, user=user)
        if has_slots := manifest.kind in ("coordinator", "bundle"):
            targets.refuse_nominal_time(at, manifest.kind)
        work = (has_slots and packages.blueprint(package, manifest, source)) or packages.spec(
            package, manifest, {}, targets.nominal_time(at, manifest.clock), source
        )
        self._orders.put(order := _Order(work, user, None, claim, Future()))
        return order.answer.result()

    def _earlier(self, claim: _Claim | None) -> Answer | None:
        """A repeat is answered even if the app has changed, and would refuse it now."""
        if claim:
            with self._database.read() as connection:
                for first in request_keys.find(connection, {claim.key}).values():
                    if isinstance(answer := claim.answer(connection, first), ConflictError):
                        raise answer
                    return answer, False
        return None

    def _remember(self, version: Version, names: tuple[str, ...]) -> None:
        known = self._moulds.get(key := (version.app, *names))
        if version.manifest.kind not in ("workflow", "processor"):
            self._moulds.pop(key, None)
        elif not known or known[0].number != version.number:
            try:
                mould = self._service.apps.mould(version, names)
            except InputError:
                mould = None
            if len(self._moulds) >= _MOULDS:
                self._moulds.clear()
            self._moulds[key] = version, mould if mould and mould.is_exact else None

    def _order(self, spec: RunSpec, version: Version, trigger: Trigger) -> Future[Answer]:
        self._orders.put(order := _Order(spec, trigger.principal.name, version, trigger.claim, Future()))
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
    known = request_keys.find(connection, {order.claim.key for order in orders if order.claim})
    run_ids: dict[int, str] = {}
    outcomes: dict[int, Answer | Exception] = {}
    first_with: dict[Key, tuple[int, str]] = {}
    plain: dict[int, tuple[RunSpec, str]] = {}
    for at, order in enumerate(orders):
        version, claim, work = order.version, order.claim, order.work
        if order.user not in valid:
            outcomes[at] = UnauthorizedError("the token was revoked")
        elif version and serving.get(version.app) != version.number:
            outcomes[at] = Stale()
        elif claim is None or not (claim.key in known or claim.key in first_with):
            if claim:
                first_with[claim.key] = at, claim.digest
            if not isinstance(work, RunSpec):
                run_ids[at] = lifecycle.start(connection, work, user=order.user)
            elif version and (schedule_id := schedule_of[version.app]):
                run_ids[at] = operations.trigger(connection, schedule_id, work, user=order.user).id
            else:
                plain[at] = work, order.user
    for at, row in zip(plain, runs.enqueue(connection, list(plain.values())), strict=True):
        run_ids[at], outcomes[at] = row.id, (run_views.of_queued(row), True)
    fresh = {key: Use(run_ids[at], digest) for key, (at, digest) in first_with.items()}
    request_keys.add(connection, fresh)
    known |= fresh
    for at, order in enumerate(orders):
        if at in outcomes:
            continue
        if at in run_ids:
            outcomes[at] = _described(connection, run_ids[at]), True
        elif order.claim:
            answer = order.claim.answer(connection, known[order.claim.key])
            outcomes[at] = answer if isinstance(answer, ConflictError) else (answer, False)
    return [outcomes[at] for at in range(len(orders))]


def _described(connection: sa.Connection, run_id: str) -> JobView:
    """Without the app's own parameters, which are not for a trigger-only token to read."""
    view = jobs.describe(connection, run_id)
    view["params"] = view["mounts"] = None
    return view
