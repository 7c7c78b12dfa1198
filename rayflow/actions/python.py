"""The `python` action: a function of the app's, called with its params."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.usercode import call, running_users_code
from rayflow.authoring import references
from rayflow.authoring.arguments import bind
from rayflow.authoring.jobs import params_in
from rayflow.model.errors import ActionError, InputError
from rayflow.model.outcome import Outcome, Succeeded

MAX_DATA_BYTES = 2**20


def run(ctx: ActionContext) -> Outcome:
    with running_users_code(ctx):
        reference = ctx.body.value("function")
        function = references.load(reference, ctx.app.folder)
        if not callable(function):
            raise InputError(f"{reference} is not a function")
        value = call(ctx, function, **bind(function, params_in(ctx.body, ctx.spec.params)))
    data = {str(name): _text(item) for name, item in value.items()} if isinstance(value, Mapping) else {}
    if (size := sum(len(name) + len(text) for name, text in data.items())) > MAX_DATA_BYTES:
        raise ActionError(
            "JA018",
            f"{reference} returned {size:,} characters of action data, and the limit is {MAX_DATA_BYTES:,}; "
            "write the data to a file and return its path",
        )
    return Succeeded(data, as_json(value))


def _text(value: Any) -> str:
    """As EL would write it, so that a decision can compare it."""
    if (value := _unboxed(value)) is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=lambda it: str(it) if (plain := _unboxed(it)) is it else plain)
    return str(value)


def _unboxed(value: Any) -> Any:
    """A sum or a test over a DataFrame gives one of NumPy's scalars, which JSON does not know."""
    numpy = sys.modules.get("numpy")
    is_number = numpy and isinstance(value, numpy.generic) and value.dtype.kind in "biuf"
    return value.item() if is_number else value


def as_json(value: Any) -> Any:
    """The value, if it is JSON and small enough to keep with the run's state."""
    try:
        text = json.dumps(value, allow_nan=False, default=_unboxed)
    except (TypeError, ValueError, RecursionError):  # What `default` leaves as it is counts as a cycle.
        return None
    return json.loads(text) if len(text) <= MAX_DATA_BYTES else None
