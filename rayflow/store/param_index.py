"""Finds runs by their parameters, without opening their specs.

A run has one short row, with a digest of each `name=value`. An Oozie app has hundreds of properties, and a
row for each would slow every trigger. A secret has no digest, or a search could confirm a guess at it.
"""

import base64
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from rayflow.model.secret_masking import Masker
from rayflow.model.values import param_text
from rayflow.store.tables import param_index, runs


def row(serial: int, params: Mapping[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    """`secrets` are the run's, with those among its parameters."""
    if secrets or not all(type(value) is str for value in params.values()):
        digests = _digests(params, Masker(params, secrets))
    else:
        digests = set().union(*map(_digests_of_text, params, params.values()))
    return {"serial": serial, "digests": " ".join(sorted(digests))}


def _digests(params: Mapping[str, Any], masker: Masker) -> set[str]:
    shown = masker.params()
    plain = ((name, value) for name, value in params.items() if name in shown and shown[name] == value)
    return {_digest(name, text) for name, value in plain for text in _spellings(value)}


@lru_cache(4096)
def _digests_of_text(name: str, value: str) -> frozenset[str]:
    """With no secret in a run, one property has no bearing on another. Most are the same in every run."""
    return frozenset(_digests({name: value}, Masker({name: value})))


def has(params: Mapping[str, str]) -> sa.ColumnElement[bool]:
    """A condition on `runs`."""
    wanted = (param_index.c.digests.contains(_digest(name, text)) for name, text in params.items())
    return sa.exists().where(param_index.c.serial == runs.c.serial, *wanted)


def _spellings(value: Any) -> Iterator[str]:
    yield param_text(value)
    if isinstance(value, bool) or value in ("true", "false", "True", "False"):
        yield from (str(value).lower(), str(value).capitalize())
    elif isinstance(value, float) and value.is_integer():
        yield str(int(value))
    elif isinstance(value, list | dict):
        yield json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


@lru_cache(4096)
def _digest(name: str, text: str) -> str:
    """In one case, since SQLite's LIKE ignores it."""
    pair = json.dumps([name, text]).encode()
    return base64.b32encode(hashlib.blake2b(pair, digest_size=10).digest()).decode()
