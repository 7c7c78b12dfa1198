"""`backup`, `restore` and `move-store`. They work on the store that this host's settings name."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rayflow.cli.options import CommonOptions
from rayflow.model.errors import InputError

if TYPE_CHECKING:
    from rayflow.settings import Settings
    from rayflow.store.store import Store

Folder = Annotated[Path, typer.Argument(metavar="FOLDER")]
_OF_THE_KEY = "The key to its secrets is"


def backup(folder: Folder, common: CommonOptions) -> None:
    """Copies the database and the storage into a new folder, while runs go on, without the secrets' key."""
    from rayflow.store import copying

    with closing(_open(common.settings)) as store:
        copied = copying.back_up(store, folder)
    note = f"{_OF_THE_KEY} {_key_place(common.settings)}, and not in the backup: keep a copy of it elsewhere."
    lines = [
        f"Runs backed up in {folder}: {copied.runs:,}",
        note if copied.has_secrets else "The store has no secrets, so it needs no key.",
    ]
    common.print({**asdict(copied), "key": _key_place(common.settings)}, *lines)


def restore(folder: Folder, common: CommonOptions) -> None:
    """Fills an empty store from a backup. Either can be of any kind of database and storage."""
    from rayflow.store import copying

    settings = _local(common.settings)
    copied = copying.restore(folder, settings)
    note = f"{_OF_THE_KEY} not in a backup. Put it {_key_place(settings)} before you start anything."
    common.print(asdict(copied), f"Runs restored: {copied.runs:,}", *[note] * copied.has_secrets)


def move_store(
    to: Annotated[
        str, typer.Argument(metavar="URL", help="An empty database, as postgresql://user@host/name.")
    ],
    common: CommonOptions,
) -> None:
    """Moves the store from SQLite to PostgreSQL. Its files stay where they are. Stop the gateway first."""
    from rayflow.store import copying

    with closing(_open(settings := common.settings)) as store:
        copied = copying.move(store, to)
    lines = [f"Runs moved: {copied.runs:,}. Now set RAYFLOW_DATABASE_URL to that database."]
    if copied.has_secrets and not settings.secret_key:
        lines.append(f"Also set RAYFLOW_SECRET_KEY to what is in {settings.key_file}.")
    common.print(asdict(copied), *lines)


def _local(settings: "Settings") -> "Settings":
    if settings.url:
        raise InputError("this opens the store itself, so run it on the gateway's host, with no RAYFLOW_URL")
    return settings


def _open(settings: "Settings") -> "Store":
    from rayflow.store.store import Store

    if (path := _local(settings).sqlite_file) and not path.exists():  # Opening it would make an empty one.
        raise InputError(f"there is no store at {path}; name its folder with --home")
    return Store.of(settings)


def _key_place(settings: "Settings") -> str:
    return (
        f"in {settings.key_file}"
        if settings.key_file and not settings.secret_key
        else "in RAYFLOW_SECRET_KEY"
    )
