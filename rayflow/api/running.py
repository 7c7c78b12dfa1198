"""`run`, `submit`, `get_run`, `runs` and `connect`."""

import atexit
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from rayflow.api.handle import Run
from rayflow.client.connect import open_client
from rayflow.client.protocol import Client
from rayflow.driver.which_ray import has_own_ray
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.run import MARK_VARIABLE
from rayflow.model.values import param_text
from rayflow.queries.run_filter import RunFilter, Since, read_since, read_statuses
from rayflow.settings import Settings
from rayflow.submission.requests import RunRequest

Params = Mapping[str, Any] | None
Moment = datetime | date | str | None


class Connection:
    """One place to run things: this machine's store, or a gateway."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def submit(
        self,
        target: Any,
        params: Params = None,
        *,
        nominal_time: Moment = None,
        priority: int | None = None,
        no_cache: bool = False,
        **options: Any,
    ) -> Run:
        """As `rf.submit`."""
        _check_params(params)
        at = nominal_time if isinstance(nominal_time, datetime | None) else str(nominal_time)
        request = RunRequest(target, params or {}, options, at, priority=priority, no_cache=no_cache)
        return Run(self._client, self._client.submit(request))

    def run(
        self,
        target: Any,
        params: Params = None,
        *,
        check: bool = True,
        nominal_time: Moment = None,
        priority: int | None = None,
        no_cache: bool = False,
        **options: Any,
    ) -> Run:
        """As `rf.run`."""
        run = self.submit(
            target, params, nominal_time=nominal_time, priority=priority, no_cache=no_cache, **options
        )
        try:
            return run.wait(check=check)
        except KeyboardInterrupt:
            with suppress(ConflictError):
                run.kill().wait()
            raise

    def get_run(self, run_id: str) -> Run:
        """As `rf.get_run`."""
        return Run(self._client, self._client.resolve(run_id))

    def runs(
        self,
        name: str | None = None,
        *,
        status: str | Sequence[str] | None = None,
        since: Since | None = None,
        until: Since | None = None,
        params: Params = None,
        any_round: bool = False,
        limit: int = 50,
    ) -> list[Run]:
        """As `rf.runs`."""
        _check_params(params)
        if not isinstance(name, str | None):
            raise InputError(f"name takes an app's or a workflow's name as a text, not {name!r:.60}")
        if not (isinstance(limit, int) and limit > 0):
            raise InputError(f"limit takes a number from 1 up, not {limit!r:.60}")
        wanted = RunFilter(
            read_statuses(status),
            name=name,
            since=read_since(since),
            until=read_since(until),
            params={str(name): param_text(value) for name, value in (params or {}).items()},
            any_round=any_round,
        )
        return [Run(self._client, each["id"]) for each in self._client.runs(wanted, limit=limit)]


def _check_params(params: Params) -> None:
    if not isinstance(params, Mapping | None):
        raise InputError(f"params takes a dict, like {{'day': '2026-01-05'}}, not {params!r:.60}")


def connect(url: str, *, token: str | None = None) -> Connection:
    """Connects to a gateway. The connection has `run`, `submit`, `get_run` and `runs`.

    Args:
        url: The gateway's address.
        token: By default `RAYFLOW_TOKEN` or, for a gateway on this host, the token in the home folder.

    Raises:
        RayflowError: The URL is wrong. A gateway that is down or refuses the token shows at the first call.

    Example:
        >>> gateway = rf.connect("http://127.0.0.1:11000", token="...")
    """
    if not url:
        raise InputError("write a gateway's URL like http://127.0.0.1:11000")
    return Connection(open_client(Settings.load(url=url, token=token)))


_connections: dict[tuple[str, bool], Connection] = {}
_turn = threading.Lock()


def _default() -> Connection:
    """The settings are read each time, so that a change of RAYFLOW_HOME, as tests make, takes effect."""
    if MARK_VARIABLE in os.environ:
        from rayflow.actions.usercode import under_way
        from rayflow.client.in_step import StepClient

        if under_way:  # And not a process that a step has started.
            return Connection(StepClient(under_way[-1]))
    settings = Settings.load()
    key = (repr(dict(settings)), has_own_ray())
    with _turn:
        if key not in _connections:
            for other in _connections.values():
                other._client.stop_idle_ray()
            _connections[key] = Connection(client := open_client(settings))
            atexit.register(_finish, client, os.getpid())
        return _connections[key]


def _finish(client: Client, pid: int) -> None:
    if os.getpid() == pid:  # Not in a fork.
        try:
            client.drain()
        finally:
            client.close()


def run(
    target: Any,
    params: Params = None,
    *,
    check: bool = True,
    nominal_time: Moment = None,
    priority: int | None = None,
    no_cache: bool = False,
    **options: Any,
) -> Run:
    """Starts a run and waits for its end. Ctrl-C kills it. In a step, the run is that step's child.

    Args:
        target: A workflow, a step, a processor's class, a text like `"flow.py:name"`, or an Oozie app's path.
        params: Its parameters, by name.
        check: Whether a run that does not succeed raises `RunFailed`.
        nominal_time: The time that the run stands for. By default, now.
        priority: From -1000 to 1000. On a full cluster or in a pool, a higher one goes first.
        no_cache: Run steps even if they have a cached value.
        options: For a processor, its options, such as `subtask_retries=2`.

    Raises:
        RunFailed: The run did not succeed.
        RayflowError: The target cannot be loaded, or a parameter or an option is wrong.

    Example:
        >>> rf.run(rf.step(lambda text: text.upper()), {"text": "done"}).result
        'DONE'
    """
    return _default().run(
        target,
        params,
        check=check,
        nominal_time=nominal_time,
        priority=priority,
        no_cache=no_cache,
        **options,
    )


def submit(
    target: Any,
    params: Params = None,
    *,
    nominal_time: Moment = None,
    priority: int | None = None,
    no_cache: bool = False,
    **options: Any,
) -> Run:
    """Starts a run and returns at once. With no gateway or standing cluster, Python waits for it at exit.

    Args:
        target, params, nominal_time, priority, no_cache, options: As for `rf.run`.

    Raises:
        RayflowError: The target cannot be loaded, or a parameter or an option is wrong.

    Example:
        >>> rf.submit(rf.step(lambda: 7)).wait().result
        7
    """
    return _default().submit(
        target, params, nominal_time=nominal_time, priority=priority, no_cache=no_cache, **options
    )


def get_run(run_id: str) -> Run:
    """Finds a run, or a schedule.

    Args:
        run_id: Its id, or any unique beginning of that.

    Raises:
        RayflowError: No id begins so, or several do.

    Example:
        >>> run_id = rf.run(rf.step(lambda: 7)).id
        >>> rf.get_run(run_id).result
        7
    """
    return _default().get_run(run_id)


def runs(
    name: str | None = None,
    *,
    status: str | Sequence[str] | None = None,
    since: Since | None = None,
    until: Since | None = None,
    params: Params = None,
    any_round: bool = False,
    limit: int = 50,
) -> list[Run]:
    """Finds the newest runs and schedules that fit, as `rayflow runs` does.

    Args:
        name: That of the app or the workflow.
        status: One, or several.
        since, until: When it was created: a time, a date in UTC, or how long ago, such as `"12h"`.
        params: Values that it has for these parameters. A secret matches nothing.
        any_round: Whether a status that it had before a rerun counts too.
        limit: The most runs.

    Raises:
        RayflowError: A status or a time is wrong.

    Example:
        >>> run = rf.run(rf.step(lambda region: region), {"region": "eu"})
        >>> rf.runs(status="SUCCEEDED", since="1h", params={"region": "eu"})[0].id == run.id
        True
    """
    return _default().runs(
        name, status=status, since=since, until=until, params=params, any_round=any_round, limit=limit
    )
