"""A `map` in the caller's own process. It tolerates, and gives up at, what it would in a run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rayflow.authoring import keys, setups
from rayflow.authoring.arguments import finished
from rayflow.authoring.copies import copy_of
from rayflow.authoring.failure import MOST_ITEMS, Failure, is_failed_item, map_error, takes_failures
from rayflow.authoring.items import each_item
from rayflow.authoring.mapped_call import MappedCall, Slot, parameters_at
from rayflow.authoring.references import describe, users_traceback
from rayflow.model.fanout import MAX_ERROR, short_text
from rayflow.model.options import parse_job_options

if TYPE_CHECKING:
    from rayflow.authoring.steps import Step


class Failed(Exception):
    """Carries a step's exception to the caller, who gets it as it is, with what a handler is told of it."""

    def __init__(self, error: BaseException, failure: Failure) -> None:
        self.error, self.failure = error, failure

    @classmethod
    def of(cls, error: BaseException, step: str) -> "Failed":
        if isinstance(error, Failed):
            return cls(error.error, replace(error.failure, step=step))
        text = describe(error)[:MAX_ERROR]
        return cls(error, Failure(step, text, type(error).__name__, users_traceback(error)))


class FailedItems:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._name, self._failed = name, list[Failed]()
        self.options = parse_job_options(
            {key: options.get(key) for key in ("tolerance", "max_failures", "batch")}
        )

    def add(self, item: str, error: BaseException) -> Failure:
        failure = Failed.of(error, self._name).failure
        failure = replace(failure, items=((short_text(item), failure.error),))
        self._failed.append(Failed(error, failure))
        if len(self._failed) == self.options.max_failures:
            raise self._failed[0]
        return failure

    def tolerates(self, more: int, total: int) -> bool:
        return self.options.tolerance.allows(len(self._failed) + more, total)

    def check(self, total: int) -> None:
        if not self.tolerates(0, total):
            first = [each.failure for each in self._failed[:MOST_ITEMS]]
            text, named = map_error(self._name, len(self._failed), total, first), [f.items[0] for f in first]
            raise Failed(self._failed[0].error, replace(first[0], error=text, items=tuple(named)))


def run_map(
    step: "Step[..., Any]",
    name: str,
    options: Mapping[str, Any],
    slot: Slot,
    given: Mapping[str, Any],
    items: Any,
    key: str | None,
) -> Any:
    parameters, failed = parameters_at(step._signature, slot), FailedItems(name, options)
    passes_failures = not takes_failures(step.function, parameters)
    with setups.scope() as made:
        call = MappedCall(step.__name__, step.function, slot, given, made)

    def each_value() -> Iterator[Any]:
        for index, item in enumerate(each_item(items)):
            try:
                with keys.doing(keys.derive(key, index)):
                    is_passed = passes_failures and is_failed_item(item)
                    value = item if is_passed else copy_of(finished(call(copy_of(item))))
            except (Exception, SystemExit) as error:
                value = failed.add(str(item), error)
            yield value

    values: Any
    if failed.options.batch:
        from rayflow.authoring.direct_batches import DirectBatches

        values = DirectBatches(step, call, parameters, failed).run(items, passes_failures=passes_failures)
    else:
        values = list(each_value())
    call.fixed.check()
    failed.check(len(values))
    return values
