"""EL's values, and Java's rules for turning one kind into another."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import TypeAlias

from rayflow.model.errors import InputError

Value: TypeAlias = "bool | int | float | str | Mapping[str, Value] | None"

MAX_RESULT = 16 * 2**20
"""The most characters in a value or in a rendered template."""

_JAVA_SPACE = "".join(map(chr, range(0x21)))
_LONG = re.compile(r"([+-]?)0*(\d{1,19})")
_DOUBLE = re.compile(
    r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[dDfF]?|([+-]?(?:NaN|Infinity))"
)


class ELError(InputError):
    """An expression cannot be read or evaluated."""


def brief(text: str) -> str:
    """Shortens a text to one line for a message."""
    line = " ".join(text[:1000].split())
    return line if len(line) <= 160 else f"{line[:157]}..."


def trim(text: str) -> str:
    """Java's `trim`, which takes control characters and leaves Unicode's spaces."""
    return text.strip(_JAVA_SPACE)


def check_size(size: int) -> None:
    if size > MAX_RESULT:
        raise ELError(f"the result is longer than the limit of {MAX_RESULT:,} characters")


def wrap_long(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def to_text(value: Value) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case int():
            return str(value)
        case float():
            return _format_double(value)
        case _:
            return "{" + ", ".join(f"{key}={to_text(item)}" for key, item in value.items()) + "}"


def to_boolean(value: Value) -> bool:
    if isinstance(value, str):
        return value.lower() == "true"
    if value is None or isinstance(value, bool):
        return bool(value)
    raise ELError(f"{_show(value)} is not true or false")


def to_long(value: Value) -> int:
    if value is None or value == "":
        return 0
    if type(value) is int:
        return value
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(max(-(2**63), min(value, 2**63 - 1)))
    if isinstance(value, str) and (match := _LONG.fullmatch(value)):
        number = int(match[1] + match[2])
        if number == wrap_long(number):
            return number
    raise ELError(f"{_show(value)} is not a whole number")


def to_double(value: Value) -> float:
    if value is None or value == "":
        return 0.0
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, str) and (match := _DOUBLE.fullmatch(trim(value))):
        return float(match[1] or match[2])
    raise ELError(f"{_show(value)} is not a number")


def to_map(value: Value) -> Mapping[str, Value]:
    if isinstance(value, Mapping):
        return value
    raise ELError(f"{_show(value)} is not a map, such as wf:actionData gives")


def looks_fractional(value: Value) -> bool:
    return isinstance(value, float) or (isinstance(value, str) and any(mark in value for mark in ".eE"))


def _show(value: Value) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= 80 else f"{value[:77]}...")
    return "null" if value is None else brief(to_text(value))


def _format_double(number: float) -> str:
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    exact = Decimal(repr(abs(number)))
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{exact.adjusted()}"
