"""Delivers the outbox, at least once: a crash after sending and before recording sends again."""

import html
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

from rayflow.actions import mail
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.lineage_settings import emits_lineage
from rayflow.model.site import Smtp
from rayflow.scheduler.keyed_thread_pool import KeyedThreadPool
from rayflow.store import alerts, schedules
from rayflow.store.alerts import Delivery
from rayflow.store.database import Database

_log = logging.getLogger(__name__)

_HTTP_TIMEOUT = 10.0
_CLAIM = 60.0
"""Seconds after which a delivery that a dead process had taken is taken again."""
_LONGEST_WAIT = 600.0
_ALERT_LIFE, _NOTIFICATION_LIFE = 86_400.0, 3600.0


class OutboxSender:
    """Each host gets one request at a time, and a slow one holds up no other."""

    def __init__(
        self,
        database: Database,
        smtp: Smtp,
        threads: KeyedThreadPool,
        scope: str | None,
        clock: Callable[[], float],
    ) -> None:
        self._database, self._smtp, self._threads, self._scope = database, smtp, threads, scope
        self._clock = clock
        self.busy: set[str] = set()

    def dispatch(self) -> None:
        now = self._clock()
        with self._database.write() as connection:
            schedules.lock(connection)
            taken = alerts.claim_deliveries(connection, self._scope, self.busy, now, until=now + _CLAIM)
        for delivery in taken:
            self.busy.add(delivery.route)
            send = partial(_send, delivery, self._smtp, self._database)
            self._threads.submit(f"to {delivery.route}", send, partial(self._record_outcome, delivery))

    def _record_outcome(self, delivery: Delivery, outcome: Future[None]) -> None:
        self.busy.discard(delivery.route)
        now, error, retry_at = self._clock(), outcome.exception(), None
        if error:
            life = _ALERT_LIFE if delivery.alert else _NOTIFICATION_LIFE
            # Counted in attempts too, so that one which waited out a long downtime is still retried.
            is_recent = now - delivery.created_at < life or delivery.attempts < 3
            if is_recent and not isinstance(error, InputError):
                retry_at = now + min(2.0 ** min(delivery.attempts, 20), _LONGEST_WAIT)
            if not retry_at or not delivery.attempts:
                fate = "will be tried again" if retry_at else "is given up"
                _log.warning("a message about %s to %s %s: %s", delivery.run_id, delivery.route, fate, error)
        with self._database.write() as connection:
            schedules.lock(connection)
            alerts.record_attempt(
                connection, delivery, (str(error) or repr(error)) if error else None, retry_at
            )


def _send(delivery: Delivery, smtp: Smtp, database: Database) -> None:
    """Raises `InputError` where trying again cannot help."""
    if (alert := delivery.alert) is None:
        _request(delivery, "GET", None)
        return
    if delivery.route == alerts.LINEAGE:
        _emit(database, delivery.run_id, alert)
        return
    headline = f"{alert['kind']}: {alert['name']} at {alert['nominal_time']}"
    text = f"{headline} ({alert['subject']})\n{alert['message']}"
    if delivery.route == "mail" and "://" not in delivery.contact:
        to = mail.parse_addresses(delivery.contact)
        mail.send(smtp, mail.compose(smtp, to=to, subject=f"[rayflow] {headline}", body=text))
    else:
        # Chat services show `text`, and read the three characters as markup.
        plain = html.escape(text, quote=False)
        _request(delivery, "POST", {"id": delivery.id, **alert, "text": plain})


def _emit(database: Database, run_id: str, event: Mapping[str, Any]) -> None:
    if not emits_lineage():  # Its client would print the event, and call it sent.
        raise RayflowError("this process lacks the extra `openlineage`, or its settings")
    from rayflow.scheduler import lineage_events

    lineage_events.emit(database, run_id, event)


def _request(delivery: Delivery, method: str, body: object) -> None:
    import httpx  # Most commands send no webhook.

    try:
        # The answer's body is never read, so it cannot be endless.
        with httpx.stream(method, delivery.contact, json=body, timeout=_HTTP_TIMEOUT) as response:
            status = response.status_code
    except httpx.InvalidURL as error:
        raise InputError(f"the URL is malformed: {error}") from None
    if status >= 300:
        transient = status >= 500 or status in (408, 425, 429)
        raise (RayflowError if transient else InputError)(f"{delivery.route} answered {status}")
