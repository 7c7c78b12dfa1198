"""Reads and writes runs' specs. Each is written with its secrets and its row in the index of parameters.

The runs of a burst share most of their specs, and above all the graph. What they share is worked on once.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import fields
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from rayflow.model.graph import WorkflowGraph
from rayflow.model.run import Code, RunSpec
from rayflow.model.secret_detection import secrets_of
from rayflow.store import param_index, run_secrets, runs, tables
from rayflow.store.column_types import ENCODER, EncryptableText, adapter_for, decrypted, encrypted
from rayflow.store.database import upsert

_SHARED = {"workflow": WorkflowGraph, "code": Code}
_SHARED_NAMES = set(_SHARED)
_FIELDS = tuple(each.name for each in fields(RunSpec) if each.type is not datetime)
"""Those that can hold a secret."""
_WITH_ROWS = runs.ROWS.add_columns(runs.SPEC_TEXT, runs.HAS_SECRETS).where(
    tables.specs.c.run_id == tables.runs.c.id, runs.AMONG
)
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


class SecretFinder:
    """Finds the secrets of one spec after another. It does not search a field again that two share."""

    def __init__(self) -> None:
        self._last: RunSpec | None = None
        self._by_field: dict[str, frozenset[str]] = {}

    def of(self, spec: RunSpec) -> frozenset[str]:
        last, self._last = self._last, spec
        changed = (name for name in _FIELDS if not last or getattr(spec, name) is not getattr(last, name))
        self._by_field |= {name: secrets_of(getattr(spec, name)) for name in changed}
        return frozenset[str]().union(*self._by_field.values())


def with_rows(connection: sa.Connection, run_ids: Collection[str]) -> list[tuple[runs.RunRow, RunSpec, bool]]:
    """Each run with its spec, and whether it has any secret. Equal graphs are one object."""

    @cache
    def shared(name: str, text: str) -> Any:
        return adapter_for(_SHARED[name]).validate_python(json.loads(text))

    def read(text: str) -> RunSpec:
        stored = json.loads(decrypted(connection, text))
        stored |= {name: shared(name, json.dumps(stored[name])) for name in _SHARED}
        spec: RunSpec = adapter_for(RunSpec).validate_python(stored)
        return spec

    found = connection.execute(_WITH_ROWS, {"runs": list(run_ids)}).all()
    return [(runs.RunRow(*row), read(text), has_secrets) for *row, text, has_secrets in found]


def save(connection: sa.Connection, wanted: Iterable[NewSpec]) -> None:
    """Replaces any earlier spec. A run's own secrets and those that it inherits are registered."""
    stored, index, secrets = [], [], SecretFinder()
    last, shared_json = None, ""
    for run_id, serial, root_id, spec, inherits_from in wanted:
        if not last or spec.workflow is not last.workflow or spec.code is not last.code:
            last, shared_json = spec, _json_of(spec, include=_SHARED_NAMES)
        found = secrets.of(spec)
        if inherits_from:
            found |= run_secrets.of(connection, inherits_from)
        run_secrets.add(connection, root_id, found)
        text = f"{shared_json[:-1]}, {_json_of(spec, exclude=_SHARED_NAMES)[1:]}"  # The two objects as one.
        stored.append({"run_id": run_id, "spec": encrypted(connection)(text) if found else text})
        index.append(param_index.row(serial, spec.params, found))
    upsert(connection, _SPECS_AS_TEXT, stored)
    upsert(connection, tables.param_index, index)


def _json_of(spec: RunSpec, **which_fields: Any) -> str:
    """As the column's own type writes it."""
    return ENCODER.encode(adapter_for(RunSpec).dump_python(spec, **which_fields))
