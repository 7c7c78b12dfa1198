"""Writes runs' specs, each with its secrets and its row in the index of parameters.

The runs of a burst share most of their specs, and above all the graph. What they share is worked on once.
"""

import json
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rayflow.model.run import RunSpec
from rayflow.model.secret_detection import secrets_of
from rayflow.store import param_index, run_secrets, tables
from rayflow.store.column_types import EncryptableText, adapter_for, encrypted
from rayflow.store.database import upsert

_GRAPH = {"workflow"}
_FIELDS = tuple(each.name for each in fields(RunSpec) if each.type is not datetime)
"""Those that can hold a secret."""
_ENCODER = json.JSONEncoder(default=str)
_SPECS_AS_TEXT = sa.Table(
    tables.specs.name,
    sa.MetaData(),
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("spec", EncryptableText),
)


class NewSpec(NamedTuple):
    run_id: str
    serial: int
    root_id: str
    spec: RunSpec
    inherits_from: str | None
    """The run whose secrets it starts with."""


def save(connection: sa.Connection, wanted: Iterable[NewSpec]) -> None:
    """Replaces any earlier spec. A run's own secrets and those that it inherits are registered."""
    stored, index, last = [], [], None
    secrets_by_field: dict[str, frozenset[str]] = {}
    for run_id, serial, root_id, spec, inherits_from in wanted:
        changed = [name for name in _FIELDS if not last or getattr(spec, name) is not getattr(last, name)]
        secrets_by_field |= {name: secrets_of(getattr(spec, name)) for name in changed}
        if _GRAPH.intersection(changed):
            graph_json = _json_of(spec, include=_GRAPH)
        found, last = frozenset[str]().union(*secrets_by_field.values()), spec
        if inherits_from:
            found |= run_secrets.of(connection, inherits_from)
        run_secrets.add(connection, root_id, found)
        text = f"{graph_json[:-1]}, {_json_of(spec, exclude=_GRAPH)[1:]}"  # The two objects as one.
        stored.append({"run_id": run_id, "spec": encrypted(connection)(text) if found else text})
        index.append(param_index.row(serial, spec.params, found))
    upsert(connection, _SPECS_AS_TEXT, stored)
    upsert(connection, tables.param_index, index)


def _json_of(spec: RunSpec, **which_fields: Any) -> str:
    """As the column's own type writes it."""
    return _ENCODER.encode(adapter_for(RunSpec).dump_python(spec, **which_fields))
