"""One call of a step: its function runs, and its value is saved before the action counts as done."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rayflow.actions import pickle_parts
from rayflow.actions.cache.call import is_cached, say_why_not, watching_setups
from rayflow.actions.cache.contents import UncacheableError
from rayflow.actions.cache.mentions import Mentions
from rayflow.actions.cache.step_values import StepCache
from rayflow.actions.context import ActionContext
from rayflow.actions.steps.inputs import Inputs
from rayflow.actions.steps.large_list import by_link
from rayflow.actions.usercode import WORKERS_SETUPS, Stopped, failure_of, interruptible, running_users_code
from rayflow.authoring import keys, serialization
from rayflow.authoring.arguments import as_declared, finished
from rayflow.authoring.references import describe, users_traceback
from rayflow.authoring.retry_control import Fatal, delay_of
from rayflow.authoring.serialization import Serialized
from rayflow.authoring.setups import Setup
from rayflow.model.errors import InputError
from rayflow.model.fanout import MAX_TRACEBACK
from rayflow.model.outcome import Errored, Outcome, Succeeded
from rayflow.model.secret_detection import secrets_of_output
from rayflow.model.values import as_json
from rayflow.store import values

_SHOWN = 2**16
"""Bytes up to which a value is also kept with the run's state, as a processor's `ctx.upstream` needs."""
_ONLY_IN_RAY = {
    "ObjectRef": "an object ref",
    "ObjectRefGenerator": "a generator of object refs",
    "ActorHandle": "an actor's handle",
}
_LARGE_LIST = (
    " (it was given more results of a map than are read at once; annotate that parameter as a `list` "
    "to have them all in memory)"
)


def run(ctx: ActionContext) -> Outcome:
    with running_users_code(ctx):
        step, args, kwargs = (inputs := Inputs(ctx)).call()
        has_large_list = inputs.reader.gave_large_list
        del inputs
        try:
            with interruptible(ctx), keys.doing(ctx.key):
                cache, mentions = _cache_for(ctx, step.function, args, kwargs), Mentions()
                if cache and (packed := cache.earlier_value()):
                    value = (
                        serialization.deserialize(packed, serialization.link) if _is_shown(packed) else None
                    )
                else:
                    with cache.calling(mentions) if cache else nullcontext():
                        args, kwargs = as_declared(step.function, args, kwargs)
                        has_setup = any(type(each) is Setup for each in kwargs.values())
                        with (
                            ctx.runner.starting_lasting_work(),
                            watching_setups(ctx) if has_setup else nullcontext(),
                        ):
                            kwargs = WORKERS_SETUPS.filled(kwargs)
                        value = finished(step.function(*args, **kwargs))
                        del args, kwargs  # Its inputs may be as large as what is about to be written.
                        if cache:
                            mentions.notice_texts(value)
                        packed = serialized(
                            ctx, value, step.__name__, mentions if cache else None, in_parts=True
                        )
        except Stopped:
            return Errored("KILLED", "stopped")
        except BaseException as error:
            failure, trace = failure_of(error), users_traceback(error)[-MAX_TRACEBACK:]
            hint = _LARGE_LIST if has_large_list and isinstance(error, TypeError) else ""
            ending = Errored(failure.code, failure.message + hint, result={"traceback": trace})
            return replace(ending, is_final=isinstance(error, Fatal), retry_after=delay_of(error))
    shown = as_json(value) if _is_shown(packed) else None
    ctx.secrets.learn(secrets_of_output(shown))
    if len(packed.pickled) <= values.SMALL and not (packed.tables or cache):  # The cache names files.
        return Succeeded(result=shown, value=values.as_text(packed.pickled))
    folder = values.folder_of(ctx.run_id, ctx.action.name)
    values.save(ctx.storage, folder, packed.pickled, packed.tables)
    if cache:
        cache.offer(folder, packed)
    ctx.runner.put_value(packed)
    return Succeeded(result=shown, cached_from=cache.cached_from if cache else None)


def _cache_for(ctx: ActionContext, function: Any, args: Any, kwargs: Any) -> StepCache | None:
    try:
        return StepCache(ctx, function, (args, kwargs)) if is_cached(ctx) else None
    except UncacheableError as error:
        say_why_not(ctx, error)
        return None


def _is_shown(packed: Serialized) -> bool:
    return len(packed.pickled) <= _SHOWN and not (packed.tables or packed.parts)


def serialized(
    ctx: ActionContext, value: Any, name: str, mentions: Mentions | None = None, *, in_parts: bool = False
) -> Serialized:
    """With `in_parts`, a large pickle goes to storage as it is made."""
    saving_errors: list[BaseException] = []

    def save_part(part: bytes) -> str:
        try:
            return pickle_parts.save(ctx.storage, values.folder_of(ctx.run_id, ctx.action.name), part)
        except Exception as error:
            saving_errors.append(error)
            raise

    def notice(thing: Any) -> Any:
        if mentions:
            mentions.notice(thing)
        if type(thing).__module__.partition(".")[0] != "ray":
            return by_link(thing)
        if kind := _ONLY_IN_RAY.get(type(thing).__name__):
            raise InputError(
                f"{name} returned {kind}, which ends with its attempt and so cannot be saved; "
                "return the value itself, as ray.get gives it"
            )
        if not isinstance(thing, getattr(sys.modules.get("ray.data"), "Dataset", ())):
            return None
        try:
            keys = ctx.runner.save_dataset(thing, values.folder_of(ctx.run_id, ctx.action.name))
        except Exception as error:
            saving_errors.append(error)
            raise
        return serialization.link, ("dataset", keys)

    try:
        if in_parts:
            return serialization.serialize_in_parts(value, notice, save_part)
        return serialization.serialize(value, notice)
    except Exception as error:
        if saving_errors or isinstance(
            error, InputError
        ):  # A Dataset's own functions run only as it is saved.
            raise
        raise InputError(
            f"what {name} returned cannot be pickled ({describe(error)}); "
            "return plain data, not an open file, a lock or a connection"
        ) from None
