"""The `python` action: a function of the app's, called with its params."""

from collections.abc import Callable, Mapping
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.usercode import call, running_users_code
from rayflow.authoring import references
from rayflow.authoring.arguments import bind
from rayflow.authoring.processor_action import params_in
from rayflow.model.errors import ActionError, InputError
from rayflow.model.outcome import Outcome, Succeeded
from rayflow.model.values import MAX_DATA_BYTES, as_action_data, as_json


def run(ctx: ActionContext) -> Outcome:
    with running_users_code(ctx):
        reference = ctx.body.value("function")
        function = load_function(ctx, reference)
        value = call(ctx, function, **bind(function, params_in(ctx.body, ctx.spec.params)))
    data = as_action_data(value) if isinstance(value, Mapping) else {}
    if (size := sum(len(name) + len(text) for name, text in data.items())) > MAX_DATA_BYTES:
        raise ActionError(
            "JA018",
            f"{reference} returned {size:,} characters of action data, and the limit is {MAX_DATA_BYTES:,}; "
            "write the data to a file and return its path",
        )
    return Succeeded(data, as_json(value))


def load_function(ctx: ActionContext, reference: str) -> Callable[..., Any]:
    if not callable(function := references.load(reference, ctx.app.folder)):
        raise InputError(f"{reference} is not a function")
    return function  # type: ignore[no-any-return]
