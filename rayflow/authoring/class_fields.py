"""The fields of the classes in a pickle, kept so that newer code cannot misread their instances.

Pickle fills a named tuple or a slotted dataclass by position, and leaves a field that was added unset.
"""

import sys
from functools import reduce
from importlib import import_module
from typing import Any

from rayflow.model.errors import InputError


def reduce_class(kind: type) -> Any:
    """For a pickler's `reducer_override`. A class that has no fields, or goes by value, is left to it."""
    module, name = kind.__module__, kind.__qualname__
    if not (fields := fields_of(kind)) or module.partition(".")[0] in ("rayflow", "__main__"):
        return NotImplemented
    found: Any = reduce(
        lambda outer, part: getattr(outer, part, None), name.split("."), sys.modules.get(module)
    )
    return (class_with_fields, (module, name, fields)) if found is kind else NotImplemented


def class_with_fields(module: str, name: str, fields: tuple[str, ...]) -> type:
    kind: Any = reduce(getattr, name.split("."), import_module(module))
    check_fields(kind, fields)
    found: type = kind
    return found


def check_fields(kind: type, fields: tuple[str, ...]) -> None:
    if (now := fields_of(kind)) != fields:
        raise InputError(f"{kind.__name__} had the fields ({', '.join(fields)}), and has ({', '.join(now)})")


def fields_of(kind: type) -> tuple[str, ...]:
    if issubclass(kind, tuple):
        return tuple(getattr(kind, "_fields", ()))
    if attributes := getattr(kind, "__attrs_attrs__", ()):
        return tuple(each.name for each in attributes)
    return tuple(getattr(kind, "__dataclass_fields__", None) or getattr(kind, "__pydantic_fields__", ()))
