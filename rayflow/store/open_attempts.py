"""The attempts of a fan-out's subtasks that have no record: one file for each round, written over and over.

It is only ever shown to people. What a fan-out does next depends on its checkpoint alone.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from rayflow.model.batch import OpenAttempt
from rayflow.model.fanout import Chunk, FanOutState, Mask, Pin
from rayflow.store import ledger
from rayflow.store.arrow_io import MOMENT, REPEATED_TEXT, numbers, numpy_of, take, texts
from rayflow.store.payloads import positions_in
from rayflow.store.storage import Storage


def _key(state: FanOutState) -> str:
    return f"{state.job.folder}/open-attempts-{state.round}.json"


def write(storage: Storage, state: FanOutState, attempts: Mapping[int, OpenAttempt]) -> None:
    """`attempts` is by subtask id."""
    if attempts:
        storage.write(_key(state), json.dumps({at: asdict(each) for at, each in attempts.items()}).encode())
    else:
        storage.delete(_key(state))


def read(storage: Storage, state: FanOutState) -> dict[int, OpenAttempt]:
    try:
        stored = json.loads(storage.read(_key(state)))
    except FileNotFoundError:
        return {}
    return {int(at): OpenAttempt(**each | {"at": Pin(**each["at"])}) for at, each in stored.items()}


def rows(
    chunk: Chunk,
    payloads: pa.Table | None,
    mask: Mask,
    made: int,
    columns: Mapping[str, str | None],
    attempts: Mapping[int, OpenAttempt],
) -> pa.Table:
    """Ledger rows in order of id, as `ledger.rows` builds them. `attempts` has more about some, by position.

    `made` is the number of attempts that the frontier has counted.
    """
    positions = positions_in(mask)
    is_known = np.isin(positions, list(attempts))
    plain = ledger.rows(chunk, payloads, positions[~is_known], made, columns)
    if not len(known := positions[is_known]):
        return plain
    more = _columns([attempts[position] for position in known.tolist()], made)
    table = pa.concat_tables([plain, ledger.rows(chunk, payloads, known, made, {**columns, **more})])
    return take(table, np.argsort(numpy_of(table["id"])))


def _columns(attempts: list[OpenAttempt], made: int) -> dict[str, pa.Array]:
    places = [each.at or Pin("", "") for each in attempts]
    seconds = [None if each.seconds is None else str(int(each.seconds * 1e6)) for each in attempts]
    return {
        "log": texts([each.log or None for each in attempts]),
        "traceback": texts([each.stack for each in attempts]),
        "attempts": numbers(np.array([max(made, each.number) for each in attempts], np.int32)),
        "node": texts([each.node for each in places]).cast(REPEATED_TEXT),
        "host": texts([each.host for each in places]).cast(REPEATED_TEXT),
        "started_at": numbers(np.array([int(each.started_at * 1e6) for each in attempts], np.int64), MOMENT),
        "duration_us": texts(seconds).cast(pa.int64()),  # By way of text, which can hold nulls.
    }
