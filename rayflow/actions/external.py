"""The `external` action: a function starts work elsewhere, and a callback or a poll says how it ended."""

import base64
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import MethodType
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.python import load_function
from rayflow.actions.usercode import call, running_users_code
from rayflow.authoring import references, unpickling
from rayflow.authoring.arguments import bind
from rayflow.authoring.processor import ProcessResult
from rayflow.authoring.processor_action import params_in
from rayflow.model.errors import ActionError, InputError
from rayflow.model.outcome import AwaitOutside, Ending, Outcome, outside_job_ending
from rayflow.model.units import parse_duration
from rayflow.model.values import as_json

_MAX_HANDLE = 2**16
_SHORTEST_INTERVAL = 0.1


def run(ctx: ActionContext) -> Outcome:
    body = ctx.body
    with running_users_code(ctx):
        start = load_function(ctx, body.value("start"))
        if not inspect.signature(start).parameters:
            raise InputError(f"{body.value('start')} must take the callback URL as its first parameter")
        params = bind(MethodType(start, ""), params_in(body, ctx.spec.params))  # Without that first one.
        interval = parse_duration(body.value("interval") or "30s")
        poll, cancel = body.value("poll") or None, body.value("cancel") or None
        return hand_over(ctx, start, params, poll=poll, cancel=cancel, interval=interval)


def hand_over(
    ctx: ActionContext,
    start: Callable[..., Any],
    kwargs: Mapping[str, Any],
    *,
    poll: str | None,
    cancel: str | None,
    interval: float,
) -> Outcome:
    """To be called under `running_users_code`. `poll` and `cancel` are references."""
    for reference in filter(None, (poll, cancel)):
        load_function(ctx, reference)  # So that a misspelt one is found before the job starts.
    if not (url := ctx.runner.callback_url()) and not poll:
        raise ActionError(
            "JA018", "nothing could end this job: it has no poll, and no gateway takes its callback"
        )
    handle = call(ctx, partial(start, url, **kwargs))
    known_as = ctx.secrets.masker.text(str(handle))[:200] if isinstance(handle, str | int) else None
    packed = _pickled_handle(handle) if poll or cancel else ""
    return AwaitOutside(packed, poll, cancel, max(interval, _SHORTEST_INTERVAL), known_as)


def call_job(ctx: ActionContext, job: AwaitOutside, reference: str) -> Ending | str | None:
    """Calls the job's poll or cancel. Returns None if the job still runs, and a text if the call failed."""
    try:
        with running_users_code(ctx):
            function = load_function(ctx, reference)
            answer = call(ctx, lambda: function(unpickling.loads(base64.b64decode(job.handle))))
    except (ActionError, InputError) as error:
        return str(error)
    if not isinstance(answer, ProcessResult | None):
        return f"it returned a {type(answer).__name__}, not None or a rayflow.ProcessResult"
    return None if answer is None else outside_job_ending(answer.succeeded, _plain(answer.result))


def _plain(result: Any) -> Any:
    """The result as JSON, or else as its text."""
    return None if result is None else as_json(str(result)) if (value := as_json(result)) is None else value


def _pickled_handle(handle: Any) -> str:
    import cloudpickle  # Only a job with a poll or a cancel needs it.

    try:
        data = cloudpickle.dumps(handle)
    except Exception as error:
        raise InputError(
            f"the job's handle cannot be kept ({references.describe(error)}); return its id"
        ) from None
    if len(data) > _MAX_HANDLE:
        raise InputError(f"the job's handle is over {_MAX_HANDLE // 1024} KB; return its id")
    return base64.b64encode(data).decode()
