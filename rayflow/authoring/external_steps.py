"""`rf.job` and `rf.external`: steps whose work is not a function of the workflow's."""

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from rayflow.authoring.calls import Output, Trace, tracing
from rayflow.authoring.decorated import checked_name, name_of
from rayflow.authoring.processor import MapJobProcessor, Processor
from rayflow.authoring.processor_action import check_processor, plain_options
from rayflow.model.errors import InputError
from rayflow.model.options import POLICY_OPTIONS, check_effect, parse_job_options
from rayflow.model.units import Duration, parse_duration


@dataclass(frozen=True, slots=True)
class OozieApp:
    path: str
    beside: Path
    """The folder of the file that named it."""


@dataclass(frozen=True, slots=True)
class OutsideJob:
    functions: Mapping[str, Callable[..., Any]]
    interval: float


@dataclass(frozen=True, slots=True)
class Launcher:
    """Each call in a workflow starts the work, with its keyword arguments as more params."""

    name: str
    kind: str
    about: Any
    params: Mapping[str, Any]
    options: Mapping[str, Any]

    def __call__(self, **params: Any) -> Any:
        if (trace := tracing()) is None:
            raise InputError(f"{self.name} is a step only inside a workflow; by itself, give it to rf.run")
        return _Launched(self, trace, {**self.params, **params})


class _Launched(Output[Any]):
    """In a body, `rf.job(X)` and `rf.job(X)(...)` are the same one step."""

    def __init__(self, launcher: Launcher, trace: Trace, params: Mapping[str, Any]) -> None:
        super().__init__(trace.add(launcher.name, launcher.kind, params, launcher.options, launcher.about))
        self._launcher, self._params = launcher, params

    def __call__(self, **params: Any) -> Any:
        trace = self._trace()
        if self._call.is_settled or not trace.scope.sees(self._call.scope):
            return self._launcher(**params)
        trace.settle(self._call, {**self._params, **params})
        return self


def job(
    target: type[Processor] | str | PathLike[str],
    params: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
    **options: Any,
) -> Any:
    """A processor or an Oozie app as a step. Its value is the processor's result, or the id of the app's run.

    In a workflow's body it gives that step's output. Anywhere else it gives a step for a body to call.

    Args:
        target: A processor's class, or the path of an Oozie app, relative to the file that names it.
        params: Its parameters, which may be outputs of steps.
        name: Its name in `status` and `logs`.
        options: Those of `rf.step`. A processor also takes `mode`, `shards` and its other options.

    Raises:
        RayflowError: The class is no processor, or an option is wrong or would have no effect.

    Example:
        >>> etl = rf.job("apps/etl", params={"region": "eu"}, retries=1)
    """
    if isinstance(target, str | PathLike):
        path = fspath(target)
        app = OozieApp(path, Path(sys._getframe(1).f_code.co_filename).absolute().parent)
        last = Path(path).parent if Path(path).suffix in (".xml", ".properties") else Path(path)
        own = re.sub(r"[^\w-]|^-", "_", last.name)[:100] or "app"
        return _launch(name or own, "app", app, params, _policy_only(options, "an Oozie app"))
    mode = check_processor(target, parse_job_options(options))
    check_effect(options, mode, can_map=issubclass(target, MapJobProcessor))
    return _launch(name or name_of(target), "processor", target, params, options)


def external(
    start: Callable[..., Any],
    poll: Callable[[Any], Any] | None = None,
    every: Duration = "30s",
    *,
    cancel: Callable[[Any], Any] | None = None,
    params: Mapping[str, Any] | None = None,
    name: str | None = None,
    **options: Any,
) -> Any:
    """Work that runs elsewhere, as a step that holds no worker while it waits.

    Args:
        start: Called as `start(callback_url, **params)`, and returns a handle. A POST to the URL ends it.
        poll: Called with the handle. It returns None while the work goes on, and then a `ProcessResult`.
        every: The time between two polls.
        cancel: Called with the handle after a kill or a timeout.
        params, name, options: As for `rf.job`.

    Raises:
        RayflowError: `start`, `poll` or `cancel` is not a function, or an option is wrong.

    Example:
        >>> def start_export(callback_url, table): ...
        >>> export = rf.external(start_export, params={"table": "orders"}, timeout="2h")
    """
    given = {"start": start, "poll": poll, "cancel": cancel}
    functions = {role: each for role, each in given.items() if each is not None or role == "start"}
    for role, function in functions.items():
        if not callable(function):
            raise InputError(f"rf.external: {role} must be a function, not {function!r:.60}")
    about = OutsideJob({role: each for role, each in functions.items() if each}, parse_duration(every))
    return _launch(name or name_of(start), "external", about, params, _policy_only(options, "rf.external"))


def _policy_only(options: Mapping[str, Any], what: str) -> Mapping[str, Any]:
    for name in plain_options(options).keys() - POLICY_OPTIONS.keys():
        raise InputError(f"the option {name} is for a processor, not for {what}")
    return options


def _launch(name: str, kind: str, about: Any, params: Any, options: Mapping[str, Any]) -> Any:
    if not isinstance(params, Mapping | None):
        raise InputError(f"{name}: params must be a dict, whose values may be outputs, not {params!r:.60}")
    launcher = Launcher(checked_name(name), kind, about, dict(params or {}), plain_options(options))
    return launcher() if tracing() else launcher
