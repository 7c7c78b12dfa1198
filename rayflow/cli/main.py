"""The `rayflow` command."""

import io
import os
import sys
from dataclasses import fields
from importlib.metadata import version as installed_version
from typing import Annotated, Any

import typer

from rayflow.cli import (
    checking,
    common,
    controlling,
    deploying,
    inspecting,
    oozie,
    running,
    schedules,
    secrets,
    serving,
)
from rayflow.cli.common import Command, Shared, with_groups
from rayflow.model.errors import InputError, RayflowError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_COMMANDS: dict[str, dict[str, Any]] = {
    "Run": {
        "run": running.run,
        "validate": checking.validate,
        "eval": checking.evaluate,
        "plan": checking.plan,
    },
    "Look": {
        "runs": inspecting.runs,
        "status": inspecting.status,
        "logs": inspecting.logs,
        "subtasks": inspecting.subtasks,
        "stack": inspecting.stack,
    },
    "Control": {
        "kill": controlling.kill,
        "suspend": controlling.suspend,
        "resume": controlling.resume,
        "rerun": controlling.rerun,
    },
    "Schedules": {
        "schedules": schedules.listing,
        "backfill": schedules.backfill,
        "change": schedules.change,
        "ignore": schedules.ignore,
        "ready": schedules.ready,
    },
    "Gateway": {
        "serve": serving.serve,
        "deploy": deploying.deploy,
        "submit": deploying.submit,
        "trigger": deploying.trigger,
        "apps": deploying.listing,
        "versions": deploying.versions,
        "rollback": deploying.rollback,
        "undeploy": deploying.undeploy,
        "audit": serving.audit,
        "purge": serving.purge,
    },
}
_DEPLOYED = {"mount": "runs take the mounts of their deployment and of the gateway"}
_REFUSED = {
    "eval": dict.fromkeys(("url", "ray_address"), "it runs on this host, and sees this host's files"),
    **dict.fromkeys(("trigger", "rollback", "backfill"), _DEPLOYED),
    "serve": {
        "url": "a gateway listens where --host and --port say",
        "json": "a gateway only writes its log",
    },
}
for panel, commands in _COMMANDS.items():
    for name, function in commands.items():
        app.command(name, cls=Command, rich_help_panel=panel)(with_groups(function, _REFUSED.get(name, {})))
for function in (oozie.job, oozie.jobs, oozie.admin, oozie.version):
    _register = app.command(
        cls=oozie.Command, rich_help_panel="Oozie's commands", context_settings=oozie.SETTINGS
    )
    _register(with_groups(function))

_token = typer.Typer(no_args_is_help=True, help="Makes, lists and revokes a gateway's tokens.")
_token.command("create", cls=Command)(with_groups(serving.create_token))
_token.command("list")(with_groups(serving.list_tokens))
_token.command("revoke")(with_groups(serving.revoke_token))
app.add_typer(_token, name="token", rich_help_panel="Gateway")

_secret = typer.Typer(no_args_is_help=True, help="Sets, lists and deletes the secrets that jobs ask for.")
_secret.command("set", cls=Command)(with_groups(secrets.set_secret))
_secret.command("list")(with_groups(secrets.list_secrets))
_secret.command("delete")(with_groups(secrets.delete_secret))
_secret.command("rotate-key")(with_groups(secrets.rotate_key))
app.add_typer(_secret, name="secret", rich_help_panel="Run")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rayflow {installed_version('rayflow')}")
        raise typer.Exit


@app.callback()
@with_groups
def _before(
    shared: Shared,
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_show_version, help="Prints the version.")
    ] = False,
) -> None:
    """A durable scheduler on Ray, for Oozie apps, processors and Python workflows."""
    common.leading.update(
        {field.name: value for field in fields(shared) if (value := getattr(shared, field.name))}
    )


def main() -> None:
    """Exits with 0 on success, 1 if a run ended otherwise or something failed, and 2 on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error is: a locale may be ASCII.
    try:
        app(prog_name="rayflow")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
    except (RayflowError, OSError) as error:
        from rayflow.cli.display import printable

        print(f"rayflow: {printable(common.masker().text(str(error)))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
