"""`run`, `submit`, `get_run` and `connect`."""

import atexit
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from rayflow.api.handle import Run
from rayflow.client.connect import open_client
from rayflow.client.protocol import Client
from rayflow.driver.ray_connection import has_own_ray
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.run import MARK_VARIABLE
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
        **options: Any,
    ) -> Run:
        """As `rf.submit`."""
        if not isinstance(params, Mapping | None):
            raise InputError(f"params takes a dict, like {{'day': '2026-01-05'}}, not {params!r:.60}")
        at = nominal_time if isinstance(nominal_time, datetime | None) else str(nominal_time)
        request = RunRequest(target, params or {}, options, at, priority=priority)
        return Run(self._client, self._client.submit(request))

    def run(
        self,
        target: Any,
        params: Params = None,
        *,
        check: bool = True,
        nominal_time: Moment = None,
        priority: int | None = None,
        **options: Any,
    ) -> Run:
        """As `rf.run`."""
        run = self.submit(target, params, nominal_time=nominal_time, priority=priority, **options)
        try:
            return run.wait(check=check)
        except KeyboardInterrupt:
            with suppress(ConflictError):
                run.kill().wait()
            raise

    def get_run(self, run_id: str) -> Run:
        """As `rf.get_run`."""
        return Run(self._client, self._client.resolve(run_id))


def connect(url: str, *, token: str | None = None) -> Connection:
    """Connects to a gateway. The connection has `run`, `submit` and `get_run`, which work there.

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
    **options: Any,
) -> Run:
    """Starts a run and waits for its end. Ctrl-C kills it. In a step, the run is that step's child.

    Args:
        target: A workflow, a step, a processor's class, a text like `"flow.py:name"`, or an Oozie app's path.
        params: Its parameters, by name.
        check: Whether a run that does not succeed raises `RunFailed`.
        nominal_time: The time that the run stands for. By default, now.
        priority: From -1000 to 1000. On a full cluster or in a pool, a higher one goes first.
        options: For a processor, its options, such as `subtask_retries=2`.

    Raises:
        RunFailed: The run did not succeed.
        RayflowError: The target cannot be loaded, or a parameter or an option is wrong.

    Example:
        >>> rf.run(rf.step(lambda text: text.upper()), {"text": "done"}).result
        'DONE'
    """
    return _default().run(
        target, params, check=check, nominal_time=nominal_time, priority=priority, **options
    )


def submit(
    target: Any,
    params: Params = None,
    *,
    nominal_time: Moment = None,
    priority: int | None = None,
    **options: Any,
) -> Run:
    """Starts a run and returns at once. With no gateway or standing cluster, Python waits for it at exit.

    Args:
        target, params, nominal_time, priority, options: As for `rf.run`.

    Raises:
        RayflowError: The target cannot be loaded, or a parameter or an option is wrong.

    Example:
        >>> rf.submit(rf.step(lambda: 7)).wait().result
        7
    """
    return _default().submit(target, params, nominal_time=nominal_time, priority=priority, **options)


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
