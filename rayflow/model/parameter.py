"""What an app declares of a parameter, so that a form can ask for it."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from rayflow.model.secret_masking import Masker

Format = Literal["text", "integer", "number", "date"]

_LONGEST_DEFAULT = 200


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    required: bool = False
    """Whether the code has no default for it. A deployment may still give it a value."""
    default: str | None = None
    """As `shown_default` gives it."""
    type: str | None = None
    """As it is written in Python."""
    format: Format = "text"
    choices: tuple[str, ...] = ()
    """Every value that it takes, for a bool, an enum or a `Literal`."""


def shown_default(name: str, value: Any) -> str:
    """A value as short text, with its secrets hidden."""
    [masked] = (masker := Masker({name: value})).params().values()
    is_json = masked is None or isinstance(masked, bool | list | dict)
    try:
        text = masker.text(json.dumps(masked, ensure_ascii=False, default=str) if is_json else str(masked))
    except TypeError:  # A dict with keys that JSON cannot have.
        text = masker.text(str(masked))
    return text if len(text) <= _LONGEST_DEFAULT else f"{text[:_LONGEST_DEFAULT]}…"
