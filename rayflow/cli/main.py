"""The `rayflow` command: its subcommands, and its exit codes."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from importlib import metadata
from typing import Annotated, Any

import typer

from rayflow.cli import (
    admin,
    approving,
    checking,
    control,
    copying,
    datasets,
    deploying,
    finding,
    importing,
    inspecting,
    oozie,
    pools,
    reports,
    running,
    schedules,
    sql,
)
from rayflow.cli.options import CommonOptions, StrictCommand, leading_options, masker, with_option_groups
from rayflow.cli.output import printable
from rayflow.model.errors import InputError, RayflowError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_token = typer.Typer(no_args_is_help=True, help="Makes, lists and revokes a gateway's tokens.")
_secret = typer.Typer(no_args_is_help=True, help="Sets, lists and deletes the secrets that jobs ask for.")
_pools = typer.Typer(help="Shows the pools, and changes their limits while runs go on.")

_DEPLOYED = {"mount": "runs take the mounts of their deployment and of the gateway"}
_REFUSED = {
    "eval": dict.fromkeys(("url", "ray_address"), "it runs on this host, and sees this host's files"),
    **dict.fromkeys(("trigger", "rollback", "backfill"), _DEPLOYED),
    **{
        name: dict.fromkeys(
            ("url", "ray_address", "mount"), "it opens the store that this host's settings name"
        )
        for name in ("backup", "restore", "move_store")
    },
    "sql": {
        **dict.fromkeys(("url", "ray_address"), "it runs on this host, with this host's settings"),
        "json": "it prints rows as Hive does",
    },
    "serve": {
        "url": "a gateway listens where --host and --port say",
        "json": "a gateway only writes its log",
    },
}
"""By command, the common options that it cannot honour, each with the reason."""


def _add(to: typer.Typer, panel: str | None, *functions: Callable[..., Any], **named: Any) -> None:
    """Adds each function as a command, under its own name or under its keyword."""
    for name, function in ({each.__name__: each for each in functions} | named).items():
        register = to.command(name.replace("_", "-"), cls=StrictCommand, rich_help_panel=panel)
        register(with_option_groups(function, _REFUSED.get(name, {})))


_add(app, "Run", running.run, checking.validate, eval=checking.evaluate, plan=checking.plan, sql=sql.sql)
_add(app, "Look", finding.runs, inspecting.status, inspecting.logs, inspecting.subtasks, inspecting.stack)
_add(app, "Look", reports.reports, approving.approvals)
_add(app, "Control", control.kill, control.suspend, control.resume, control.rerun)
_add(app, "Control", approving.approve, approving.reject)
_add(app, "Schedules", schedules.schedules, schedules.backfill, schedules.change)
_add(app, "Schedules", schedules.ignore, schedules.ready, datasets.datasets)
_add(app, "Gateway", admin.serve, deploying.deploy, deploying.submit, deploying.trigger, deploying.apps)
_add(app, "Gateway", deploying.versions, deploying.rollback, deploying.undeploy, admin.audit, admin.purge)
_add(app, "Gateway", importing.import_oozie)
_add(app, "Store", copying.backup, copying.restore, copying.move_store)
for _function in (oozie.job, oozie.jobs, oozie.admin, oozie.version):
    app.command(cls=oozie.OozieCommand, rich_help_panel="Oozie's commands", context_settings=oozie.SETTINGS)(
        with_option_groups(_function)
    )
_add(_token, None, create=admin.create_token, list=admin.list_tokens, revoke=admin.revoke_token)
_add(_secret, None, set=admin.set_secret, list=admin.list_secrets, delete=admin.delete_secret)
_add(_secret, None, admin.rotate_key)
_add(_pools, None, list=pools.list_pools, set=pools.set_pool, reset=pools.reset_pool)
app.add_typer(_pools, name="pools", rich_help_panel="Control")
app.add_typer(_token, name="token", rich_help_panel="Gateway")
app.add_typer(_secret, name="secret", rich_help_panel="Run")


@_pools.callback(invoke_without_command=True)
@with_option_groups
def _before_pools(context: typer.Context, common: CommonOptions) -> None:
    leading_options.update({name: value for name, value in asdict(common).items() if value})
    if context.invoked_subcommand is None:
        pools.list_pools(common)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rayflow {metadata.version('rayflow')}")
        raise typer.Exit


_VERSION = typer.Option("--version", is_eager=True, callback=_show_version, help="Prints the version.")


@app.callback()
@with_option_groups
def _before(common: CommonOptions, version: Annotated[bool, _VERSION] = False) -> None:
    """A durable scheduler on Ray, for Oozie apps, processors and Python workflows."""
    leading_options.update({name: value for name, value in asdict(common).items() if value})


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
        print(f"rayflow: {printable(masker().text(str(error)))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
