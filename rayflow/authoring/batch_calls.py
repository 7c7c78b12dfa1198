"""Calls a function with many items at once, and splits a call that fails until the bad items stand alone."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rayflow.authoring.arguments import annotated_class
from rayflow.authoring.references import describe
from rayflow.authoring.retry_control import Fatal, Retry
from rayflow.authoring.rows import Form, Indices, Rows, WrongResultError, part_of
from rayflow.model.errors import InputError

_FORMS = {form.value: form for form in Form} | {"NDArray": Form.ARRAY}
_FORMS |= dict.fromkeys(("List", "Sequence", "Iterable", "Collection"), Form.LIST)
_SAMPLE = 16
"""A fault is taken to hit every item once this many in a row have it, and as many from all over a batch."""


def form_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Form | None:
    if (name := annotated_class(function, parameter)) and name not in _FORMS:
        raise InputError(
            f"with batch, '{parameter.name}' is given many items, so annotate it as pa.Table, pd.DataFrame, "
            f"np.ndarray or list, not as {name}"
        )
    return _FORMS.get(name)


def arguments_for(given: Rows | Sequence[Any], indices: Indices, forms: Sequence[Form | None]) -> Any:
    """One batch, or one for each list of a `map(a, b)`."""
    if len(forms) == 1:
        return part_of(given, indices, forms[0])
    columns = zip(*(given[index] for index in indices.tolist()), strict=True)
    return tuple(part_of(each, np.arange(len(each)), form) for each, form in zip(columns, forms, strict=True))


def check_length(returned: int, given: int) -> None:
    if returned != given:
        raise WrongResultError(
            f"returned {returned:,} results for {given:,} items; it must return one for each"
        )


def describe_item(given: Rows | Sequence[Any], index: int) -> str:
    return str(part_of(given, np.array([index]), Form.LIST)[0])


class EveryItemFailsError(InputError):
    def __init__(self, cause: BaseException) -> None:
        super().__init__(
            f"gave up, since {2 * _SAMPLE} items in a row failed alike, each by itself: {describe(cause)}"
        )
        self.cause = cause


@dataclass
class Splitter:
    """One for a map in each process, since what it learns from one batch holds for the next."""

    _in_a_row: int = 0
    _kind: type | None = None
    _hits_all: bool = False

    def run(
        self,
        indices: Indices,
        call: Callable[[Indices], BaseException | None],
        fail: Callable[[Indices, BaseException], None],
        *,
        is_last_try: bool,
        tolerates: Callable[[int], bool],
    ) -> None:
        """`call` returns what it raised. `tolerates` says if the map could stand so many more failures."""
        pending, may_hit_all, sampled = [indices], True, None
        while pending:
            if (error := call(part := pending.pop())) is None:
                self._in_a_row, self._hits_all, may_hit_all = 0, False, False
                continue
            is_final = is_last_try or isinstance(error, Fatal)
            # No item is to blame for a busy or broken service, and the retry will tell more.
            if len(part) > 1 and (is_final or not (self._hits_all or isinstance(error, Retry))):
                pending += part[len(part) // 2 :], part[: len(part) // 2]
                continue
            fail(part, error)
            self._in_a_row, self._kind = self._in_a_row * (type(error) is self._kind) + 1, type(error)
            if not may_hit_all or self._in_a_row < _SAMPLE:
                continue
            if sampled is None:
                pending, sampled = _with_sample_first(pending)
            if len(pending) <= sampled and self._in_a_row >= 2 * _SAMPLE:
                self._hits_all = True
                if is_final and not tolerates(sum(map(len, pending))):
                    raise EveryItemFailsError(error)


def _with_sample_first(pending: list[Indices]) -> tuple[list[Indices], int]:
    """Also returns how many parts are left once the sample has been taken."""
    if not pending:
        return [], 0
    rest = np.concatenate(pending[::-1])
    picks = np.unique(np.linspace(0, len(rest) - 1, _SAMPLE).astype(np.intp))
    others = [np.delete(rest, picks)] if len(rest) > len(picks) else []
    return [*others, *(rest[pick : pick + 1] for pick in picks)], len(others)
