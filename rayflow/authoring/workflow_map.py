"""`workflow.map`: a sub-workflow whose body calls another for each item."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from rayflow.authoring.calls import MAX_CALLS, tracing
from rayflow.authoring.failure import Failure, is_failed_item, map_error
from rayflow.authoring.items import each_item
from rayflow.authoring.mapped_call import Slot, placed
from rayflow.authoring.steps import Step
from rayflow.model.errors import InputError
from rayflow.model.fanout import short_text
from rayflow.model.options import parse_job_options

MOST_ITEMS = MAX_CALLS // 2 - 1
"""Each has a call and a handler."""


def for_each(
    workflow: Any, items: Any, slot: Slot, fixed: Mapping[str, Any], options: Mapping[str, Any]
) -> Any:
    trace = tracing()
    assert trace
    trace.concurrency = options.get("concurrency")
    if len(listed := list(islice(each_item(items), MOST_ITEMS + 1))) > MOST_ITEMS:
        raise InputError(f"{workflow.__name__}.map takes {MOST_ITEMS:,} items at most; map a step over more")
    handler: Callable[..., Any] = Step(failed, {})

    def outcome(item: Any) -> Any:
        args, kwargs = placed(slot, item)
        return workflow(*args, **fixed, **kwargs).on_error(handler)

    outcomes = [item if is_failed_item(item) else outcome(item) for item in listed]
    texts = [short_text(str(item)) for item in listed]
    gathered: Any = Step(gather, {})(workflow._name, outcomes, texts, options.get("tolerance"))
    trace.collector = gathered._call
    return gathered


class FailedRun:
    """Tells a sub-workflow's failure from a `Failure` that it returned."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def failed(failure: Failure) -> FailedRun:
    return FailedRun(failure)


def gather(name: str, outcomes: Sequence[Any], items: Sequence[str], tolerance: Any) -> list[Any]:
    own = {
        at: replace(each.failure, step=name, items=((items[at], each.failure.error),))
        for at, each in enumerate(outcomes)
        if isinstance(each, FailedRun)
    }
    if not parse_job_options({"tolerance": tolerance}).tolerance.allows(len(own), len(outcomes)):
        raise InputError(map_error(name, len(own), len(outcomes), list(own.values())))
    return [own.get(at, each) for at, each in enumerate(outcomes)]
