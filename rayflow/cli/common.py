"""The options that many commands share, and what they turn into."""

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rayflow.model.errors import InputError

if TYPE_CHECKING:
    from rayflow.service.client import Client
    from rayflow.settings import Settings

_PANEL = "Where"

Target = Annotated[
    str,
    typer.Argument(help="An app's folder, its XML or properties file, file.py:Name or package.module:Name."),
]
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or any unique beginning of it.")]
Defines = Annotated[list[str] | None, typer.Option("-D", metavar="NAME=VALUE", help="Sets a parameter.")]
Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Reads parameters from a file.")
]
NominalTime = Annotated[
    str | None, typer.Option(metavar="TIME", help="The time that the run stands for.", show_default="now")
]


@dataclass(frozen=True)
class Shared:
    """A command with a parameter of this type has these options, before or after its name."""

    home: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The state folder.", show_default="~/.rayflow", rich_help_panel=_PANEL
        ),
    ] = None
    ray_address: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster to join.", rich_help_panel=_PANEL)
    ] = None
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="A gateway to send the command to.", rich_help_panel=_PANEL
        ),
    ] = None
    mount: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FROM=TO", help="Maps a URI to another place, as hdfs://=./lake.", rich_help_panel=_PANEL
        ),
    ] = None
    json: Annotated[bool, typer.Option("--json", help="Prints one JSON value and nothing else.")] = False

    @functools.cached_property
    def settings(self) -> "Settings":
        from rayflow.settings import Settings

        return Settings.load(home=self.home, ray_address=self.ray_address, url=self.url, mounts=self.mount)

    @contextmanager
    def client(self) -> "Iterator[Client]":
        from rayflow.service.clients import open_client

        client = open_client(self.settings)
        try:
            yield client
        finally:
            client.close()


leading: dict[str, Any] = {}
"""The shared options that came before the command's name."""


def with_groups(function: Callable[..., Any]) -> Callable[..., Any]:
    """Spreads each parameter whose type is a dataclass into that class's fields, for typer to see."""
    own = inspect.signature(function).parameters
    groups = {
        name: each.annotation
        for name, each in own.items()
        if hasattr(each.annotation, "__dataclass_fields__")
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(function)
    def command(**given: Any) -> Any:
        for name, group in groups.items():
            earlier = leading if group is Shared else {}
            values = {field: given.pop(field) for field in fields[name]}
            given[name] = group(**{**values, **{k: v for k, v in earlier.items() if not values[k]}})
        return function(**given)

    plain = [each for name, each in own.items() if name not in groups]
    spread = [each for name in reversed(groups) for each in fields[name].values()]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*plain, *spread)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def pairs(given: Sequence[str] | None, flag: str) -> dict[str, str]:
    found = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{flag} takes NAME=VALUE, not {pair!r}")
        found[name.strip()] = value
    return found


def parameters(defines: Sequence[str] | None, config: Path | None) -> dict[str, str]:
    if config is None:
        return pairs(defines, "-D")
    from rayflow.oozie.properties import read_properties

    return {**read_properties(config), **pairs(defines, "-D")}


@contextmanager
def stdout_aside() -> Iterator[None]:
    """For reading a Python target. What it prints, or a program that it starts, goes to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def print_json(value: Any) -> None:
    json.dump(value, sys.stdout, indent=2 if sys.stdout.isatty() else None, default=str)
    print()
