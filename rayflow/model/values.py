"""Users' Python values as the text of a property, and as JSON."""

import glob
import json
import sys
from collections.abc import Mapping
from datetime import date
from enum import Enum
from fnmatch import fnmatchcase
from typing import Any

from rayflow.model.secret_masking import HIDDEN

MAX_DATA_BYTES = 2**20
"""The size limit of an action's data, and of a result that is kept with the run's state."""


def as_properties(params: Mapping[str, Any]) -> dict[str, str]:
    """Parameters as text. Nulls are left out: as "" they would turn `/data/${day}` into `/data`."""
    return {
        name: json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)
        for name, value in without_nulls(params).items()
    }


def param_text(value: Any) -> str:
    """A value as it is searched for, so that Python's `date(2026, 1, 5)` finds what `2026-01-05` does."""
    if isinstance(value, Enum):
        return param_text(value.value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple | dict | bool | None):
        return json.dumps(value, default=param_text, sort_keys=True, ensure_ascii=False)
    return str(value)


def without_nulls(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


def as_action_data(values: Mapping[Any, Any]) -> dict[str, str]:
    """Writes each value as EL would, so that a decision can compare it."""
    return {str(name): _text(value) for name, value in values.items()}


def as_json(value: Any) -> Any:
    """The value, if it is JSON and small enough to keep with the run's state."""
    try:
        text = json.dumps(value, allow_nan=False, default=_unboxed)
    except (TypeError, ValueError, RecursionError):  # What `default` leaves as it is counts as a cycle.
        return None
    return json.loads(text) if len(text) <= MAX_DATA_BYTES else None


def _text(value: Any) -> str:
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


def matches_masked(given: str, real: str) -> bool:
    """Whether `given` is `real`, or is `real` with parts of it masked."""
    pattern = "?*".join(map(glob.escape, given.split(HIDDEN)))
    return given == real or (HIDDEN in given and fnmatchcase(real, pattern))
