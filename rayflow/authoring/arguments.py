"""Fits parameters, which often arrive as text, to a function's signature."""

import inspect
import re
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rayflow.authoring.copies import copy_of
from rayflow.authoring.nominal import Nominal
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.secret_masking import Masker
from rayflow.model.units import parse_duration

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_TYPES_OF_DEFAULTS = (
    bool,
    int,
    float,
    Decimal,
    datetime,
    date,
    time,
    timedelta,
    Path,
    list,
    tuple,
    set,
    dict,
)
"""A subclass comes before its base."""


def bind(function: Callable[..., Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments, converted as declared. One error names all that are wrong or missing."""
    declared = inspect.signature(function).parameters.values()
    named = {each.name: each for each in declared if each.kind in _BY_NAME}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in declared)
    faults = [
        f"it needs the parameter '{name}'"
        for name, each in named.items()
        if each.default is each.empty and name not in params
    ]
    arguments = {}
    for name, value in params.items():
        if name not in named and not takes_any:
            faults.append(f"it has no parameter '{name}'{did_you_mean(name, named)}")
            continue
        try:
            hint = hint_of(function, named[name], value) if name in named else Any
            arguments[name] = convert(value, hint)
        except InputError as error:
            masker = Masker(params)
            shown = Masker({name: value}, masker.secrets).params().popitem()[1]
            faults.append(f"the parameter '{name}' cannot be {shown!r:.80}: {masker.text(str(error))}")
    if faults:
        raise InputError(f"{getattr(function, '__name__', function)}: {'; '.join(faults)}")
    return arguments


def hint_of(function: Any, parameter: inspect.Parameter, value: Any) -> Any:
    """Each by itself, since one may name what is imported only for type checkers."""
    if parameter.annotation is parameter.empty:
        return _type_of(parameter.default) if isinstance(value, str) else Any
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    inner: Any = inspect.unwrap(getattr(function, "func", function))
    is_class = isinstance(inner, type)
    names = getattr(inner.__init__ if is_class else inner, "__globals__", {})
    try:
        return typing.get_type_hints(holder, names, include_extras=True)["it"]
    except (NameError, TypeError, AttributeError):
        return Any


def _type_of(default: Any) -> Any:
    if isinstance(default, Nominal):
        return datetime if default.days is None else date
    if isinstance(default, Enum):
        return type(default)
    return next((kind for kind in _TYPES_OF_DEFAULTS if isinstance(default, kind)), Any)


def convert(value: Any, annotation: Any) -> Any:
    """Text stands for a list or a dict as JSON, and for a timedelta as `5m`. An error has only the reason."""
    if annotation is Any or type(value) is annotation:
        return value
    converted = _validated(value, annotation)
    # Pydantic reads it as seconds since 1970, even where it is a stamp like 20260105.
    if isinstance(converted, date) and isinstance(value, str) and re.fullmatch(r"\s*-?[\d.]+\s*", value):
        raise InputError("write a time like 2026-01-05 or 2026-01-05T02:30Z")
    return converted


def _validated(value: Any, annotation: Any) -> Any:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

    try:
        adapter = TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:  # A model or a dataclass brings its own configuration.
        adapter = TypeAdapter(annotation)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        if isinstance(value, str):
            with suppress(ValidationError):
                return adapter.validate_json(value)
            with suppress(ValidationError, InputError):
                return adapter.validate_python(timedelta(seconds=parse_duration(value)))
        reason = error.errors()[0]["msg"]
        raise InputError(f"{reason[0].lower()}{reason[1:]}") from None


def awaited(value: Any) -> Any:
    """A coroutine's value. Any other value is itself."""
    if not inspect.iscoroutine(value):
        return value
    from rayflow.authoring import event_loop

    return event_loop.run(value)


def finished(value: Any) -> Any:
    """What a call gives once it has run to its end: a coroutine's value, or a generator's as a list."""

    async def gathered() -> Any:
        return [copy_of(item) async for item in value]

    if inspect.isgenerator(value):
        return list(map(copy_of, value))
    return awaited(gathered() if inspect.isasyncgen(value) else value)


class StoredList:
    """A base for the results of a map that are read as they are used."""

    def _in_memory(self) -> list[Any]:
        raise NotImplementedError


def in_memory(value: Any) -> Any:
    return value._in_memory() if issubclass(type(value), StoredList) else value


def as_declared(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Turns a `StoredList` into a real list, for each parameter that is annotated as `list`."""
    if not any(issubclass(type(value), StoredList) for value in (*args, *kwargs.values())):
        return args, dict(kwargs)
    declared: Mapping[str, inspect.Parameter] = {}
    with suppress(ValueError):
        declared = inspect.signature(function).parameters
    lists = {name for name, each in declared.items() if annotated_class(function, each).lower() == "list"}
    names = [*declared, *[""] * len(args)]

    def fitted(name: str, value: Any) -> Any:
        return in_memory(value) if name in lists else value

    return tuple(map(fitted, names, args)), {name: fitted(name, value) for name, value in kwargs.items()}


def annotated_class(function: Callable[..., Any], parameter: inspect.Parameter) -> str:
    """The bare name of the class in a parameter's annotation, such as `list`. Empty if it has none."""
    hint = hint_of(function, parameter, None)
    if hint is Any:
        text = parameter.annotation if isinstance(parameter.annotation, str) else ""
        return text.strip("'\"").partition("[")[0].rpartition(".")[2].removesuffix("Any")
    hint = hint.__origin__ if typing.get_origin(hint) is typing.Annotated else hint
    return str(getattr(typing.get_origin(hint) or hint, "__name__", hint))
