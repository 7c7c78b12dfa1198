"""The options that many commands share, and the settings, clients and parameters that they stand for."""

import functools
import inspect
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from rayflow.cli.output import print_json
from rayflow.files.mounts import parse_mounts
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.secret_detection import is_secret
from rayflow.model.secret_masking import Masker

if TYPE_CHECKING:
    from rayflow.client.http import HttpClient
    from rayflow.client.protocol import Client
    from rayflow.settings import Settings

LISTED = 50
"""How many rows a list has, unless `--limit` says otherwise."""
_AFTER_NAME = re.compile(r"[^\w.-].*", re.DOTALL)


def option(metavar: str | None, text: str | None, *names: str, default: Any = True, **more: Any) -> Any:
    """A `typer.Option`. `metavar` is None for a switch, and `default` is the text that the help shows."""
    return typer.Option(*names, metavar=metavar, help=text, show_default=default, **more)


def start_quickly() -> None:
    """For a command that starts no job, which would inherit these variables."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a spinning thread for each core.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would search every installed package.


_where = functools.partial(option, rich_help_panel="Where")

Target = Annotated[
    str,
    typer.Argument(help="An app's folder, its XML or properties file, file.py:Name or package.module:Name."),
]
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or any unique beginning of it.")]
Defines = Annotated[list[str] | None, option("NAME=VALUE", "Sets a parameter.", "-D")]
Config = Annotated[Path | None, option("FILE", "Reads parameters from a file.", "--config")]
NominalTime = Annotated[
    str | None,
    option("TIME", "The run's nominal time. With no offset, it is in its schedule's zone.", default="now"),
]
Priority = Annotated[int | None, option("N", "Higher goes first.", min=-1000, max=1000, default="0")]
NoCache = Annotated[bool, option(None, "Runs steps even if they have a cached value.", "--no-cache")]
Limit = Annotated[int, option("N", None, min=1, max=1_000_000)]
Wait = Annotated[bool, option(None, "Waits for the run's end, and exits as the run ended.", "--wait")]


@dataclass(frozen=True)
class CommonOptions:
    """A command with a parameter of this type has these options, before or after its name."""

    home: Annotated[Path | None, _where("DIR", "The state folder.", default="~/.rayflow")] = None
    ray_address: Annotated[str | None, _where("ADDRESS", "A Ray cluster to join.")] = None
    url: Annotated[str | None, _where("URL", "A gateway to send the command to.", "--url")] = None
    mount: Annotated[list[str] | None, _where("FROM=TO", "Maps a URI elsewhere, as hdfs://=./lake.")] = None
    json: Annotated[bool, option(None, "Prints one JSON value and nothing else.", "--json")] = False

    @functools.cached_property
    def settings(self) -> "Settings":
        from rayflow.settings import Settings

        return Settings.load(home=self.home, ray_address=self.ray_address, url=self.url, mounts=self.mount)

    @property
    def mounts(self) -> dict[str, str]:
        """The mounts given with `--mount`, without those of the settings."""
        return parse_mounts(self.mount or ())

    @property
    def where(self) -> str:
        """The flags that another command needs in order to reach the same store."""
        places = {"--home": self.home, "--url": self.url}
        return "".join(f" {flag} {shlex.quote(str(value))}" for flag, value in places.items() if value)

    def client(self) -> "AbstractContextManager[Client]":
        """The client that the settings ask for: of a gateway, of Ray's Jobs API, or of the local store."""
        from rayflow.client.connect import open_client

        return self.gateway() if self.settings.url else closing(open_client(self.settings))

    def gateway(self) -> "AbstractContextManager[HttpClient]":
        """A client of the gateway at the URL or, without a URL, of the one that serves this home folder."""
        from rayflow.client.http import HttpClient

        settings = self.settings
        if not settings.url:
            if not settings.url_file.exists():
                raise RayflowError("this needs a gateway: start `rayflow serve`, or name one with --url")
            settings = settings.model_copy(update={"url": settings.url_file.read_text()})
        if self.ray_address:
            raise InputError(
                "--ray-address would have no effect: this goes to a gateway, which has its own cluster. "
                "Give it to `rayflow serve`, or leave out --url and RAYFLOW_URL"
            )
        return closing(HttpClient(settings))

    def apps_client(self) -> "AbstractContextManager[Client]":
        """A running gateway, or else the local store, whose apps a gateway serves once it starts."""
        return self.gateway() if self.settings.url_file.exists() else self.admin_client()

    def admin_client(self) -> "AbstractContextManager[Client]":
        """The gateway at the URL, or else the local store, where a lost token can be replaced without one."""
        if self.settings.url:
            return self.gateway()
        from rayflow.client.local import LocalClient
        from rayflow.driver.which_ray import is_jobs_api

        address = self.ray_address or (None if self.settings.url_file.exists() else self.settings.ray_address)
        if is_jobs_api(address):
            raise InputError(
                "this command does not go through Ray's Jobs API. Name the cluster's gateway with --url, "
                "or leave out --ray-address and RAY_ADDRESS to use this host's store"
            )
        return closing(LocalClient(self.settings))

    def print(self, value: Any, *lines: str) -> None:
        """Prints `value` with `--json`, and `lines` without."""
        print_json(value) if self.json else print(*(f"{line}\n" for line in lines), sep="", end="")

    def print_table(self, value: Any, rows: Iterable[Mapping[str, str]], empty: str) -> None:
        from rayflow.cli.display import print_table

        print_json(value) if self.json else print_table(rows, empty)


leading_options: dict[str, Any] = {}
"""The common options that came before the command's name."""
_parameters: dict[str, str] = {}
"""This command's parameters, so that an error message can hide the secrets among them."""


class StrictCommand(TyperCommand):
    """Refuses a second value for a flag that takes one. The parser would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, extra, order = self.make_parser(ctx).parse_args(list(args))
        if extra and not ctx.allow_extra_args and isinstance(defines := values.get("defines"), list):
            # The parser's own refusal would quote what may be the rest of a secret.
            for name in filter(is_secret, _read_defines(defines)):
                raise InputError(f"there are too many arguments; if -D {name} has a space, put it in quotes")
        given: Counter[Any] = Counter(order)
        for flag, count in given.items():
            # A later --home or --url beats an earlier one, as it beats a variable.
            is_common = flag.name in CommonOptions.__dataclass_fields__
            if count > 1 and not (flag.multiple or flag.is_flag or is_common):
                raise InputError(f"{flag.opts[0]} takes one value, and is given {count} times")
        return super().parse_args(ctx, args)


def with_option_groups(function: Callable[..., Any], refused: Mapping[str, str] = {}) -> Callable[..., Any]:
    """Spreads each parameter whose type is a dataclass into that class's fields, for typer to see.

    `refused` has the common options that it cannot honour, each with the reason.
    """
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(function)
    def command(**given: Any) -> Any:
        for name, group in groups.items():
            values = {field: given.pop(field) for field in fields[name]}
            given[name] = _merged(values, refused) if group is CommonOptions else group(**values)
        return function(**given)

    plain = [each for name, each in own.items() if name not in groups]
    spread = [each for name in reversed(groups) for each in fields[name].values()]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*plain, *spread)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _merged(after: Mapping[str, Any], refused: Mapping[str, str]) -> CommonOptions:
    """The common options from after the command's name and from before it."""
    values = {**after, **{name: value for name, value in leading_options.items() if not after[name]}}
    values["mount"] = [*leading_options.get("mount", ()), *(after["mount"] or ())] or None
    for name in (each for each in refused if values[each]):
        raise InputError(f"--{name.replace('_', '-')} would have no effect: {refused[name]}")
    return CommonOptions(**values)


def _read_defines(given: Sequence[str] | None) -> dict[str, str]:
    found = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            # What follows the name may be a secret.
            raise InputError(f"-D takes NAME=VALUE, not {_AFTER_NAME.sub('...', pair)!r}")
        found[name.strip()] = value
    return found


def parameters(defines: Sequence[str] | None, config: Path | None) -> dict[str, str]:
    """The parameters of `--config`, overridden by those of `-D`."""
    found = _read_defines(defines)
    if config is not None:
        from rayflow.oozie.properties import read_properties

        found = {**read_properties(config), **found}
    _parameters.update(found)
    return found


def masker() -> Masker:
    """Hides the secrets among this command's parameters."""
    return Masker(_parameters)
