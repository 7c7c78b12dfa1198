"""Builds a processor, runs its hooks, and checks what they return."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from rayflow.actions.context import ActionContext
from rayflow.authoring.arguments import awaited
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.context import JobContext
from rayflow.authoring.failure import Failure
from rayflow.authoring.processor import MapJobProcessor, Processor, ProcessResult
from rayflow.authoring.references import describe, users_traceback
from rayflow.authoring.retry_control import Fatal, delay_of
from rayflow.model.errors import InputError
from rayflow.model.fanout import MAX_ERROR, MAX_TRACEBACK, FanOutJob
from rayflow.model.policy import Retry

T = TypeVar("T")

FAILED = "JA018"
FAILED_EARLIER = "failed earlier, in "
RAISED = b"!"


class UpstreamItemError(Exception):
    """The item comes from another map, where it failed. The argument is that `Failure`."""


@dataclass(frozen=True, slots=True)
class HookFailure:
    error: str
    traceback: str | None = None
    result: str | None = None
    code: str = FAILED
    is_final: bool = False
    """Whether no retry could help."""
    retry_after: float | None = None
    passed_on: Failure | None = None

    @classmethod
    def of(cls, error: BaseException) -> "HookFailure":
        if isinstance(error, UpstreamItemError):
            earlier = error.args[0]
            text = f"{FAILED_EARLIER}{earlier}"[:MAX_ERROR]
            return cls(text, earlier.traceback, is_final=True, passed_on=earlier)
        trace = users_traceback(error)[-MAX_TRACEBACK:]
        text, code = describe(error)[:MAX_ERROR], type(error).__name__
        return cls(text, trace, code=code, is_final=isinstance(error, Fatal), retry_after=delay_of(error))

    @property
    def entry(self) -> bytes:
        """The ledger's `value` for a map's item: its failure in an earlier map, or its exception's class."""
        if self.passed_on:
            return pickle.dumps(self.passed_on)
        return b"" if self.code == FAILED else RAISED + self.code.encode()


def check_result(returned: Any, hook: str, limit: int) -> str | HookFailure | None:
    """The result of a success, as text, or what went wrong."""
    if not isinstance(returned, ProcessResult):
        kind = "None" if returned is None else type(returned).__name__
        return HookFailure(f"{hook} returned {kind}, not a ProcessResult")
    if isinstance(returned.succeeded, str):  # Any message would count as a success.
        return HookFailure(
            f"ProcessResult takes True or False first, not the text {returned.succeeded!r:.60}"
        )
    try:
        text = None if returned.result is None else str(returned.result)
        succeeded = bool(returned.succeeded)
    except Exception as error:
        return HookFailure.of(error)
    text = text if succeeded or text is None else masked(text)
    if text is not None and (size := len(text.encode(errors="backslashreplace"))) > limit:
        too_long = f"the result is {size:,} bytes, over the limit of {limit:,}; result_limit raises it"
        return HookFailure(too_long if succeeded else f"{text[:MAX_ERROR]} ({too_long})")
    return text if succeeded else HookFailure(text or f"{hook} returned ProcessResult(False)", result=text)


def run_hook(
    processor: Processor, hook: str, ctx: JobContext, limit: int, returns: list[Any] | None = None
) -> str | HookFailure | None:
    """Runs a hook that is called once for the job. Only `process` has to return something."""
    try:
        returned = awaited(getattr(processor, hook)(ctx))
        if returns is not None:
            returns.append(returned)
    except BaseException as error:
        failure = HookFailure.of(error)
        print(failure.traceback, file=sys.stderr)
        return failure
    is_plain = hook in ("on_open", "on_close") or (returned is None and hook != "process")
    return None if is_plain else check_result(returned, hook, limit)


def call_kill_hook(processor: Processor, ctx: JobContext) -> None:
    try:
        awaited(processor.kill(ctx))
    except Exception as error:
        print(users_traceback(error), file=sys.stderr)


def set_up(ctx: ActionContext, retry: Retry, what: str, function: Callable[[], T]) -> T:
    """Runs what a worker does once for all its subtasks. If that fails, so would each of them."""
    tries = 0
    while True:
        try:
            with ctx.runner.starting_lasting_work():
                return function()
        except (Exception, SystemExit) as error:
            ctx.say((failure := HookFailure.of(error)).traceback or "")
            delay = retry.wait(tries) if failure.retry_after is None else failure.retry_after
            if failure.is_final or tries >= retry.times or ctx.stop.wait(delay):
                raise InputError(f"{what} failed: {failure.error}") from None
        tries += 1


def overrides(kind: type[Processor], hook: str) -> bool:
    return getattr(kind, hook) is not getattr(Processor, hook)


def build(kind: type[Processor], spool: Callable[[Iterable[Any], str], None] | None = None) -> Processor:
    try:
        processor = kind()
    except (Exception, SystemExit) as error:
        raise InputError(f"{kind.__name__}() cannot be built: {describe(error)}") from error
    if isinstance(processor, MapJobProcessor):
        object.__setattr__(processor, "_rayflow_spool", spool or _refuse_to_map)
    return processor


def _refuse_to_map(tasks: Iterable[Any], name: str) -> None:
    raise InputError("map() works in process, and not in the mode standalone or in another hook")


class _Upstream(Mapping[str, Any]):
    """`ctx.upstream`. It is fetched only if it is read, since most jobs never do."""

    def __init__(self, fetch: Callable[[], Mapping[str, Any]]) -> None:
        self._fetch = fetch

    @cached_property
    def _results(self) -> Mapping[str, Any]:
        return self._fetch()

    def __getitem__(self, name: str) -> Any:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return repr(self._results)


def job_settings(ctx: ActionContext, job: FanOutJob) -> dict[str, Any]:
    """The fields of a `Setting` that hold for the whole job."""
    return {
        "run_id": ctx.run_id,
        "job_name": ctx.action.name,
        "params": job.params,
        "attempt": ctx.attempt,
        "schedule_time": ctx.spec.nominal_time,
        "data_time": ctx.spec.data_time,
        "shard_count": len(job.options.shards) or None,
        "upstream": _Upstream(ctx.runner.upstream),
        "node": ctx.runner.here.node,
        "key": ctx.key,
    }
