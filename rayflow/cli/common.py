"""The options that many commands share, and what they turn into."""

import functools
import inspect
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from rayflow.model.errors import InputError

if TYPE_CHECKING:
    from rayflow.client.protocol import Client
    from rayflow.model.secret_masking import Masker
    from rayflow.settings import Settings

_PANEL = "Where"
_AFTER_NAME = re.compile(r"[^\w.-].*", re.DOTALL)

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
    str | None,
    typer.Option(
        metavar="TIME",
        help="The time that the run stands for. Without an offset, it is on its schedule's clock.",
        show_default="now",
    ),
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

    @property
    def mounts(self) -> dict[str, str]:
        """Those of `--mount` alone."""
        from rayflow.files.mounts import parse_mounts

        return parse_mounts(self.mount or ())

    def check_for_gateway(self) -> None:
        if self.ray_address:
            raise InputError(
                "--ray-address would have no effect: this goes to a gateway, which has its own cluster. "
                "Give it to `rayflow serve`, or leave out --url and RAYFLOW_URL"
            )

    def check_for_store(self) -> None:
        """For a command that Ray's Jobs API does not carry. It would act on this host's store instead."""
        from rayflow.driver.ray_connection import is_jobs_api

        if is_jobs_api(
            self.ray_address or (None if self.settings.url_file.exists() else self.settings.ray_address)
        ):
            raise InputError(
                "this command does not go through Ray's Jobs API. Name the cluster's gateway with --url, "
                "or leave out --ray-address and RAY_ADDRESS to use this host's store"
            )

    @contextmanager
    def client(self) -> "Iterator[Client]":
        from rayflow.client.connect import open_client

        if self.settings.url:
            self.check_for_gateway()
        client = open_client(self.settings)
        try:
            yield client
        finally:
            client.close()


leading: dict[str, Any] = {}
"""The shared options that came before the command's name."""
_parameters: dict[str, str] = {}


class Command(TyperCommand):
    """Refuses a second value for a flag that takes one. The parser would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, extra, order = self.make_parser(ctx).parse_args(list(args))
        if extra and not ctx.allow_extra_args and isinstance(defines := values.get("defines"), list):
            from rayflow.model.secret_detection import is_secret

            # The parser's own refusal would quote what may be the rest of a secret.
            for name in filter(is_secret, pairs(defines, "-D")):
                raise InputError(f"there are too many arguments; if -D {name} has a space, put it in quotes")
        given: Counter[Any] = Counter(order)
        for flag, count in given.items():
            # A later --home or --url beats an earlier one, as it beats a variable.
            if count > 1 and not (flag.multiple or flag.is_flag or flag.name in Shared.__dataclass_fields__):
                raise InputError(f"{flag.opts[0]} takes one value, and is given {count} times")
        return super().parse_args(ctx, args)


def with_groups(function: Callable[..., Any], refused: Mapping[str, str] = {}) -> Callable[..., Any]:
    """Spreads each parameter whose type is a dataclass into that class's fields, for typer to see.

    `refused` has the shared options that it cannot honour, each with the reason.
    """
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
            values = {field: given.pop(field) for field in fields[name]}
            given[name] = _shared(values, refused) if group is Shared else group(**values)
        return function(**given)

    plain = [each for name, each in own.items() if name not in groups]
    spread = [each for name in reversed(groups) for each in fields[name].values()]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*plain, *spread)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _shared(after: Mapping[str, Any], refused: Mapping[str, str]) -> Shared:
    values = {**after, **{name: value for name, value in leading.items() if not after[name]}}
    values["mount"] = [*leading.get("mount", ()), *(after["mount"] or ())] or None
    for name in (each for each in refused if values[each]):
        raise InputError(f"--{name.replace('_', '-')} would have no effect: {refused[name]}")
    return Shared(**values)


def pairs(given: Sequence[str] | None, flag: str) -> dict[str, str]:
    found = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            # What follows the name may be a secret.
            raise InputError(f"{flag} takes NAME=VALUE, not {_AFTER_NAME.sub('...', pair)!r}")
        found[name.strip()] = value
    return found


def parameters(defines: Sequence[str] | None, config: Path | None) -> dict[str, str]:
    found = pairs(defines, "-D")
    if config is not None:
        from rayflow.oozie.properties import read_properties

        found = {**read_properties(config), **found}
    _parameters.update(found)
    return found


def masker() -> "Masker":
    """For a message that may quote one of this command's parameters."""
    from rayflow.model.secret_masking import Masker

    return Masker(_parameters)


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
