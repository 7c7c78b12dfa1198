"""A run's result as a Python value. It is unpickled here, in the process that asks for it."""

from functools import lru_cache, partial
from typing import Any

from rayflow.actions.steps.value_reader import EagerValueReader
from rayflow.authoring.references import describe
from rayflow.client.protocol import Client
from rayflow.model.errors import NotFoundError, RayflowError
from rayflow.model.status import RunStatus
from rayflow.store import values


def result_of(client: Client, run_id: str) -> Any:
    folder = values.result_folder(run_id)
    if client.status(run_id) != RunStatus.SUCCEEDED:
        return client.result(run_id)
    read = lru_cache(maxsize=2)(partial(client.read_value, run_id))
    try:
        read(f"{folder}/value")
    except NotFoundError:  # Only a Python workflow has one.
        return client.result(run_id)
    try:
        return EagerValueReader(read).load(folder)
    except (ImportError, AttributeError) as error:
        raise RayflowError(
            f"the result of {run_id} cannot be read here ({describe(error)}); "
            "make the workflow's own modules importable first"
        ) from None
