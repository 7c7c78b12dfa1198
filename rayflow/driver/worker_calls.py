"""Runs a `WorkerCall` as a Ray task: how a gateway learns about users' Python without importing it."""

import json
import pickle
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray

from rayflow import limits
from rayflow.cluster import placement, worker_sets
from rayflow.driver.messages import StartCall, WorkerCall
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.limits import Limits
from rayflow.model.policy import Placement
from rayflow.model.secret_masking import Masker
from rayflow.store import snapshots
from rayflow.store.encryption import Key
from rayflow.store.storage import open_storage
from rayflow.worker.cleanup import code_folder

if TYPE_CHECKING:
    from rayflow.settings import Settings

_AT_ONCE = 4
_TRIES = 3
"""A call only reads code, so it can be repeated. One dead worker says nothing about that code."""


def run_call(pickled_call: bytes, storage_url: str, in_force: Limits) -> str:
    """Returns JSON even for a failure, since the gateway would have to unpickle a user's exception."""
    call: WorkerCall = pickle.loads(pickled_call)
    limits.use(in_force)
    storage = open_storage(storage_url)
    storage.find_key = partial(_find_key, call.keys)
    root = (cache := code_folder(call.store_id)) / call.code.snapshot
    try:
        snapshots.unpack(storage, call.code.snapshot, cache)
        with chdir(call.workdir if call.workdir and Path(call.workdir).is_dir() else root):
            return json.dumps({"value": call.function(root, storage)})
    except BaseException as error:
        text = str(error) if isinstance(error, RayflowError) else f"{type(error).__name__}: {error}"
        return json.dumps({"error": Masker(call.function.keywords).text(text.replace(f"{root}/", ""))})


def _find_key(keys: tuple[Key, ...], key_id: str | None) -> Key:
    return {each.id: each for each in keys}[key_id] if key_id else keys[0]


_TASK: Any = ray.remote(max_retries=_TRIES - 1, max_calls=1)(run_call)


def spares(base_env: dict[str, Any]) -> worker_sets.Spares:
    """A worker ends with its call, so all calls can share one set."""
    return worker_sets.Spares(base_env, lambda: "calls")


def start(
    request: StartCall, settings: "Settings", base_env: dict[str, Any], spares: worker_sets.Spares
) -> Any:
    """Submits the call on this node, which is known to reach storage, and returns its ref."""
    runtime_env = {**base_env, **request.runtime_env}
    options = placement.ray_options(
        Placement(),
        shares=placement.share_of_node("calls", _AT_ONCE),
        node=ray.get_runtime_context().get_node_id(),
        runtime_env=worker_sets.environment(runtime_env, spares.take(runtime_env)),
    )
    try:
        return _TASK.options(**options).remote(request.pickled_call, settings.storage, settings.limits)
    except (TypeError, ValueError) as error:
        raise InputError(f"Ray does not accept the runtime environment: {error}") from None


def answer(ref: Any) -> str | None:
    """The call's JSON, or None while it runs."""
    try:
        return str(ray.get(ref, timeout=0))
    except ray.exceptions.GetTimeoutError:
        return None
    except ray.exceptions.RuntimeEnvSetupError as error:
        # After Ray's own traceback comes what the installer said.
        cause = str(error).strip().rpartition("lines of stdout:\n")[2][-3000:]
        raise InputError(f"the runtime environment cannot be set up:\n{cause}") from None
    except ray.exceptions.WorkerCrashedError:
        raise InputError(
            f"{_TRIES} workers in a row died while they imported the code; "
            "see whether its import exits, crashes or runs out of memory"
        ) from None
    except ray.exceptions.RayError as error:
        raise RayflowError(f"the code could not be read in a worker: {str(error)[-1000:]}") from None
