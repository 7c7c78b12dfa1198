"""The subcommands by name. Each is imported and built only when it is asked for, to keep the start quick."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from rayflow.cli.options import CommonOptions, StrictCommand, leading_options, with_option_groups

_OOZIE = "Oozie's commands"
_PANELS = {
    "Run": {
        "run": "running.run",
        "validate": "checking.validate",
        "eval": "checking.evaluate",
        "plan": "checking.plan",
        "sql": "sql.sql",
        "secret": "",
    },
    "Look": {
        "runs": "finding.runs",
        **{name: f"inspecting.{name}" for name in ("status", "logs", "subtasks", "stack")},
        "reports": "reports.reports",
        "approvals": "approving.approvals",
    },
    "Control": {
        **{name: f"control.{name}" for name in ("kill", "suspend", "resume", "rerun")},
        **{name: f"approving.{name}" for name in ("approve", "reject")},
        "pools": "",
    },
    "Schedules": {
        **{name: f"schedules.{name}" for name in ("schedules", "backfill", "change", "ignore", "ready")},
        "datasets": "datasets.datasets",
    },
    "Gateway": {
        "serve": "admin.serve",
        **{name: f"deploying.{name}" for name in ("deploy", "submit", "trigger", "apps")},
        **{name: f"deploying.{name}" for name in ("versions", "rollback", "undeploy")},
        **{name: f"admin.{name}" for name in ("audit", "purge")},
        "import-oozie": "importing.import_oozie",
        "token": "",
    },
    "Store": {"backup": "copying.backup", "restore": "copying.restore", "move-store": "copying.move_store"},
    _OOZIE: {name: f"oozie.{name}" for name in ("job", "jobs", "admin", "version")},
}
"""By the help's heading, each command with its module and function. A group has none."""
_PANEL_OF = {name: panel for panel, commands in _PANELS.items() for name in commands}

_GROUPS = {
    "pools": (
        "Shows the pools, and changes their limits while runs go on.",
        {"list": "pools.list_pools", "set": "pools.set_pool", "reset": "pools.reset_pool"},
    ),
    "token": (
        "Makes, lists and revokes a gateway's tokens.",
        {"create": "admin.create_token", "list": "admin.list_tokens", "revoke": "admin.revoke_token"},
    ),
    "secret": (
        "Sets, lists and deletes the secrets that jobs ask for.",
        {
            "set": "admin.set_secret",
            "list": "admin.list_secrets",
            "delete": "admin.delete_secret",
            "rotate-key": "admin.rotate_key",
        },
    ),
}

_DEPLOYED = {"mount": "runs take the mounts of their deployment and of the gateway"}
_REFUSED = {
    "eval": dict.fromkeys(("url", "ray_address"), "it runs on this host, and sees this host's files"),
    **dict.fromkeys(("trigger", "rollback", "backfill"), _DEPLOYED),
    **{
        name: dict.fromkeys(
            ("url", "ray_address", "mount"), "it opens the store that this host's settings name"
        )
        for name in ("backup", "restore", "move-store")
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


class AllCommands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands: Any = _BuiltOnUse()


class _BuiltOnUse(Mapping[str, Any]):
    def __iter__(self) -> Iterator[str]:
        return iter(_PANEL_OF)

    def __len__(self) -> int:
        return len(_PANEL_OF)

    def __getitem__(self, name: str) -> Any:
        parent, panel = typer.Typer(), _PANEL_OF[name]
        if name in _GROUPS:
            parent.add_typer(_group(name), name=name, rich_help_panel=panel)
        else:
            _add(parent, name, _PANELS[panel][name], panel)
        return typer.main.get_group(parent).commands[name]


def _find(path: str) -> Any:
    module, _, name = path.partition(".")
    return getattr(import_module(f"rayflow.cli.{module}"), name)


def _add(to: typer.Typer, name: str, path: str, panel: str | None = None) -> None:
    parsing: dict[str, Any] = {"cls": StrictCommand}
    if panel == _OOZIE:
        parsing = {"cls": _find("oozie.OozieCommand"), "context_settings": _find("oozie.SETTINGS")}
    register = to.command(name, rich_help_panel=panel, **parsing)
    register(with_option_groups(_find(path), _REFUSED.get(name, {})))


def _group(name: str) -> typer.Typer:
    text, commands = _GROUPS[name]
    group = typer.Typer(no_args_is_help=name != "pools", help=text)
    for command, path in commands.items():
        _add(group, command, path)
    if name == "pools":
        group.callback(invoke_without_command=True)(with_option_groups(_before_pools))
    return group


def _before_pools(context: typer.Context, common: CommonOptions) -> None:
    keep_leading(common)
    if context.invoked_subcommand is None:
        _find("pools.list_pools")(common)


def keep_leading(common: CommonOptions) -> None:
    """Keeps the options that came before a command's name, for that command."""
    leading_options.update({name: value for name, value in asdict(common).items() if value})
