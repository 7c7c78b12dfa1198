"""Before a rerun changes anything: whether the new code can go on with the fan-outs of the old."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from rayflow.actions.processor import check_continues
from rayflow.authoring import references
from rayflow.authoring.processor_action import check_processor, options_in
from rayflow.authoring.shadowed_modules import own_modules_first
from rayflow.driver import ray_connection
from rayflow.driver.messages import WorkerCall
from rayflow.engine.rerun_plan import REMEDY, Reuse
from rayflow.model.element import Element
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.fanout import Chunk, ChunkState, FanOutJob
from rayflow.model.graph import Action
from rayflow.store import fanouts, run_secrets
from rayflow.store.storage import Storage
from rayflow.store.store import Store

_SECONDS = 900
_FanOut = tuple[str, Element, FanOutJob, list[tuple[Chunk, str]]]
"""An action's name and its body now, with its earlier job and its unfinished subtasks as masks in hex."""
_FAN_OUTS = TypeAdapter(list[_FanOut])


def unfinished(connection: sa.Connection, run_id: str, reuse: Reuse) -> list[_FanOut]:
    """The fan-outs to check. One whose class or mode is an expression is checked only when it starts."""
    found = []
    for name in fanouts.states_of(connection, [run_id])[run_id].keys() - reuse.kept - reuse.afresh:
        action, saved = reuse.spec.workflow.nodes.get(name), fanouts.load(connection, run_id, name)
        if saved and isinstance(action, Action) and action.kind in ("processor", "map"):
            parts = tuple(each for each in action.body.children if each.tag in ("class", "mode", "shards"))
            if not (action.templated and any("${" in each.text for each in parts)):
                body = Element(action.kind, "", action.body.attributes, parts)
                masks = [(each.chunk, hex(each.unfinished)) for each in saved.chunks]
                found.append((name, body, saved.state.job, masks))
    return found


def check(
    cluster: ray_connection.Cluster, store: Store, run_id: str, reuse: Reuse, fan_outs: list[_FanOut]
) -> None:
    arguments = {"folder": reuse.spec.code.folder, "fan_outs": _FAN_OUTS.dump_python(fan_outs, mode="json")}
    with store.database.read() as connection:
        has_secrets = bool(run_secrets.of(connection, run_id))
    keys = store.keys_for(reuse.spec.code.snapshot, has_secrets=has_secrets)
    function = partial(check_in_worker, **arguments)
    call = WorkerCall(function, store.id, reuse.spec.code, reuse.spec.workdir, keys)
    if refusal := ray_connection.call_in_worker(cluster, call, _SECONDS):
        raise ConflictError(f"{refusal}; {REMEDY}")


def check_in_worker(root: Path, storage: Storage, folder: str, fan_outs: Any) -> str | None:
    """Returns why the new code cannot go on with a fan-out, or None if it can."""
    from rayflow.actions.fanout.spool import check_payloads  # It loads Arrow, which the caller does not need.

    app = root / folder
    for name, body, was, masks in _FAN_OUTS.validate_python(fan_outs):
        chunks = [ChunkState(chunk, {}, {0: int(mask, 16)}) for chunk, mask in masks]
        with own_modules_first(app):
            try:
                if "source" in body.attributes:
                    references.load_for_calls(body.attributes["source"], body.attributes["module"], app)
                kind = references.load(body.value("class"), app) if body.tag == "processor" else None
            except InputError:  # It may need what only other nodes have. The action checks again there.
                continue
            try:
                if kind:
                    mode = check_processor(kind, options := options_in(body))
                    check_continues(storage, replace(was, mode=mode, options=options), was, chunks)
                else:
                    check_payloads(storage, chunks)
            except InputError as error:
                return f"{name}: {error}"
    return None
