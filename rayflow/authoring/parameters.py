"""Reads a workflow's parameters from its signature: their types, defaults and choices."""

import inspect
import typing
from collections.abc import Callable
from datetime import date
from enum import Enum, Flag
from types import NoneType, UnionType
from typing import Any

from rayflow.authoring import arguments
from rayflow.authoring.nominal import Nominal
from rayflow.model.errors import InputError
from rayflow.model.parameter import Format, Parameter, shown_default

_FORMATS: list[tuple[type, Format]] = [(int, "integer"), (float, "number"), (date, "date")]


def parameters_of(function: Callable[..., Any], signature: inspect.Signature) -> tuple[Parameter, ...]:
    declared = signature.parameters.values()
    named = (each for each in declared if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    return tuple(_parameter(function, each) for each in named)


def _parameter(function: Callable[..., Any], declared: inspect.Parameter) -> Parameter:
    hint, required = arguments.hint_of(function, declared, ""), declared.default is declared.empty
    kind = _bare(hint)
    return Parameter(
        declared.name,
        required,
        None if required else shown_default(declared.name, _plain(declared.default)),
        _name_of(kind),
        next((form for each, form in _FORMATS if kind is each), "text"),
        _choices(kind, hint),
    )


def _bare(hint: Any) -> Any:
    """The type without `Annotated` around it, and without `| None`."""
    origin, inner = typing.get_origin(hint), [each for each in typing.get_args(hint) if each is not NoneType]
    is_optional = origin in (typing.Union, UnionType) and len(inner) == 1
    return _bare(inner[0]) if is_optional or origin is typing.Annotated else hint


def _name_of(kind: Any) -> str | None:
    if kind is Any or typing.get_origin(kind) is typing.Literal:
        return None
    return kind.__name__ if isinstance(kind, type) else inspect.formatannotation(kind)


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, Enum) else repr(value) if isinstance(value, Nominal) else value


def _choices(kind: Any, hint: Any) -> tuple[str, ...]:
    """Empty unless each value has a text that is read back as that value."""
    values: list[Any] = [True, False] if kind is bool else []
    if typing.get_origin(kind) is typing.Literal:
        values = [each for each in typing.get_args(kind) if each is not None]
    elif isinstance(kind, type) and issubclass(kind, Enum) and not issubclass(kind, Flag):
        values = list(kind)
    texts = tuple(shown_default("", _plain(value)) for value in values)
    try:
        return texts if all(texts) and [arguments.convert(text, hint) for text in texts] == values else ()
    except InputError:
        return ()
