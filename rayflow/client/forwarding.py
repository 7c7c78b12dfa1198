"""The base of the clients that pass each call, as a function, to a `LocalClient` in another process."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeVar

from rayflow.client.protocol import Client
from rayflow.model.errors import InputError

if TYPE_CHECKING:
    from rayflow.client.local import LocalClient

_P = ParamSpec("_P")
_T = TypeVar("_T")


def forwarded(method: Callable[[LocalClient], Callable[_P, _T]]) -> Callable[Concatenate[Any, _P], _T]:
    """Makes a method that passes its arguments on to that method of the other process's client."""
    return lambda self, /, *args, **options: self._call(lambda local: method(local)(*args, **options))


class ForwardingClient(Client):
    _refusal: str
    """Why it does not deploy or administer."""

    @abstractmethod
    def _call(self, function: Callable[[LocalClient], Any]) -> Any: ...

    _rerun_code_at_store = forwarded(lambda local: local.rerun_code)
    result = forwarded(lambda local: local.result)
    runs = forwarded(lambda local: local.runs)
    reports = forwarded(lambda local: local.reports)
    approvals = forwarded(lambda local: local.approvals)
    answer = forwarded(lambda local: local.answer)
    logs = forwarded(lambda local: local.logs)
    failures = forwarded(lambda local: local.failures)
    stop_subtask = forwarded(lambda local: local.stop_subtask)
    stack = forwarded(lambda local: local.stack)
    resolve_schedule = forwarded(lambda local: local.resolve_schedule)
    schedules = forwarded(lambda local: local.schedules)
    change_schedule = forwarded(lambda local: local.change_schedule)
    kill_slots = forwarded(lambda local: local.kill_slots)
    ignore_slots = forwarded(lambda local: local.ignore_slots)
    path_ready = forwarded(lambda local: local.path_ready)
    datasets = forwarded(lambda local: local.datasets)
    pools = forwarded(lambda local: local.pools)
    set_pool = forwarded(lambda local: local.set_pool)
    reset_pool = forwarded(lambda local: local.reset_pool)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(self._refusal)

    add_version = kept_values = apps = versions = rollback = undeploy = purge = audit_log = _refuse
    preview_version = _refuse
    create_token = revoke_token = tokens = set_secret = secrets = delete_secret = rotate_key = _refuse
